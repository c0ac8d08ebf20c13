import numpy as np

from mmda.cli.run_options import describe_results
from mmda.formats import Detections
from mmda.scoring.label_free import class_warnings, judge

CLASSES = ["cell", "platelet", "speck"]


def model(*classes):
    """Twenty images. Each class is its boxes an image, their score, and whether the mirror image has them too."""
    labels = np.repeat(np.arange(len(classes)), [own[0] for own in classes])
    boxes = np.arange(len(labels))[:, None] * 20.0 + [0, 0, 10, 10]
    scores, confirmed = (np.array([own[part] for own in classes])[labels] for part in (1, 2))
    found = Detections(boxes, scores, labels)
    return [(found, Detections(boxes[confirmed], scores[confirmed], labels[confirmed]))] * 20


def test_a_class_that_multiplies_or_vanishes_is_flagged_in_a_run_that_helped():
    before = model((9, 0.6, True), (1, 0.6, True), (1, 0.6, True))
    verdict = judge(before, model((9, 0.99, True), (4, 0.55, False), (1, 0.2, True)), CLASSES)
    assert verdict["outcome"] == "helped"
    assert {name: (own["outcome"], own["flag"]) for name, own in verdict["per_class"].items()} == {
        "cell": ("helped", None),
        "platelet": ("hurt", "multiplied"),
        "speck": ("hurt", "vanished"),
    }
    multiplied, vanished = class_warnings(verdict)
    assert "'platelet' multiplied: 80" in multiplied and "has 20" in multiplied and "'speck' vanished: 0" in vanished


def test_a_few_boxes_raise_no_flag():
    none, one = model((0, 0.9, True)), model((1, 0.9, True))
    assert judge(none, one[:5] + none[5:], ["a"])["per_class"]["a"]["flag"] is None


def test_only_a_real_verdict_states_its_reliability_and_a_bad_one_ends_with_the_model_to_use():
    weak, strong = model((2, 0.5, True)), model((2, 0.9, True))
    results = {"scores": {}, "work_dir": "run", "baseline": "run/source_only/model.pth"}
    helped, hurt, same, alone = (
        describe_results(results | {"verdict": judge(*pair, ["a"])})
        for pair in [(weak, strong), (strong, weak), (weak, weak), (None, weak)]
    )
    assert ["was right for" in text for text in (helped, hurt, same, alone)] == [True, True, False, False]
    assert hurt.endswith("use run/source_only/model.pth") and "source_only" not in helped
