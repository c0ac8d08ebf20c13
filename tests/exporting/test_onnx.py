"""ONNX Runtime gives PyTorch's boxes. A trace takes seconds, so each test checks all it can on one graph."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from exporting.models_and_boxes import (
    CLASSES,
    V1,
    assert_same_boxes,
    drawn,
    save_changed,
    save_convnext_model,
    save_preset_model,
)
from families import ONE_STAGE, TRANSFORMERS

from mmda import apis
from mmda.apis import exporting
from mmda.cli.main import main
from mmda.datasets.resize import Resize
from mmda.errors import InputError
from mmda.exporting.onnx import graph
from mmda.exporting.onnx.canvas import ImageToCanvas, resized
from mmda.exporting.onnx.tracing import trace
from mmda.exporting.onnx.trial import Trial
from mmda.formats import load_image
from mmda.runs.stored_detector import read_model, read_stored

RESIZES = [
    Resize(160, 100),
    Resize(160, 100, enlarge=False),
    Resize(160, 100, enlarge=False, zoom=1.7),
    Resize(133, 80, style="transformers"),
    Resize(133, 80, enlarge=False, style="transformers"),
    Resize(96, 64, keep_ratio=False),
]


@pytest.mark.parametrize("preset", ["small", "c4"])
def test_onnx_runtime_gives_pytorchs_boxes_at_any_size(preset, scenes, tmp_path, capfd):
    model = save_preset_model(preset, tmp_path, model__rpn_head__adaptor={})
    capfd.readouterr()
    assert main(["export", str(model), "--json"]) == 0
    session = onnxruntime.InferenceSession(json.loads(capfd.readouterr().out)["onnx"])
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == CLASSES
    detector, image = apis.Detector(model, precision="float32"), load_image(scenes / "clear/0001.png")
    halved = np.tile(image, (4, 4, 1))[:100, :150].repeat(2, 0).repeat(2, 1)  # resized with no rounding
    for pixels in (image, image[:61, :35].copy(), halved):
        assert_same_boxes(session.run(None, {"image": pixels}), detector(pixels))


@pytest.mark.parametrize("family", [*ONE_STAGE, *TRANSFORMERS])
def test_each_family_keeps_the_contract(family, home_model, tmp_path, monkeypatch):
    tried, passes = [], Trial.passes
    monkeypatch.setattr(Trial, "passes", lambda trial, model: tried.append((trial, model)) or passes(trial, model))
    model, images = home_model(family), [drawn(64, 96), drawn(128, 37), drawn(20, 128)]
    if family == "RTMDet":
        images[0] = drawn(128, 128)
    if family in ONE_STAGE:
        images.append(images[1].repeat(2, 0).repeat(2, 1))
    else:  # in one colour a column, resizing the height rounds nothing
        images[1:] = images[1:] if family == "detr" else [drawn(1, 96).repeat(height, 0) for height in (30, 150)]
    everything = apis.Detector(model, min_score=0, precision="float32")
    min_score = min(float(everything(image).scores[3:5].mean()) for image in images)
    path = apis.export(model, tmp_path, min_score=min_score)["onnx"]
    assert path == str(tmp_path / f"{family}.onnx")
    onnx.checker.check_model(path)
    assert b"site-packages" not in (tmp_path / f"{family}.onnx").read_bytes()
    session = onnxruntime.InferenceSession(path)
    assert [(each.name, each.type, each.shape) for each in (*session.get_inputs(), *session.get_outputs())] == [
        ("image", "tensor(uint8)", ["height", "width", 3]),
        ("boxes", "tensor(float)", ["found", 4]),
        ("scores", "tensor(float)", ["found"]),
        ("labels", "tensor(int64)", ["found"]),
    ]
    detector = apis.Detector(model, min_score=min_score, precision="float32")
    for image in images:
        found = session.run(None, {"image": image})
        assert_same_boxes(found, detector(image))
        assert (np.diff(found[1]) <= 0).all()
    session.run(None, {"image": drawn(1, 1)})
    ((trial, open_graph),) = tried
    nothing = onnxruntime.InferenceSession(open_graph).run(None, {"image": image, "min_score": np.array(2, np.float32)})
    assert [part.shape for part in nothing] == [(0, 4), (0,), (0,)]
    trial.expected[:, 0] += 1
    assert not passes(trial, open_graph)


@pytest.mark.parametrize("resize", RESIZES)
def test_the_graphs_sizes_are_resizes(resize):
    for height, width in [(1, 900), (80, 80), (80, 133), *np.random.default_rng(0).integers(1, 400, (500, 2)).tolist()]:
        assert resized(resize, torch.tensor([height, width])).tolist()[::-1] == list(resize.size(width, height))


@pytest.mark.parametrize("resize", [RESIZES[0], RESIZES[2], RESIZES[4]])
def test_the_graphs_pixels_are_resizes_within_one_level(resize):
    model = trace(ImageToCanvas(resize, 32), {"image": torch.from_numpy(drawn(50, 70))}, [(0, 1)], ["a", "b", "c"])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for size in [(37, 53), (333, 211), (90, 500), (1, 1), (2, 700), (100, 160)]:
        image = np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8)
        canvas, (height, width), _ = session.run(None, {"image": image})
        pixels = canvas.reshape(-(-height // 32) * 32, -1, 3)[:height, :width]
        errors = np.abs(pixels - resize(image))
        assert errors.max() <= 1
        # Exact halves can round either way, 5% of the pixels at most. Rounding once for both axes changes 10 to 27%.
        assert resize.style == "mmdet" or errors.mean() < 0.07


def test_a_graph_that_fails_or_differs_is_refused_by_name(home_model, tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "_joined", lambda half: onnx.ModelProto())
    with pytest.raises(InputError, match=r"This FCOSHead cannot be exported to ONNX \("):
        apis.export(home_model("FCOS"), tmp_path)
    monkeypatch.setattr(Trial, "passes", lambda trial, model: False)
    with pytest.raises(InputError, match=r"This detr model .* other boxes"):
        apis.export(home_model("detr"), tmp_path)
    assert not list(tmp_path.iterdir())


def test_other_decoding_is_refused_by_name(home_model, tmp_path):
    model = save_changed(home_model("FCOS"), tmp_path, lambda spec: spec["test_cfg"]["nms"].update(class_agnostic=True))
    with pytest.raises(InputError, match=r"plain NMS .* FCOSHead"):
        apis.export(model)
    detector, classes = read_model(str(home_model("FCOS")))
    own = {"_bbox_post_process": lambda head, results, **settings: results}
    detector.bbox_head.__class__ = type("OwnHead", (type(detector.bbox_head),), own)
    with pytest.raises(InputError, match="OwnHead decodes boxes in its own way"):
        graph.onnx_model(detector, classes)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(exporting, "find_spec", lambda name: None if name == "onnxscript" else name)
    with pytest.raises(InputError, match=r"needs onnxscript: .*\[export\]"):
        apis.export(V1 / "model.pth")


def test_where_the_file_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "onnx_model", lambda detector, classes: b"graph")
    monkeypatch.setattr(exporting, "read_stored", lambda model: read_stored(str(V1 / "model.pth")))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "detr.v2").mkdir()
    model = shutil.copy(V1 / "model.pth", "model.pth")
    for name, path in {model: "model.onnx", "detr.v2/": "detr.v2.onnx", "hf://a/b-1.5@refs/pr/1": "b-1.5.onnx"}.items():
        assert apis.export(name)["onnx"] == path
        with pytest.raises(InputError, match="--overwrite"):
            apis.export(name)
        apis.export(name, overwrite=True)
    with pytest.raises(InputError, match="is the model"):
        apis.export(model, tmp_path / model, overwrite=True)
    with pytest.raises(InputError, match="Use onnx or native"):
        apis.export(model, format="tflite")


def test_a_convnext_student_gives_pytorchs_boxes(tmp_path):
    model = save_convnext_model(tmp_path)
    session = onnxruntime.InferenceSession(apis.export(model)["onnx"])
    for image in (drawn(64, 96), drawn(61, 35)):
        assert_same_boxes(session.run(None, {"image": image}), apis.Detector(model, precision="float32")(image))
