import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmda.errors import InputError
from mmda.formats import ANY_CLASS, Detections, ImageRecord, LabelSet, write_predictions
from mmda.scoring import format_scores, matching, score_detections

CLASSES = ["a", "b", "c"]


def record(boxes, labels, crowd=None):
    labels = np.array(labels, dtype=np.int64)
    crowd = labels == ANY_CLASS if crowd is None else crowd
    return ImageRecord("", "a.jpg", 99, 99, np.array(boxes, dtype=float).reshape(-1, 4), labels, crowd)


def found(boxes, scores, labels):
    return Detections(np.array(boxes, dtype=float).reshape(-1, 4), np.array(scores), np.array(labels, dtype=int))


def random_case(seed):
    """Boxes on a coarse grid, so that equal IoUs, IoUs exactly on a threshold and tied scores are common."""
    random = np.random.default_rng(seed)
    scale = 1 if seed % 3 else 1 / 8

    def boxes(count):
        corner = random.integers(0, 5 / scale, (count, 2))
        return np.hstack([corner, corner + random.integers(3 / scale, 8 / scale, (count, 2))]) * scale

    images, detections = [], []
    for image in range(random.integers(1, 7)):
        count, guesses = (
            random.integers(0, 12),
            350 if image == 0 and seed % 4 == 0 else random.integers(0, 25),
        )
        labels = random.choice([0, 1, 2, ANY_CLASS], count, p=[0.6, 0.3, 0.05, 0.05])
        images.append(record(boxes(count), labels, (random.random(count) < 0.15) | (labels == ANY_CLASS)))
        scores = random.random(guesses).round(1 if seed % 2 else 6)
        detections.append(found(boxes(guesses), scores, random.integers(0, 3, guesses)))
    return LabelSet("coco", CLASSES, images), detections


def pycocotools_precision(labels, predictions, areas=(0, 1e10)):
    """(thresholds, recalls, classes). A region ignored for every class is a crowd of each."""
    annotations = [
        {"image_id": number, "category_id": label + 1, "bbox": [x, y, x2 - x, y2 - y], "iscrowd": int(crowd)}
        for number, image in enumerate(labels.images, 1)
        for (x, y, x2, y2), own, crowd in zip(image.boxes, image.labels, image.crowd, strict=True)
        for label in (range(3) if own == ANY_CLASS else [own])
    ]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": number + 1} for number in range(len(labels.images))],
        "categories": [{"id": number} for number in (1, 2, 3)],
        "annotations": [
            {**item, "id": number, "area": np.prod(item["bbox"][2:])} for number, item in enumerate(annotations, 1)
        ],
    }
    truth.createIndex()
    evaluation = COCOeval(truth, COCO(predictions), "bbox")
    evaluation.params.areaRng, evaluation.params.maxDets = [list(areas)], [100]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][..., 0, 0]


def test_perfect_boxes_on_a_crowd_score_100():
    corners = np.column_stack([np.arange(2000) % 50, np.arange(2000) // 50]) * 10
    boxes = np.hstack([corners, corners + 8])
    crowd = LabelSet("coco", CLASSES, [record(boxes, [0] * 2000)])
    assert score_detections(crowd, [found(boxes, np.linspace(1, 0.1, 2000), [0] * 2000)])["AP"] == pytest.approx(100)


@pytest.mark.parametrize("seed", range(60))
def test_equals_pycocotools(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 50)
    labels, detections = random_case(seed)
    write_predictions(tmp_path / "p.json", labels.images, CLASSES, detections)
    precision = pycocotools_precision(labels, str(tmp_path / "p.json"))
    scores = score_detections(labels, detections)
    for ours, theirs in [
        (scores, precision),
        *zip(scores["per_class"].values(), precision.transpose(2, 0, 1), strict=True),
    ]:
        for metric, values in (("AP", theirs), ("AP50", theirs[0]), ("AP75", theirs[5])):
            values = values[values >= 0]
            assert ours[metric] == (pytest.approx(100 * values.mean(), abs=1e-9) if len(values) else None)


def test_hand_worked():
    """A hit, a miss, then a hit at IoU 0.6: precision is 1 up to recall 0.5, and 2/3 after it."""
    labels = LabelSet("coco", ["car", "bus"], [record([[0, 0, 10, 10], [20, 0, 30, 10]], [0, 0])])
    boxes = [[0, 0, 10, 10], [50, 50, 60, 60], [20, 0, 30, 6], [0, 0, 9, 9]]
    scores = score_detections(labels, [found(boxes, [0.9, 0.8, 0.7, 0.99], [0, 0, 0, 1])])
    assert scores["AP50"] == pytest.approx(100 * (51 + 50 * 2 / 3) / 101)
    assert scores["AP75"] == pytest.approx(100 * 51 / 101)
    assert scores["per_class"]["bus"] == {"AP": None, "AP50": None, "AP75": None, "boxes": 0}
    assert "left out of the mean" in format_scores(scores).splitlines()[2]


def test_no_detections_score_zero_and_bad_ones_are_refused():
    labels = LabelSet("coco", ["car"], [record([[0, 0, 10, 10]], [0])])
    assert score_detections(labels, [found([], [], [])])["AP"] == 0
    with pytest.raises(InputError, match="finite"):
        score_detections(labels, [found([[0, 0, 1, 1]], [np.nan], [0])])
    with pytest.raises(ValueError, match="index"):
        score_detections(labels, [found([[0, 0, 1, 1]], [1], [1])])
