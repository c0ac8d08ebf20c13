import numpy as np
import onnx
import onnxruntime
import pytest
from exporting.models_and_boxes import V1, save_preset_model

from mmda import apis
from mmda.exporting.onnx import int8
from mmda.formats import Detections, load_image
from mmda.geometry import iou


def test_an_8_bit_file_is_smaller_keeps_the_contract_and_finds_the_models_boxes(mmda, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "AGREEMENT", 30)  # a random model's scores nearly tie, so its NMS is a matter of chance
    model = save_preset_model("small", tmp_path, "source")
    result = mmda("export", model, "--int8", "--images", scenes / "hazy", "--thresholds", "a=0.06")
    assert result["onnx"] == str(tmp_path / "model_int8.onnx") and result["int8"]["images"] == 4
    weights = onnx.load(result["onnx"]).graph.initializer
    sizes = {kind: sum(np.prod(own.dims) for own in weights if own.data_type == kind) for kind in (1, 3)}
    assert sizes[onnx.TensorProto.INT8] > 10 * sizes[onnx.TensorProto.FLOAT]
    image = load_image(scenes / "hazy_val/0001.png")
    boxes, _, labels = onnxruntime.InferenceSession(result["onnx"]).run(None, {"image": image})
    expected = apis.Detector(model, precision="float32")(image)
    same = (iou(expected.boxes[:10], boxes) > 0.5) & (expected.labels[:10, None] == labels)
    assert same.any(1).mean() >= 0.7 and apis.Detector(result["onnx"]).thresholds == {"a": 0.06}
    monkeypatch.setattr(int8, "AGREEMENT", 101)
    bad = tmp_path / "bad.onnx"
    assert "other boxes" in mmda("export", model, "--int8", "--images", scenes / "hazy", "--out", bad, status=1)
    assert not bad.exists()


def test_agreement_counts_sure_boxes_and_lets_faint_ones_go():
    boxes, labels = np.arange(3.0)[:, None] * 20 + [0, 0, 10, 10], np.zeros(3, int)
    expected = Detections(boxes, np.array([0.9, 0.8, 0.1]), labels)
    some = [Detections(boxes[kept], expected.scores[kept], labels[kept]) for kept in ([0, 1], [0, 2])]
    assert [int8._agreement([expected], [own], "a") for own in some] == pytest.approx([100, 5100 / 101])


def test_int8_without_what_it_needs_is_refused(mmda, scenes, tmp_path):
    images = "--images", scenes / "hazy"
    for options in (["--int8"], images, ["--int8", *images, "--format", "native"]):
        assert "go together" in mmda("export", V1 / "model.pth", *options, "--out", tmp_path, status=1)
    committee = V1.parent / "v4/committee/model.pth"
    assert "student.pth" in mmda("export", committee, "--int8", *images, "--out", tmp_path, status=1)
