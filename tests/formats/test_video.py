import json
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image
from video_files import gap, opencv_frames, pan, scene, write_video

from mmda.apis import check
from mmda.errors import InputError
from mmda.formats import count_frames, limits, load_image, read_images, read_labels, shared_photos
from mmda.formats.fingerprints import digests
from mmda.formats.images import memo
from mmda.formats.video import decoding, store, timeline
from mmda.formats.video.decoding import every_frame
from mmda.formats.video.seeking import frames_at

OPEN_GOP = {"x264_params": "keyint=12:min-keyint=12:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
HEVC = {"x265_params": "keyint=12:log-level=none:pools=none"}
KINDS = {
    "a.mp4": ("libx264", "yuv420p", {"g": 12}),
    "open.MOV": ("libx264", "yuv420p", OPEN_GOP),
    "refresh.mp4": ("libx264", "yuv420p", {"x264_params": "keyint=12:intra-refresh=1"}),
    "deep.mkv": ("libx265", "yuv420p10le", HEVC),
    "a.ts": ("libx264", "yuv420p", OPEN_GOP),
    "a.webm": ("libvpx-vp9", "yuv420p", {"g": 12, "deadline": "realtime"}),
    "b.avi": ("mpeg4", "yuv420p", {"g": 12, "bf": 2}),
    "h264.avi": ("libx264", "yuv420p", {"g": 12}),
    "jpeg.avi": ("mjpeg", "yuvj420p", {}),
    "a.mpg": ("mpeg2video", "yuv420p", {"g": 12, "bf": 2}),
    "a.flv": ("libx264", "yuv420p", {"g": 12}),
    "a.wmv": ("wmv2", "yuv420p", {"g": 12}),
    "bare.h264": ("libx264", "yuv420p", {"g": 12}),
}


def kind(folder, name, count=50, **more):
    codec, pixels, options = KINDS[name]
    return write_video(folder / name, pan(count), codec, pixels, **options, **more)


def numbers(labels):
    return [int(image.name.rpartition("#")[2]) for image in labels.images]


def coco(path, names):
    images = [{"id": n, "file_name": name} for n, name in enumerate(names)]
    boxes = [{"image_id": n, "category_id": 1, "bbox": [1, 2, 10, 20]} for n in range(len(names))]
    path.write_text(json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "car"}]}))
    return path


@pytest.mark.parametrize("name", KINDS)
def test_any_frame_is_opencvs_frame_of_that_number(folder, name):
    path = kind(folder, name)
    expected, _ = opencv_frames(path)
    in_order = list(every_frame(str(path)))
    assert len(in_order) == len(expected) == count_frames([f"{path}#1"])[str(path)]["frames"] == 50
    np.testing.assert_allclose([frame.time for frame in in_order], np.arange(50) / 25, atol=1e-3)
    order = np.random.default_rng(0).permutation(50).tolist()
    for number, frame in zip(order, frames_at(str(path), order), strict=True):
        pixels = load_image(f"{path}#{number + 1}")
        assert gap(pixels, expected[number]) < 3  # the next frame is 15 away
        assert gap(pixels, in_order[number].pixels()) == gap(pixels, frame.pixels()) == 0
    with pytest.raises(InputError, match="has 50 frames, and no frame 51"):
        load_image(f"{path}#51")


