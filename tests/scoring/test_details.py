"""Thresholds, curves, confusions and sizes, against plain loops and pycocotools."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scoring.test_average_precision import CLASSES, found, pycocotools_precision, random_case, record

from mmda.formats import ANY_CLASS, LabelSet, write_predictions
from mmda.scoring import format_scores, score_detections, score_in_detail

SIZES = {"AP_small": [0, 32**2], "AP_medium": [32**2, 96**2], "AP_large": [96**2, 1e10]}


def overlap(box, other, crowd=False):
    width, height = (max(0, min(box[n + 2], other[n + 2]) - max(box[n], other[n])) for n in (0, 1))
    own, theirs = ((each[2] - each[0]) * (each[3] - each[1]) for each in (box, other))
    return width * height / (own if crowd else own + theirs - width * height)


def claim(box, free):
    """Removes and returns the (box, label) that overlaps most, by a half or more. Of equals, the last."""
    overlaps = [(overlap(box, other), number) for number, (other, _) in enumerate(free)]
    return free.pop(max(overlaps)[1]) if overlaps and max(overlaps)[0] >= 0.5 else None


def walk(labels, detections):
    """For each image: its labelled objects, and its boxes best first, each with the object that it hits, or None."""
    for image, own in zip(labels.images, detections, strict=True):
        truth = list(zip(image.boxes.tolist(), image.labels.tolist(), image.crowd, strict=True))
        objects = [(box, label) for box, label, crowd in truth if not crowd]
        free, rows = {label: [each for each in objects if each[1] == label] for label in range(3)}, []
        boxes = zip(own.scores.tolist(), own.labels.tolist(), own.boxes.tolist(), strict=True)
        for score, label, box in sorted(boxes, key=lambda row: (-row[0], row[1])):
            regions = [region for region, theirs, crowd in truth if crowd and theirs in (label, ANY_CLASS)]
            hit = claim(box, free[label])
            if hit or not any(overlap(box, region, True) >= 0.5 for region in regions):
                rows.append((score, label, box, hit))
        yield objects, rows


def filtered(detections, thresholds):
    kept = [own.scores >= np.array(thresholds, own.scores.dtype)[own.labels] for own in detections]
    return [found(own.boxes[k], own.scores[k], own.labels[k]) for own, k in zip(detections, kept, strict=True)]


def case(seed):
    labels, detections = random_case(seed)
    return labels, [replace(own, scores=own.scores.astype("f4" if seed % 5 < 3 else "f8")) for own in detections]


@pytest.mark.parametrize("seed", range(40))
def test_a_threshold_gives_its_precision_and_recall_and_none_is_better(seed):
    labels, detections = case(seed)
    scores = score_in_detail(labels, detections)
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    thresholds = [row["threshold"] or 0 for row in scores["per_class"].values()]
    everything, kept = (
        [row for _, rows in walk(labels, own) for row in rows] for own in (detections, filtered(detections, thresholds))
    )
    for label, (name, row) in enumerate(scores["per_class"].items()):
        own = [(score, bool(hit)) for score, theirs, _, hit in everything if theirs == label]
        if not any(hit for _, hit in own):
            assert (row["threshold"], row["recall"]) == (None, 0 if row["boxes"] else None)
            continue
        hits = [bool(hit) for _, theirs, _, hit in kept if theirs == label]
        assert (row["precision"], row["recall"]) == (100 * sum(hits) / len(hits), 100 * sum(hits) / row["boxes"])
        above = [[hit for score, hit in own if score >= lowest] for lowest, _ in own]
        best = max(sum(each) / (len(each) + row["boxes"]) for each in above)
        assert sum(hits) / (len(hits) + row["boxes"]) == best
        for lowest, precision, recall in zip(*scores["curves"][name].values(), strict=True):
            hits = [hit for score, hit in own if score >= lowest]
            assert (precision, recall) == (100 * sum(hits) / len(hits), 100 * sum(hits) / row["boxes"])


@pytest.mark.parametrize("seed", range(40))
def test_confusions_equal_a_plain_count(seed):
    labels, detections = case(seed)
    scores, expected = score_in_detail(labels, detections), Counter()
    thresholds = [row["threshold"] or 0 for row in scores["per_class"].values()]
    for objects, rows in walk(labels, filtered(detections, thresholds)):
        missed = [each for each in objects if not any(hit is each for *_, hit in rows)]
        for _, label, box, hit in rows:
            under = hit or claim(box, missed)
            expected[under and CLASSES[under[1]], CLASSES[label]] += 1
        expected.update((CLASSES[label], None) for _, label in missed)
    assert {(cell["labelled"], cell["found"]): cell["boxes"] for cell in scores["confusions"]} == expected


@pytest.mark.parametrize("seed", range(40))
def test_ap_by_size_equals_pycocotools(seed, tmp_path):
    labels, detections = random_case(seed)
    for each in (*labels.images, *detections):
        each.boxes *= 8 if seed % 5 < 2 else 16  # across a border between sizes, and often exactly on it
    write_predictions(tmp_path / "p.json", labels.images, CLASSES, detections)
    scores, plain = score_in_detail(labels, detections), score_detections(labels, detections)
    assert scores["AP"] == plain["AP"]
    for key, areas in SIZES.items():
        precision = pycocotools_precision(labels, str(tmp_path / "p.json"), areas)
        for ours, theirs in [(scores, precision), *zip(scores["per_class"].values(), precision.T, strict=True)]:
            values = theirs[theirs >= 0]
            assert ours[key] == (pytest.approx(100 * values.mean(), abs=1e-9) if len(values) else None)


def test_hand_worked_details():
    cars, bus, stray = [[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 60, 20]], [0, 50, 40, 90], [70, 70, 80, 80]
    labels = LabelSet("coco", ["car", "bus", "van"], [record([*cars, bus], [0, 0, 0, 1])])
    boxes = [cars[0], bus, cars[1], stray, stray]
    scores = score_in_detail(labels, [found(boxes, [0.9, 0.8, 0.71239, 0.7121, 0.99], [0, 0, 0, 0, 2])])
    best = [[row[key] for key in ("threshold", "precision", "recall")] for row in scores["per_class"].values()]
    assert best == [[0.7123, 200 / 3, 200 / 3], [None, 0, 0], [None, None, None]]
    assert [[(case["box"], case["labelled"], case["found"]) for case in own] for own in scores["worst"].values()] == [
        [(bus, "bus", "car"), (cars[2], "car", None)],
        [(bus, "bus", "car")],
    ]
    lines = [line.split()[-3:] for line in format_scores(scores).splitlines()]
    assert lines[:3] == [["threshold", "precision", "recall"], ["0.7123", "66.7", "66.7"], ["none", "0.0", "0.0"]]


def test_boxes_beyond_cocos_cap_count_against_a_threshold():
    box = [0, 0, 10, 10]
    scores = score_in_detail(
        LabelSet("coco", ["a"], [record([box], [0])]), [found([box] * 200, [0.5] * 200, [0] * 200)]
    )
    assert (scores["AP"], scores["per_class"]["a"]["precision"]) == (100, 0.5)


def test_the_result_does_not_grow_with_the_set():
    random, box = np.random.default_rng(0), [0, 0, 10, 10]
    detections = [found([box, box], random.random(2), [0, 0]) for _ in range(2000)]
    scores = score_in_detail(LabelSet("coco", ["a"], [record([box, [50, 50, 60, 60]], [0, 0])] * 2000), detections)
    assert 50 <= len(scores["curves"]["a"]["recall"]) <= 52
    assert [len(own) for own in scores["worst"].values()] == [8, 8]
