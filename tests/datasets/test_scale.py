import numpy as np
import pytest
from PIL import Image

from mmda.datasets import DomainPairDataset
from mmda.datasets.batch import Sample
from mmda.datasets.resize import Resize
from mmda.datasets.sampler import Draw
from mmda.datasets.scale import choose_scales
from mmda.datasets.transforms import Patchwork
from mmda.formats import ImageRecord, LabelSet

START = Resize(864, 448, enlarge=False)


def images(size, side, count=20, path=""):
    corners = np.column_stack([np.arange(count) % 10, np.arange(count) // 10]) * (side + 4.0) + 2
    labels = np.zeros(count, int)
    record = ImageRecord(path, "a.png", *size, np.hstack([corners, corners + side]), labels, labels > 0)
    return LabelSet("coco", ["a"], [record])


@pytest.mark.parametrize(
    "size, side, seen, cropped",
    [
        ((640, 448), 50, 50, False),  # fits as it is
        ((1728, 896), 100, 50, False),  # large objects bear shrinking
        ((3840, 2160), 40, 32, True),  # small ones do not
        ((3840, 2160), 24, 24, True),
        ((256, 256), 12, 20.4, False),  # tiny ones are enlarged
        ((256, 256), 4, 8, False),  # but no more than twice
    ],
)
def test_the_scale_follows_the_objects(size, side, seen, cropped):
    scale = choose_scales({"source": images(size, side)}, START)["source"]
    assert side * scale.whole.size(*size)[0] / size[0] == pytest.approx(seen, rel=0.02)
    assert (scale.tiling.span > 1) == cropped and scale.window.long_side <= 1024


def test_a_few_images_from_a_larger_camera_keep_their_small_objects():
    mixed = LabelSet("coco", ["a"], images((640, 480), 50).images * 90 + images((3840, 2160), 40).images * 10)
    whole = choose_scales({"source": mixed}, START)["source"].whole
    assert 40 * whole.size(3840, 2160)[0] / 3840 == pytest.approx(32, rel=0.02) and whole.size(640, 480) == (640, 480)


def test_a_target_follows_its_own_boxes_or_else_the_source():
    source, target = images((3840, 2160), 40), images((3840, 2160), 200)
    assert choose_scales({"source": source, "target": target}, START)["target"].whole == START
    target = images((3840, 2160), 200, count=0)
    scales = choose_scales({"source": source, "target": target}, START)
    assert scales["target"].whole == scales["source"].whole != START


@pytest.mark.parametrize("pipeline", [[], [{"type": "Patchwork", "side": 96, "pieces": [1, 4], "zoom": (0.7, 1.5)}]])
def test_the_boxes_of_crops_lie_on_their_objects(pipeline, tmp_path):
    labels, pixels = images((2400, 1600), 24, path=str(tmp_path / "a.png")), np.zeros((1600, 2400, 3), np.uint8)
    labels.images[0].boxes += 900
    for x1, y1, x2, y2 in labels.images[0].boxes.astype(int):
        pixels[y1:y2, x1:x2] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    scales = choose_scales({"source": labels}, START)
    dataset = DomainPairDataset(sets={"source": labels}, resize=START, size_bucket=32, scales=scales, pipeline=pipeline)
    with_objects = 0
    for seed in range(12):
        sample = dataset.sample("source", Draw(0, (seed,)))
        boxed = np.zeros(sample.image.shape[:2], bool)
        for x1, y1, x2, y2 in sample.boxes.round().astype(int):
            boxed[y1:y2, x1:x2] = True
        assert max(boxed.shape) <= 1024 and (boxed != (sample.image[..., 0] > 200)).sum() <= 0.08 * boxed.sum()
        with_objects += boxed.any()
    assert with_objects >= 6


@pytest.mark.parametrize("side, shape", [(40, (96, 96)), (150, (200, 300))])
def test_an_object_too_large_for_a_patchwork_keeps_its_frame(side, shape):
    sample = Sample(np.zeros((200, 300, 3), np.uint8), np.array([[10.0, 10, 10 + side, 50]]), np.array([0]))
    patchwork = Patchwork(side=96, pieces=[4], zoom=(1, 1))
    assert patchwork(sample, np.random.default_rng(0), [sample]).image.shape[:2] == shape
