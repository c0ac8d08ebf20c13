import numpy as np
import pytest
from formats.label_trees import contents, photo, write
from PIL import Image

from mmda.errors import InputError
from mmda.formats import read_images, read_labels
from mmda.formats.readers import cityscapes_boxes

NAMES = {24: "person", 26: "car", 33: "bicycle"}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMDA_CACHE_DIR", str(tmp_path / "cache"))


def add_frame(root, split="val", seed=0):
    """Writes a random mask with a clear image, and returns the boxes found pixel by pixel."""
    random = np.random.default_rng(seed)
    mask = np.full((20, 30), 7, np.uint16)
    for value in random.choice([24, 24000, 26000, 26001, 33002, 29000, 11], 12):
        x, y = random.integers(-3, 28), random.integers(-3, 18)
        mask[max(y, 0) : y + 8, max(x, 0) : x + 9] = value
    path = write(root / f"gtFine/{split}/ulm/ulm_1_gtFine_instanceIds.png", b"")
    Image.fromarray(mask).save(path)
    photo(root / f"leftImg8bit/{split}/ulm/ulm_1_leftImg8bit.png", (30, 20))
    boxes = []
    for value in np.unique(mask).tolist():
        if name := NAMES.get(value // 1000 or value):
            ys, xs = np.nonzero(mask == value)
            boxes.append((name, xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, *["ignored"] * (value < 1000)))
    return {"ulm/ulm_1_leftImg8bit.png": boxes}


def add_fog(root, folder, split="val"):
    for level in (0.005, 0.01, 0.02):
        photo(root / f"{folder}/{split}/ulm/ulm_1_leftImg8bit_foggy_beta_{level}.png", (30, 20))


def test_boxes_enclose_instances_and_follow_changed_files(tmp_path):
    for seed in range(10):
        expected = add_frame(tmp_path, seed=seed)
        assert contents(read_labels(tmp_path)) == expected


def test_a_second_read_opens_no_mask(tmp_path, monkeypatch):
    expected = add_frame(tmp_path)
    read_labels(tmp_path)
    monkeypatch.setattr(cityscapes_boxes, "open_image", None)
    assert contents(read_labels(tmp_path)) == expected


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    expected = add_frame(tmp_path)
    read_labels(tmp_path)
    [cached] = (tmp_path / "cache").rglob("*.msgpack")
    cached.write_bytes(cached.read_bytes()[:20])
    assert contents(read_labels(tmp_path)) == expected
    monkeypatch.setenv("MMDA_CACHE_DIR", str(cached / "below a file"))
    assert contents(read_labels(tmp_path)) == expected


@pytest.mark.parametrize("folder", ["leftImg8bit_foggy", "leftImg8bit_foggyDBF"])
def test_fog_levels(tmp_path, folder):
    [boxes] = add_frame(tmp_path).values()
    add_fog(tmp_path, folder)
    assert contents(read_labels(tmp_path, fog=0.02)) == {"ulm/ulm_1_leftImg8bit_foggy_beta_0.02.png": boxes}
    assert list(contents(read_labels(tmp_path, fog="all")).values()) == [boxes] * 3
    with pytest.raises(InputError, match="fog level"):
        read_labels(tmp_path, fog=0.2)


def test_target_images_need_no_labels(tmp_path):
    add_fog(tmp_path, "leftImg8bit_foggy", "train")
    add_fog(tmp_path, "leftImg8bit_foggy", "val")
    [image] = read_images(tmp_path, format="cityscapes", fog=0.01).images
    assert image.path.endswith("train/ulm/ulm_1_leftImg8bit_foggy_beta_0.01.png")
    with pytest.raises(InputError, match="--fog"):
        read_images(tmp_path / "leftImg8bit_foggy")


def test_missing_data_names_the_archives(tmp_path):
    with pytest.raises(InputError, match=r"gtFine_trainvaltest\.zip and leftImg8bit_trainvaltest\.zip.*unpack into"):
        read_labels(tmp_path / "data", format="cityscapes", split="train")
    add_frame(tmp_path)
    with pytest.raises(InputError, match=r"gtFine/train: .*gtFine_trainvaltest\.zip"):
        read_labels(tmp_path, split="train")
    for read in (read_labels, read_images):
        with pytest.raises(InputError, match=r"leftImg8bit_trainvaltest_foggy\.zip"):
            read(tmp_path, split="val", fog=0.02)
