import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from formats.image_files import scene, write_tiff
from formats.label_trees import write
from PIL import Image, ImageOps

from mmda.demo.scenes import write_set
from mmda.errors import InputError
from mmda.formats import ImageRecord, LabelSet, overlap
from mmda.formats.fingerprints import decoding_errors, digests, shared_photos
from mmda.formats.images import decoding, memo, nearest, page_path


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMDA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(memo, "_seen", {})


@pytest.fixture
def decoded(monkeypatch):
    """The paths that have been decoded."""
    paths, take, load = [], decoding.take_fingerprint, overlap.load_image
    monkeypatch.setattr(decoding, "take_fingerprint", lambda path: paths.append(path) or take(path))
    monkeypatch.setattr(overlap, "load_image", lambda path: paths.append(path) or load(path))
    return paths


def save(path, pixels, **options):
    Image.fromarray(np.asarray(pixels).round().clip(0, 255).astype(np.uint8)).save(path, **options)
    return str(path)


def shared(ours, theirs):
    none = np.zeros(0)
    records = ([ImageRecord(str(path), "", 1, 1, none, none, none) for path in paths] for paths in (ours, theirs))
    return shared_photos(*(LabelSet("images", [], images) for images in records))


def still_frame(step, rng):
    """A small object crosses a fixed scene."""
    frame = scene() + rng.normal(0, 2, (200, 320, 1))
    frame[90:102, 20 + 4 * step : 26 + 4 * step] -= 60
    return frame


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("suffix", "quality", "size"),
    [
        ("png", 0, None),
        ("jpg", 90, None),
        ("jpg", 40, None),
        ("webp", 75, None),
        ("jpg", 75, (160, 100)),
        ("png", 0, (117, 73)),
        ("jpg", 85, (416, 416)),
    ],
)
def test_copies_match(tmp_path, seed, suffix, quality, size):
    photos = [save(tmp_path / f"{n}.jpg", scene(10 * seed + n), quality=95) for n in range(4)]
    with Image.open(photos[1]) as image:
        copy = save(tmp_path / f"copy.{suffix}", image.resize(size or image.size), quality=quality)
    assert shared(photos[:3], [photos[3], copy]) == [(photos[1], copy)]
    assert shared([photos[3], copy], photos[:3]) == [(copy, photos[1])]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_copies_without_exif_match(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = save(tmp_path / "a.jpg", scene(), exif=exif)
    with Image.open(photo) as image:
        copies = [save(tmp_path / "b.jpg", image), save(tmp_path / "c.png", ImageOps.exif_transpose(image))]
    assert shared([photo], copies) == [(photo, copy) for copy in copies]
    assert shared(copies[:1], [photo]) == [(copies[0], photo)]


def test_same_files_and_pages_match(tmp_path):
    photo, stack = save(tmp_path / "a.png", scene(1, (9, 9))), write_tiff(tmp_path / "b.tif", [scene(2), scene(3)])
    copy, page = str(shutil.copy(photo, tmp_path / "c.png")), save(tmp_path / "d.jpg", scene(3))
    second = page_path(stack, 1)
    assert shared([photo, stack, second], [photo, copy, page]) == [(photo, photo), (photo, copy), (second, page)]
    assert shared([], [photo]) == shared([photo], []) == []


@pytest.mark.parametrize("visible", [0.3, 0.9, 0.96])
def test_fog_is_another_photo(tmp_path, visible):
    foggy = save(tmp_path / "b.png", scene() * visible + 150 * (1 - visible))
    assert shared([save(tmp_path / "a.png", scene())], [foggy]) == []


@pytest.mark.parametrize("motion", [(1, 0, 1, 0), (1, 0.6, -1, -0.6)], ids=["pan", "zoom"])
def test_frames_of_a_drive_differ(tmp_path, motion):
    views = (tuple((np.array([0, 0, 300, 200]) + n * np.array(motion)).tolist()) for n in range(6))
    road = Image.fromarray(scene())
    frames = [save(tmp_path / f"{n}.jpg", road.resize((300, 200), box=box)) for n, box in enumerate(views)]
    assert shared(frames[::2], frames[1::2]) == []


def test_only_the_copy_matches_among_a_still_cameras_frames(tmp_path, decoded):
    rng = np.random.default_rng(0)
    frames = [save(tmp_path / f"{n}.jpg", still_frame(n, rng), quality=85) for n in range(40)]
    with Image.open(frames[14]) as image:
        copy = save(tmp_path / "copy.png", image)
    assert shared(frames[::2], [*frames[1::2], copy]) == [(frames[14], copy)]
    assert len(decoded) <= 41 + 2 * 21  # one candidate each, though all look alike


@pytest.mark.parametrize("speck", [0, 8])
def test_near_empty_frames_differ(tmp_path, speck):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-1:1:128j, -1:1:128j]
    frames = [40 - 15 * (x**2 + y**2) + rng.normal(0, 2, x.shape) for _ in range(8)]
    for n, frame in enumerate(frames):
        frame[60:64, 12 * n + 10 : 12 * n + 14] += speck
    paths = [save(tmp_path / f"{n}.png", frame) for n, frame in enumerate(frames)]
    blanks = [save(tmp_path / f"blank{n}.png", x * 0) for n in range(2)]
    assert shared([*paths[:4], blanks[0]], [*paths[4:], blanks[1]]) == []