@pytest.mark.parametrize("how", ["trimmed.mp4", "begun late.ts", "joined.ts"])
def test_numbers_hold_in_edited_files(folder, how):
    path = folder / how
    if how == "trimmed.mp4":  # an edit list hides what comes before time 0
        write_video(path, pan(40), times=list(range(-200, 1400, 40)), g=12)
    else:
        data = kind(folder, "a.ts").read_bytes()
        other = write_video(folder / "b.ts", pan(30, seed=1), g=12).read_bytes()
        path.write_bytes(data + other if how == "joined.ts" else data[188 * 14 :])
    frames = list(every_frame(str(path)))
    assert count_frames([f"{path}#1"])[str(path)]["frames"] == len(frames) == len(opencv_frames(path)[0])
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    for frame in frames[::-3]:
        assert gap(load_image(f"{path}#{frame.number + 1}"), frame.pixels()) == 0


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_odd_sizes(folder, degrees, mirror):
    frames = pan(3, size=(97, 63))
    path = write_video(folder / "a.mp4", frames, pixels="yuv444p", turn=(degrees, mirror), crf=5)
    expected = np.rot90(frames[1], degrees // 90)[:, :: -1 if mirror else 1]
    assert gap(load_image(f"{path}#2"), expected) < 2
    assert mirror or gap(load_image(f"{path}#2"), opencv_frames(path)[0][1]) < 2
    assert {(image.height, image.width) for image in read_images(path).images} == {expected.shape[:2]}


@pytest.mark.parametrize(("seed", "noise"), [(0, 0), (1, 3), (2, 8), (3, 14)])
def test_a_still_camera_gives_few_frames_and_all_of_a_small_visitor(folder, seed, noise):
    rng, back = np.random.default_rng(seed), scene(seed, (320, 184)) // 2 + 20
    frames = [back + rng.normal(rng.uniform(-2, 2), noise, back.shape) for _ in range(60)]
    for step in range(6):
        frames[30 + step][101:109, 50 + 9 * step : 58 + 9 * step] += 70
    frames = [frame.clip(0, 255).astype(np.uint8) for frame in frames]
    path = write_video(folder / "a.mp4", frames, g=20, preset="veryfast", crf=20)
    taken = numbers(read_images(path))
    assert set(range(31, 37)) <= set(taken) and len(taken) <= 9, taken


def test_scenes_in_thick_fog_are_no_duplicates(folder):
    frames = [scene(seed // 2, (32, 24)).repeat(8, 0).repeat(8, 1) // 12 + 190 for seed in range(10)]
    assert numbers(read_images(write_video(folder / "a.mp4", frames))) == [1, 3, 5, 7, 9]


def test_the_bound_is_shared_out_evenly(folder, monkeypatch):
    monkeypatch.setattr(limits, "VIDEO_FRAMES", 12)
    monkeypatch.setattr(limits, "VIDEO_LOOKS", 20)
    for name, count in ("a.mp4", 100), ("in/b.MKV", 2), ("c.mp4", 30):
        write_video(folder / name, pan(count), x264_params="keyint=5:scenecut=0")
    Image.fromarray(scene(1)).save(folder / "photo.png")
    (folder / "script.ts").write_text("const a = 1")
    read = read_images(folder)
    assert [image.name for image in read.images if image.name[0] in "aip"] == [
        "photo.png",
        *(f"a.mp4#{number}" for number in (1, 21, 41, 61, 81)),
        *("in/b.MKV#1", "in/b.MKV#2"),
    ]
    assert len(read.images) == 13 and list(read.left_out.values()) == [[str(folder / "script.ts")]]
    assert check(folder)["videos"][str(folder / "c.mp4")] == {"taken": 5, "frames": 30}


def test_a_second_run_decodes_nothing_until_the_file_changes(folder, monkeypatch):
    monkeypatch.setattr(store, "_KEEP_FREE", 0)
    path = write_video(folder / "a.mp4", pan(30))
    paths = [image.path for image in read_images(path).images]
    before = digests(paths)
    memo._seen.clear()
    timeline._remembered.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "decoded", None)
        assert [image.path for image in read_images(path).images] == paths and digests(paths) == before
        assert gap(load_image(paths[-1]), opencv_frames(path)[0][-1]) < 3
    write_video(path, pan(30, seed=1))
    assert not set(digests(paths)) & set(before)
    assert gap(load_image(paths[-1]), opencv_frames(path)[0][-1]) < 3


def test_decoded_frames_are_kept_within_a_bound(folder, monkeypatch):
    monkeypatch.setenv("MMDA_CACHE_DIR", str(folder))
    for name, value in ("_KEEP_FREE", 0), ("_TRIM_EVERY", 1), ("MOST_BYTES", 5 * 96 * 64 * 3):
        monkeypatch.setattr(store, name, value)
    digests([image.path for image in read_images(write_video(folder / "a.mp4", pan(30))).images])
    assert len(list((folder / "frames").iterdir())) == 6


@pytest.mark.parametrize("name", ["a.mp4", "deep.mkv", "a.webm", "b.avi", "jpeg.avi", "a.flv", "a.wmv"])
def test_a_file_cut_anywhere_is_named_and_its_frames_so_far_are_right(folder, name):
    path = kind(folder, name, muxer={"movflags": "faststart"} if name == "a.mp4" else None)
    data, whole = path.read_bytes(), [frame.pixels() for frame in every_frame(str(path))]
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    cuts = np.random.default_rng(0).integers(0, starts[-1], 8).tolist()
    for size in [0, *cuts, starts[20], starts[-1]]:
        cut = folder / f"{size}{name}"
        cut.write_bytes(data[:size])
        with pytest.raises(InputError, match=cut.name):
            for frame in every_frame(str(cut)):
                assert gap(frame.pixels(), whole[frame.number]) == 0
        with pytest.raises(InputError, match=cut.name):
            read_images(cut)


def test_check_names_every_bad_video(folder):
    kind(folder, "a.webm")
    data = bytearray(kind(folder, "a.mp4").read_bytes())
    data[len(data) // 3 : len(data) // 3 + 600] = bytes(600)
    (folder / "a.mp4").write_bytes(data)
    (folder / "text.avi").write_text("hello")
    result = check(folder)
    assert [problem["file"] for problem in result["problems"]] == [str(folder / "a.mp4"), str(folder / "text.avi")]
    assert result["images"] == 50 and not check(folder / "text.avi")["ok"] and check(folder / "a.webm")["ok"]


def test_sound_alone_is_left_out_or_refused(folder):
    folder.mkdir()
    with av.open(str(folder / "voice.mp4"), "w") as container:
        stream = container.add_stream("aac", 8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), format="fltp", layout="mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode(None))
    for path in folder, folder / "voice.mp4":
        with pytest.raises(InputError, match=r"voice\.mp4.*no video"):
            read_images(path)
    kind(folder, "a.mp4")
    assert read_images(folder).left_out == {"sound with no video": [str(folder / "voice.mp4")]}


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_is_no_video(folder, text):
    kind(folder, "a.ts")
    (folder / "list.mp4").write_text(text)
    with pytest.raises(InputError, match=r"list\.mp4: is not a readable video"):
        read_images(folder / "list.mp4")


@pytest.mark.parametrize("name", ["concat:a%d #2 é.mp4", "\udcff.mp4"])
def test_odd_names(folder, name):
    kind(folder, "a.mp4", 3).rename(folder / name)
    assert [image.name for image in read_images(folder).images] == [f"{name}#{number}" for number in (1, 2, 3)]


def test_labels_name_frames(folder):
    path = kind(folder / "day", "a.mp4")
    Image.fromarray(scene(0)).save(folder / "day/a.jpg")  # a live photo's still
    for images in None, folder:
        read = read_labels(coco(folder / "x.json", ["day/a.mp4#1", "day/a.mp4#33", "day/a.jpg"]), images)
        assert [image.path for image in read.images] == [f"{path}#1", f"{path}#33", str(folder / "day/a.jpg")]
        assert not read.left_out or list(read.left_out.values()) == [[str(folder / "x.json")]]
    for name, message in ("a.mp4", "name one of its frames"), ("a.mp4#51", "no frame 51"):
        with pytest.raises(InputError, match=message):
            read_labels(coco(folder / "x.json", [name]), folder / "day")


def test_a_label_file_is_for_a_saved_frame_or_else_for_the_videos(folder):
    kind(folder / "images", "a.mp4")
    Image.fromarray(scene(0)).save(folder / "images/a.mp4#7.jpg")
    (folder / "labels").mkdir()
    for number in 7, 9:
        (folder / f"labels/a.mp4#{number}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    assert [(own.name, len(own.boxes)) for own in read_labels(folder).images] == [("a.mp4#7.jpg", 1), ("a.mp4#9", 1)]


def test_other_frames_of_a_video_or_of_its_copies_overlap(folder):
    path = kind(folder, "a.mp4")
    shutil.copy(path, folder / "copy.mp4")
    write_video(folder / "again.mkv", opencv_frames(path)[0], crf=15)
    write_video(folder / "other.mp4", pan(50, seed=1))
    trained = read_labels(coco(folder / "x.json", ["a.mp4#1"]))
    names = ["a.mp4#50", "again.mkv#40", "copy.mp4#45"]
    scored = read_labels(coco(folder / "y.json", [*names, "other.mp4#1"]))
    assert sorted(path for _, path in shared_photos(trained, scored)) == [str(folder / name) for name in names]
    assert shared_photos(trained, scored, by_video=False) == []


@pytest.mark.parametrize("looks", [3600, 20])
def test_pictures_saved_from_unsampled_frames_overlap(folder, monkeypatch, looks):
    monkeypatch.setattr(limits, "VIDEO_FRAMES", 2)
    monkeypatch.setattr(limits, "VIDEO_LOOKS", looks)
    path = write_video(folder / "a.mp4", pan(60, size=(192, 128), step=2), turn=(90, False))
    frames, _ = opencv_frames(path)
    (folder / "stills").mkdir()
    for number in 7, 23, 59:
        Image.fromarray(frames[number]).save(folder / f"stills/{number}.jpg", quality=90)
    Image.fromarray(scene(5, (128, 192))).save(folder / "stills/other.jpg")
    video, stills = read_images(path), read_images(folder / "stills")
    expected = sorted((f"{path}#{number + 1}", str(folder / f"stills/{number}.jpg")) for number in (7, 23, 59))
    assert shared_photos(video, stills) == expected
    assert [path for _, path in shared_photos(stills, video)] == [image.path for image in video.images]


def test_photos_alone_never_load_pyav(folder):
    folder.mkdir()
    Image.fromarray(scene(0)).save(folder / "a.png")
    code = "import sys, mmda.apis; assert mmda.apis.check(sys.argv[1])['ok'] and 'av' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, folder], check=True)
