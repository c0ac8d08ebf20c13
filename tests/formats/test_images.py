import numpy as np
import pytest
from formats.label_trees import coco, photo, write
from PIL import Image, ImageOps

from mmda.errors import InputError
from mmda.formats import limits, load_image, read_images, read_labels


def marked(path, orientation, size=(60, 40)):
    """A black image with a white box at (8, 16, 24, 24) of its stored pixels."""
    image, exif = Image.new("RGB", size), Image.Exif()
    image.paste("white", (8, 16, 24, 24))
    exif[0x0112] = orientation
    image.save(path, exif=exif)


def white_box(path):
    ys, xs = np.nonzero(load_image(path)[..., 0] > 128)
    return [int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_load_upright(tmp_path, orientation, suffix):
    path = tmp_path / f"a.{suffix}"
    marked(path, orientation, (60, 300))
    with path.open("rb") as file:
        expected = ImageOps.exif_transpose(Image.open(file))
    np.testing.assert_array_equal(load_image(path), expected)
    [record] = read_images(path).images
    assert (record.width, record.height) == expected.size


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("frame", ["stored", "upright"])
def test_boxes_land_on_their_objects(tmp_path, orientation, frame):
    """b.jpg's size shows which frame the set was labelled on, where a.jpg's does not."""
    data = coco([(0, "car", [8, 16, 16, 8]), (1, "car", [8, 16, 16, 8])], ["a.jpg", "b.jpg"], size=(60, 40))
    for image, box, turn in zip(data["images"], data["annotations"], (orientation, 6), strict=True):
        path = tmp_path / image["file_name"]
        marked(path, turn)
        if frame == "upright":
            x1, y1, x2, y2 = white_box(path)
            image["height"], image["width"] = load_image(path).shape[:2]
            box["bbox"] = [x1, y1, x2 - x1, y2 - y1]
    for record in read_labels(write(tmp_path / "x.json", data)).images:
        assert record.boxes.tolist() == [white_box(record.path)]


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.png"), ("LA", "a.png"), ("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.jpg")]
)
def test_colour_modes(tmp_path, mode, name):
    colour = (102, 102, 102) if mode.startswith("L") else (204, 102, 51)
    Image.new("RGB", (5, 4), colour).convert(mode).save(tmp_path / name)
    pixels = load_image(tmp_path / name)
    assert (pixels.shape, pixels.dtype, pixels.flags.writeable) == ((4, 5, 3), np.uint8, True)
    np.testing.assert_allclose(pixels[2, 2], colour, atol=2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_image_is_named(tmp_path, name, share):
    data = photo(tmp_path / name).read_bytes()
    with pytest.raises(InputError, match=name):
        load_image(write(tmp_path / name, data[: int(len(data) * share)]))


def test_pixel_limit(tmp_path):
    with pytest.raises(InputError, match=f"limit of {limits.IMAGE_PIXELS:,} pixels"):
        load_image(write(tmp_path / "a.pgm", b"P5 9000 9000 255 "))


def test_folder_listing(tmp_path):
    for name in ("b.JPG", "a/z.png", "a/z.jpg", ".hidden/c.jpg", "__MACOSX/d.jpg"):
        photo(tmp_path / name, (7, 9))
    write(tmp_path / "._b.JPG", "litter")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    images = read_images(tmp_path).images
    assert [(i.name, i.width, i.height) for i in images] == [(n, 7, 9) for n in ("a/z.jpg", "a/z.png", "b.JPG")]


def test_bad_folders_are_named(tmp_path):
    with pytest.raises(InputError, match="gone: does not exist"):
        read_images(tmp_path / "gone")
    with pytest.raises(InputError, match="holds no images"):
        read_images(tmp_path)
    write(tmp_path / "bad.jpg", "<html>")
    with pytest.raises(InputError, match=r"bad\.jpg: is not a readable image"):
        read_images(tmp_path)
    photo(tmp_path.joinpath(*"d" * 40, "a.jpg"))
    with pytest.raises(InputError, match="nested deeper"):
        read_images(tmp_path)
