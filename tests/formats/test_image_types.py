import numpy as np
import pillow_heif
import pytest
from formats.image_files import scene, write_tiff
from formats.label_trees import write
from PIL import Image, ImageOps

from mmda.errors import InputError
from mmda.formats import limits, load_image
from mmda.formats.images import decoding_errors, file_of, is_image, names, page_path, read_header, tiff
from mmda.report.drawing import save_drawing

pillow_heif.register_heif_opener()
Image.init()

MODES = {"BLP": "P", "MSP": "1", "XBM": "1", "SPIDER": "F"}  # the others take RGB
WRITABLE = [format for format in names.SUFFIXES if format in Image.SAVE and format != "ICNS"]


def grey(level, size=(6, 4)):
    return np.full(size[::-1], level, dtype=np.uint8)


def test_suffixes_are_pillows():
    for suffix, format in names.FORMAT_OF.items():
        assert format in Image.OPEN
        assert Image.EXTENSION.get(suffix, format) in (format, "MPO")
    assert is_image("A.HEIC")
    assert not any(map(is_image, ["a.eps", "a.ps", "a.pdf", "a.h5", "a.mpg", "a.wmf", "a.pcd", "a.iim", "jpg"]))


@pytest.mark.parametrize("format", WRITABLE)
def test_every_type_is_read(tmp_path, format):
    path = tmp_path / f"a{names.SUFFIXES[format].split()[0]}"
    image = Image.fromarray(scene(size=(64, 64)))
    image = ImageOps.autocontrast(image.convert("L")) if format == "SPIDER" else image
    image = image.convert(MODES.get(format, "RGB"))
    image.save(path, format, quality=95)
    assert read_header(path) == ((64, 64), 1, False, 1)
    assert np.abs(load_image(path) - np.asarray(image.convert("RGB"), dtype=int)).mean() < 12


@pytest.mark.filterwarnings("ignore")  # Pillow's, about the damage
@pytest.mark.parametrize("format", WRITABLE)
def test_damage_gives_an_image_or_a_named_error(tmp_path, format):
    path = tmp_path / f"a{names.SUFFIXES[format].split()[0]}"
    Image.fromarray(scene(size=(32, 32))).convert(MODES.get(format, "RGB")).save(path, format)
    data, rng = path.read_bytes(), np.random.default_rng(0)
    assert [error.file for error in decoding_errors([str(write(path, data[: len(data) // 2]))])] == [str(path)]
    for place in rng.integers(min(len(data), 200), size=10):
        write(path, data[:place] + rng.bytes(1) + data[place + 1 :])
        assert all(error.file == str(path) for error in decoding_errors([str(path)]))


@pytest.mark.parametrize("name", ["a.eps", "a.jpg", "a.tga"])
def test_postscript_is_not_opened(tmp_path, name):
    Image.new("RGB", (4, 4)).save(tmp_path / name, "EPS")
    with pytest.raises(InputError, match="is not a readable image"):
        read_header(tmp_path / name)


@pytest.mark.parametrize("name", ["a.heic", "misnamed.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_heic_is_turned_once(tmp_path, orientation, name):
    image = Image.fromarray(scene(size=(96, 64)))
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / name, "HEIF", quality=95, exif=image.getexif().tobytes())
    expected = ImageOps.exif_transpose(image)
    assert read_header(tmp_path / name).upright == expected.size
    assert np.abs(load_image(tmp_path / name) - np.asarray(expected, dtype=int)).mean() < 10


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_each_page_of_a_tiff(tmp_path, options):
    pages = [scene(seed, (30 + seed, 20)) for seed in range(3)]
    first, *others = map(Image.fromarray, pages)
    first.save(path := tmp_path / "a#1.tif", save_all=True, append_images=others, **options)
    paths = [page_path(path, page) for page in range(read_header(path).pages)]
    assert paths == [str(path), f"{path}#2", f"{path}#3"]
    for page, pixels in zip(paths, pages, strict=True):
        assert (file_of(page), read_header(page).upright) == (str(path), pixels.shape[1::-1])
        np.testing.assert_array_equal(load_image(page), pixels)
    with pytest.raises(InputError, match=r"tif#4: .* no page 4"):
        load_image(page_path(path, 3))


@pytest.mark.parametrize("order", "<>")
def test_thumbnails_and_masks_are_not_pages(tmp_path, order):
    tags = {0: {254: 1}, 1: {254: 2}, 2: {254: 4}, 3: {255: 2}}
    path = write_tiff(tmp_path / "a.tif", [grey(level) for level in range(5)], tags, order=order)
    assert [load_image(page_path(path, page))[0, 0, 0] for page in range(read_header(path).pages)] == [1, 4]


@pytest.mark.parametrize(("name", "format"), [("a.jpg", "MPO"), ("a.gif", "GIF"), ("a.heic", "HEIF")])
def test_other_frames_are_not_pages(tmp_path, name, format):
    first, second = (Image.new("RGB", (64, 64), colour) for colour in ("white", "black"))
    first.save(tmp_path / name, format, save_all=True, append_images=[second])
    assert (read_header(tmp_path / name).pages, load_image(tmp_path / name).min() > 250) == (1, True)


def test_a_stack_is_walked_once(tmp_path, monkeypatch):
    path, loads, load = write_tiff(tmp_path / "a.tif", [grey(level) for level in range(200)]), [], tiff.Tags.load
    monkeypatch.setattr(tiff.Tags, "load", lambda *arguments: loads.append(1) or load(*arguments))
    assert [load_image(page_path(path, page))[0, 0, 0] for page in range(200)] == list(range(200))
    assert len(loads) < 10 * 200
    assert read_header(write_tiff(path, [grey(0)] * 2)).pages == 2


@pytest.mark.filterwarnings("ignore")
def test_a_stack_is_never_cut_short(tmp_path, monkeypatch):
    data = write_tiff(tmp_path / "a.tif", [grey(0)] * 3).read_bytes()
    for length in range(len(data) // 2, len(data) - 4, 7):
        with pytest.raises(InputError, match="a page is cut off"):
            read_header(write(tmp_path / f"{length}.tif", data[:length]))
    monkeypatch.setattr(limits, "IMAGE_PAGES", 2)
    with pytest.raises(InputError, match="limit of 2 pages"):
        read_header(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.jpg", "a.PNG", "a.webp"])
def test_drawings_are_marked_and_replace_only_drawings(tmp_path, name):
    path = tmp_path / "new/folder" / name
    for colour in ("black", "white"):
        save_drawing(Image.new("RGB", (8, 8), colour), path)
    assert (read_header(path).drawn, load_image(path).min()) == (True, 255)
    Image.new("RGB", (8, 8)).save(path)
    assert not read_header(path).drawn
    for content in (path.read_bytes(), b"notes"):
        with pytest.raises(InputError, match="mmda did not draw it"):
            save_drawing(Image.new("RGB", (8, 8)), write(path, content))
        assert path.read_bytes() == content


def test_drawings_that_cannot_be_saved(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        save_drawing(Image.new("RGB", (8, 8)), tmp_path / "a.bmp")
    with pytest.raises(InputError, match="cannot be written"):
        save_drawing(Image.new("RGB", (8, 8)), write(tmp_path / "file", "") / "a.jpg")
