"""The scripts in tools/, run from another directory."""

import json

import pytest
import torch
from cityscapes_tree import write_cityscapes
from support import REPO, run
from tiny_run import tiny_config, write_config

PAPER = REPO / "configs/da_faster_rcnn/se_center_cityscapes2foggy.py"
QUICK = [
    "train_cfg.max_iters=2",
    "model.backbone.init_cfg=None",
    "model.data_preprocessor.resize.long_side=128",
    "model.train_cfg.rcnn.sampler.num=4",
    "model.test_cfg.rpn.max_per_img=4",
]
SPY = """
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook

@HOOKS.register_module()
class SpyHook(Hook):
    def after_train(self, runner):
        torch.save(runner.adapter.state_dict(), f"rank{runner.rank}.pth")
"""


def test_the_papers_config_trains_and_scores_on_two_ranks(tmp_path):
    write_cityscapes(tmp_path / "data/cityscapes", count=3)
    run(REPO / "tools/dist_train.sh", PAPER, 2, "--cfg-options", *QUICK, cwd=tmp_path)
    folder = tmp_path / "work_dirs" / PAPER.stem
    results = json.loads((folder / "results.json").read_text())
    assert results["hardware"]["ranks"] == 2 and results["scores"]["target"]["per_class"]["car"]["boxes"] == 3
    done = run(REPO / "tools/dist_test.sh", PAPER, folder / "model.pth", 2, "--cfg-options", *QUICK, cwd=tmp_path)
    assert "leaked" not in done.stderr and "start method" not in done.stderr
    assert json.loads((folder / "test/results.json").read_text())["scores"] == results["scores"]


def test_missing_cityscapes_names_the_archives(tmp_path):
    done = run(REPO / "tools/train.py", PAPER, cwd=tmp_path, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "gtFine_trainvaltest.zip" in done.stderr and "data/cityscapes" in done.stderr


@pytest.mark.parametrize("method", ["se-center", "fused"])
def test_two_ranks_agree_when_one_has_no_boxes(method, scenes, tmp_path):
    coco = json.loads((scenes / "clear.json").read_text())
    coco |= {
        "images": coco["images"][:2],
        "annotations": [a for a in coco["annotations"] if a["image_id"] == 1],
    }
    (tmp_path / "two.json").write_text(json.dumps(coco))
    (tmp_path / "spy.py").write_text(SPY)
    cfg = tiny_config(method, scenes, "run", data__source__train__labels=str(tmp_path / "two.json"))
    cfg.custom_imports.imports += ["spy"]
    cfg.custom_hooks, cfg.optim_wrapper.accumulative_counts = [{"type": "SpyHook"}], 2
    config = write_config(cfg, tmp_path / "two.py")
    run(REPO / "tools/dist_train.sh", config, 2, "--amp", cwd=tmp_path, PYTHONPATH=str(tmp_path))
    first, second = (torch.load(tmp_path / f"rank{rank}.pth", weights_only=True) for rank in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert all(value.any(1).all() for key, value in first.items() if key.endswith("centers"))


UNCLOSED = """
from mmdet.registry import HOOKS, VISBACKENDS
from mmengine.hooks import Hook
from mmengine.visualization import LocalVisBackend


@HOOKS.register_module()
class OpenFileHook(Hook):
    def before_train(self, runner):
        self.file = open("steps.txt", "w")

    def after_train_iter(self, runner, batch_idx, **_):
        self.file.write(str(batch_idx))


@VISBACKENDS.register_module()
class BufferingBackend(LocalVisBackend):
    def close(self):
        open("closed", "w").close()
"""


def test_what_a_users_hook_or_back_end_buffers_is_written(scenes, tmp_path):
    (tmp_path / "unclosed.py").write_text(UNCLOSED)
    cfg = tiny_config("source", scenes, "run", custom_hooks=[{"type": "OpenFileHook"}])
    cfg.custom_imports.imports += ["unclosed"]
    cfg.visualizer.vis_backends = [{"type": "BufferingBackend"}]
    run(REPO / "tools/train.py", write_config(cfg, tmp_path / "own.py"), cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert (tmp_path / "steps.txt").read_text() == "012" and (tmp_path / "closed").exists()
