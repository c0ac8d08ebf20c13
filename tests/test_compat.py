import pkgutil
import shutil
import sys

from mmda.compat import distributed, mmcv_ops, module_loaders, opencv
from mmda.compat.safe_loading import load_tensors_and_data

import pytest
import torch
from mmengine.config import Config
from mmengine.logging import HistoryBuffer
from support import run

from mmda.errors import TrainingError


def test_mmcv_ops_run_or_name_themselves():
    import mmcv.ops

    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
    assert mmcv.ops.nms(boxes, torch.tensor([0.5, 0.9, 0.1]), 0.5)[1].tolist() == [1, 2]
    if isinstance(sys.modules["mmcv._ext"], mmcv_ops._Extension):
        with pytest.raises(NotImplementedError, match=r"softnms.*full mmcv"):
            mmcv.ops.soft_nms(boxes, torch.ones(3))


def test_the_focal_loss_op_that_a_gpu_calls_equals_the_cpus_loss():
    from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss, sigmoid_focal_loss

    logits, labels = torch.randn(9, 3, requires_grad=True), torch.arange(9) % 4
    found = sigmoid_focal_loss(logits, labels, avg_factor=2)
    expected = py_sigmoid_focal_loss(logits, torch.nn.functional.one_hot(labels)[:, :3], avg_factor=2)
    torch.testing.assert_close(*[(loss, torch.autograd.grad(loss, logits)) for loss in (found, expected)])


def test_mmengine_finds_modules_on_a_python_without_find_loader(monkeypatch):
    monkeypatch.delattr(pkgutil, "find_loader", raising=False)
    module_loaders.provide_find_loader()
    assert pkgutil.find_loader("json") is not None and pkgutil.find_loader("no_such_module") is None


@pytest.mark.parametrize(
    ("cause", "opening"),
    [("Connection closed by peer", "Another rank has stopped"), ("NCCL error: out of memory", "The ranks could not")],
)
def test_a_distributed_error_keeps_its_cause(cause, opening, monkeypatch):
    monkeypatch.setattr(distributed, "is_distributed", lambda: True)
    with pytest.raises(TrainingError, match=f"^{opening}.*{cause}"), distributed.process_group("none"):
        raise torch.distributed.DistError(cause)


def test_a_compiled_mmcv_is_left_alone():
    present = sys.modules["mmcv._ext"]
    mmcv_ops.provide_mmcv_ops()
    assert sys.modules["mmcv._ext"] is present


def test_a_broken_opencv_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match="opencv-python-headless"):
        opencv.require_opencv()


def test_configs_inherit_from_ours_and_from_mmdet(tmp_path):
    bases = [
        "mmda::da_faster_rcnn/se_center_cityscapes2foggy.py",
        "mmdet::_base_/models/retinanet_r50_fpn.py",
    ]
    for base, kind in zip(bases, ["DomainAdaptiveFasterRCNN", "RetinaNet"], strict=True):
        (tmp_path / "mine.py").write_text(f"_base_ = {base!r}\nmodel = dict(backbone=dict(depth=101))\n")
        model = Config.fromfile(tmp_path / "mine.py").model
        assert (model.type, model.backbone.depth) == (kind, 101)


def test_pickled_objects_are_replaced_and_never_run(tmp_path):
    class CopiesFile:
        def __reduce__(self):
            return shutil.copy, (__file__, str(tmp_path / "ran"))

    torch.save({"log": HistoryBuffer([1.0], [1]), "other": CopiesFile(), "w": torch.ones(2)}, tmp_path / "a.pth")
    assert load_tensors_and_data(str(tmp_path / "a.pth"))["w"].tolist() == [1, 1]
    assert not (tmp_path / "ran").exists()


def test_importing_mmda_is_light():
    assert run("-c", "import sys, mmda, mmda.apis, mmda.cli.main; print('torch' in sys.modules)").stdout == "False\n"