def test_the_demos_scenes_differ(tmp_path):
    for name, seed in (("clear", 0), ("hazy", 0), ("clear_val", 1), ("hazy_val", 1)):
        write_set(tmp_path / name, 12, hazy="hazy" in name, seed=seed)
    for folder in ("clear", "hazy"):
        own = set(tmp_path.glob(f"{folder}/*.png"))
        assert shared(own, set(tmp_path.glob("*/*.png")) - own) == []


@pytest.mark.parametrize("spread", [50, 0.5])
def test_near_points_are_found_in_few_steps(monkeypatch, spread):
    monkeypatch.setattr(nearest, "_PAIRS", 1000)
    rng = np.random.default_rng(0)
    points = (100 + rng.normal(0, spread, (4000, 64))).astype(np.float32)
    queries = points[:400] + rng.normal(0, spread / 50, (400, 64)).astype(np.float32)
    assert nearest.nearest(points, queries).tolist() == list(range(400))
    for cloud in (points, points * 0):
        groups = nearest._groups(cloud, cloud[:400], np.arange(4000), np.arange(400), rng)
        assert sum(len(rows) * len(asked) for rows, asked in groups) < 4000 * 400 / 20


def test_digests_follow_content_alone(tmp_path):
    pixels = scene(size=(30, 20))
    path = save(tmp_path / "a.bmp", pixels)
    [before], status = digests([path]), os.stat(path)
    assert digests([str(shutil.copy(path, tmp_path / "b.bmp")), path]) == [before] * 2
    pixels[3, 3, 0] ^= 1
    os.utime(save(path, pixels), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (os.path.getsize(path), digests([path]) != [before]) == (status.st_size, True)
    stack = write_tiff(tmp_path / "c.tif", [pixels, pixels[::-1], pixels])
    first, second, third = digests([page_path(stack, page) for page in range(3)])
    assert first == third != second


def test_bad_images_are_named(tmp_path):
    good = save(tmp_path / "a.jpg", scene())
    cut, gone = str(write(tmp_path / "b.jpg", (tmp_path / "a.jpg").read_bytes()[:-900])), str(tmp_path / "c.jpg")
    for _ in range(2):
        assert [error.file for error in decoding_errors([cut, good, gone, cut])] == [cut, gone]
    with pytest.raises(InputError, match=r"b\.jpg: cannot be read"):
        digests([good, cut])
    assert shared([good], [cut, gone]) == []


@pytest.mark.parametrize("cache", ["usable", "unwritable", "damaged"])
def test_an_image_is_decoded_once(tmp_path, decoded, cache):
    if cache != "usable":
        write(tmp_path / "cache" / ("" if cache == "unwritable" else memo._FILE), "junk" * 100)
    paths = [save(tmp_path / f"{n}.jpg", scene(n)) for n in range(4)]
    assert (list(decoding_errors(paths)), shared(paths[:2], paths[2:]), len(set(digests(paths)))) == ([], [], 4)
    assert sorted(decoded) == paths
    memo._seen.clear()  # as in the next run
    digests(paths)
    assert len(decoded) == (8 if cache == "unwritable" else 4)


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(memo, "MOST", 10)
    for n in range(30):
        memo.remember({memo.key_of(n): bytes([n])})
    with closing(sqlite3.connect(tmp_path / "cache" / memo._FILE)) as database:
        assert [value[0] for (value,) in database.execute("SELECT value FROM results")] == list(range(20, 30))
    assert len(memo._seen) == 10


def test_processes_share_the_cache(tmp_path):
    paths = [save(tmp_path / f"{n}.png", scene(n, (8, 8))) for n in range(20)]
    code = "import sys; from mmda.formats.fingerprints import digests; print(*digests(sys.argv[1:]))"
    code += "; assert not {'torch', 'cv2', 'pillow_heif'} & set(sys.modules)"
    runs = [subprocess.Popen([sys.executable, "-c", code, *paths], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [(run.communicate()[0].split(), run.returncode) for run in runs] == [(digests(paths), 0)] * 3
