"""Thresholds by class give the boxes without them, filtered: from a model file, a committee and ONNX, in tiles too."""

import argparse
import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from exporting.models_and_boxes import CLASSES, V1, drawn, save_changed, save_preset_model

from mmda import apis
from mmda.cli import thresholds as option
from mmda.errors import InputError

PLAIN, COMMITTEE = V1 / "model.pth", V1.parent / "v3/committee/model.pth"


def rows(found):
    return list(zip(found.boxes.tolist(), found.scores.tolist(), found.labels.tolist(), strict=True))


def filtered(found, lowest):
    return [row for row in rows(found) if row[1] >= np.float32(lowest[row[2]])]


def test_a_threshold_under_the_models_own_and_equal_to_a_score(tmp_path):
    model = save_preset_model("small", tmp_path, method="source")
    everything = apis.Detector(model, min_score=0)(image := drawn(64, 96))
    label = int(np.bincount(everything.labels).argmax())
    high, low = everything.scores[everything.labels == label][[1, 4]].tolist()
    model = save_changed(model, tmp_path, lambda spec: spec["test_cfg"]["rcnn"].update(score_thr=high + 1e-7))
    detector = apis.Detector(model, thresholds={CLASSES[label]: low})
    assert (detector.min_score, detector.thresholds) == (high + 1e-7, {CLASSES[label]: low})
    found = rows(detector(image))
    assert found == filtered(everything, [low if own == label else high + 1e-7 for own in range(3)])
    assert sum(own == label for *_, own in found) == 5
    graph = onnxruntime.InferenceSession(apis.export(model, thresholds={CLASSES[label]: low - 1e-5})["onnx"])
    _, scores, labels = graph.run(None, {"image": image})
    assert scores[labels == label] == pytest.approx([score for _, score, own in found if own == label], abs=1e-5)
    assert (scores[labels != label] >= high).all()


def test_a_committee_and_its_onnx_file_in_tiles(mmda, tmp_path):
    plain, small, large = apis.Detector(COMMITTEE, precision="float32"), drawn(64, 96), drawn(200, 300)
    everything = plain(large)
    square, others = float(np.median(everything.scores[everything.labels == 1])), float(everything.scores[1])
    lowest, given = [others, square, others], {"square": square}
    expected = filtered(everything, lowest)
    assert plain.thresholds == {} and 1 < len(expected) < len(everything.scores)
    assert rows(apis.Detector(COMMITTEE, min_score=others, thresholds=given, precision="float32")(large)) == expected

    square, others = square - 1e-4, others - 1e-4  # the runtimes round differently
    lowest, given, path = [others, square, others], {"square": square}, tmp_path / "m.onnx"
    result = mmda("export", COMMITTEE, "--out", path, "--min-score", others, "--thresholds", f"square={square}")
    onnx.checker.check_model(path)
    session, graph = onnxruntime.InferenceSession(path), apis.Detector(path)
    assert json.loads(session.get_modelmeta().custom_metadata_map["thresholds"]) == given
    assert (graph.thresholds, result["thresholds"], graph.min_score) == (given, given, others)
    unfiltered = apis.Detector(path, min_score=0.05)
    assert rows(graph(large)) == filtered(unfiltered(large), lowest)
    assert graph(large).scores == pytest.approx([score for _, score, _ in filtered(everything, lowest)], abs=1e-4)
    for image in (small, drawn(40, 90), drawn(1, 1)):
        parts = [part.tolist() for part in session.run(None, {"image": image})]
        assert list(zip(*parts, strict=True)) == filtered(unfiltered(image), lowest)
    assert rows(apis.Detector(path, thresholds={"square": 0.05})(large)) == filtered(
        unfiltered(large), [others, 0.05, others]
    )
    with pytest.raises(InputError, match=r"lowest score of 0\.01"):
        apis.Detector(path, thresholds={"square": 0.005})


def scored(**thresholds):
    return {"per_class": {name: {"threshold": score} for name, score in thresholds.items()}}


def write_run(folder, **changes):
    results = {"format_version": 1, "work_dir": "elsewhere", "scores": {"target": scored(disc=0.1, square=None)}}
    (folder / "results.json").write_text(json.dumps(results | changes))
    return folder


def test_a_run_gives_each_of_its_models_its_own(tmp_path, capsys):
    baseline = shutil.copy(PLAIN, tmp_path / "baseline.pth")
    assert apis.Detector(PLAIN, thresholds=write_run(tmp_path)).thresholds == {"disc": 0.1}
    assert "No threshold was found for square, triangle" in capsys.readouterr().err
    with pytest.raises(InputError, match="is a committee"):
        apis.Detector(COMMITTEE, thresholds=tmp_path)
    others = {"student_scores": {"target": scored(disc=0.2)}, "source_only_scores": {"target": scored(disc=0.3)}}
    write_run(tmp_path, baseline="elsewhere/baseline.pth", **others)
    for model, score in {COMMITTEE: 0.1, PLAIN: 0.2, baseline: 0.3}.items():
        assert apis.Detector(model, thresholds=str(tmp_path / "results.json")).thresholds == {"disc": score}
    with pytest.raises(InputError, match="no labelled target images"):
        apis.Detector(PLAIN, thresholds=write_run(tmp_path, scores={"source": scored(disc=0.1)}))


def test_the_json_of_score_with_chosen_classes(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(scored(disc=0.9, square=0.258)))
    detector = apis.Detector(PLAIN, thresholds=tmp_path / "s.json", classes=["square"], precision="float32")
    (found,) = detector.over_files([V1 / "image.png"])
    assert (detector.thresholds, found.labels.tolist()) == ({"square": 0.258}, [0, 0])  # the third scores 0.257


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cat": 0.5}, "threshold for 'cat'.* disc, square"),
        *(({"disc": bad}, "from 0 to 1") for bad in (60, -0.1, float("nan"), "0.5", None)),
        (0.5, "a score for each class"),
        ("nowhere", "There is no nowhere"),
        (V1, "without thresholds"),
        (V1 / "predictions.json", "neither a run's results"),
        (V1 / "image.png", "JSON"),
    ],
)
def test_bad_thresholds_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        apis.Detector(PLAIN, thresholds=given)


def test_a_home_library_has_no_place_for_them(mmda, tmp_path):
    said = mmda("export", PLAIN, "--format", "native", "--out", tmp_path, "--thresholds", "disc=0.5", status=1)
    assert "no place for --thresholds" in said and not list(tmp_path.iterdir())


def test_the_option(tmp_path):
    parser = argparse.ArgumentParser()
    option.add_option(parser)

    def parse(*words):
        return option.from_args(parser.parse_args(["--thresholds", *words]))

    (run := tmp_path / "lr=0.1").mkdir()
    assert option.from_args(parser.parse_args([])) is None
    assert parse("a=b=0.6", "--thresholds", "traffic light=1") == {"a=b": 0.6, "traffic light": 1}
    assert (parse(str(run)), parse("run")) == (str(run), "run")
    for words in (["car=0.6", "run"], ["car=high"], ["=0.5"], ["car=0.6", "car=0.7"]):
        with pytest.raises(InputError, match="--thresholds"):
            parse(*words)
