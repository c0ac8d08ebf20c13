"""Every detector family through whole runs."""

import json
import shutil

import pytest
import torch
from families import FAMILIES, family_config, stock_settings
from support import REPO, adapt_arguments, run, weights
from tiny_run import write_config

from mmda import apis
from mmda.errors import InputError
from mmda.pipeline import driver
from mmda.pipeline.driver import train
from mmda.settings.text import config_text

OTHERS = FAMILIES[1:]  # Faster R-CNN has the other files
LIVE = {"model__freeze_norms": False, "model__frozen": [], "data__source__val": None, "data__target__val": None}


@pytest.mark.parametrize("family", OTHERS)
def test_adapt_predict_score_and_report(family, mmda, home_model, scenes, tmp_path):
    val = ["--target-val", scenes / "hazy_val.json", "--target-val-images", scenes / "hazy_val"]
    start = ["--init", home_model(family), "--alias", "ring=square", "--alias", "dog=square", "--iters", 1]
    labeller = ["--pseudo-labels", scenes / "hazy.json"]
    if family in ("FCOS", "detr"):  # one of each wrapper is enough for the labeller's training
        labeller = ["--foundation-weights", scenes / "dinov2.safetensors"]
    results = mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path, narrow=False), *val, *start, *labeller)
    assert "untrained" not in mmda.said and "source_only_scores" in results
    assert any(name.startswith("loss_target") for name in results["history"][-1])
    mmda("predict", tmp_path / "model.pth", scenes / "hazy_val", "--out", tmp_path)
    scored = mmda("score", scenes / "hazy_val.json", tmp_path / "predictions.json")
    assert scored["AP50"] == pytest.approx(results["scores"]["target"]["AP50"], abs=0.01)
    page = (tmp_path / "report.html").read_text()
    mmda("report", tmp_path)
    assert "before adaptation" in page and (tmp_path / "report.html").read_text() == page


@pytest.mark.parametrize("family", OTHERS)
def test_a_resumed_run_is_identical(family, home_model, scenes, tmp_path):
    def trained(name, **options):
        often = {"default_hooks__checkpoint__interval": 1, "model__self_training__threshold": 0.0}
        train(family_config(home_model(family), "aldi", scenes, tmp_path / name, **LIVE, **often, **options))
        return (tmp_path / name / "model.pth").read_bytes()

    whole = trained("whole")
    shutil.copytree(tmp_path / "whole", tmp_path / "cut", ignore=shutil.ignore_patterns("model.*", "res*", "iter_3*"))
    assert trained("cut", resume=True) == whole


TWO_RANKS = """
import sys

from mmda.cli.main import main

import mmda.compat
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook

@HOOKS.register_module()
class KeepStateHook(Hook):
    def after_train(self, runner):
        torch.save(runner.adapter.state_dict(), f"{runner.work_dir}/rank{runner.rank}.pth")

sys.exit(any([main(["train", config, "--launcher", "pytorch"]) for config in sys.argv[1:]]))
"""


def test_two_ranks_with_live_batch_norm_stay_alike(home_model, scenes, tmp_path):
    """All families in one launch, as starting the processes takes longest."""
    configs = []
    for family in FAMILIES:
        options = {"custom_hooks": [{"type": "KeepStateHook"}], "train_cfg__max_iters": 2, **LIVE}
        cfg = family_config(home_model(family), "aldi", scenes, tmp_path / family, **options)
        cfg.model.alignment = family_config(home_model(family), "center").model.alignment
        if family == "FasterRCNN":
            cfg.model.backbone.norm_eval = False
        configs.append(write_config(cfg, tmp_path / f"{family}.py"))
    (tmp_path / "ranks.py").write_text(TWO_RANKS)
    run("-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", tmp_path / "ranks.py", *configs)
    for family in FAMILIES:
        first, second = (torch.load(tmp_path / family / f"rank{rank}.pth", weights_only=True) for rank in range(2))
        torch.testing.assert_close(first, second, rtol=0, atol=0, msg=family)
        counts = [value for key, value in first.items() if key.endswith("num_batches_tracked")]
        assert family == "detr" or max(counts) > 1, family  # the library freezes DETR's


def test_tools_train_takes_a_checkpoint_whose_config_is_a_file(home_model, scenes, tmp_path):
    content = torch.load(home_model("RetinaNet"), weights_only=True)
    del content["meta"]["cfg"]
    torch.save(content, tmp_path / "bare.pth")
    (tmp_path / "stock.py").write_text(config_text(stock_settings("RetinaNet")))
    data = family_config(home_model("RetinaNet"), "da", scenes).data.to_dict()
    (tmp_path / "own.py").write_text(
        f"_base_ = 'mmda::_base_/presets/one-stage/da.py'\ninit, init_config = 'bare.pth', 'stock.py'\ndata = {data}\n"
    )
    run(REPO / "tools/train.py", "own.py", "--cfg-options", "train_cfg.max_iters=1", cwd=tmp_path)
    assert weights(tmp_path / "work_dirs/own/model.pth").keys() == content["state_dict"].keys()
    assert json.loads((tmp_path / "work_dirs/own/results.json").read_text())["history"][0]["loss_image"] > 0


@pytest.mark.parametrize("family", ["RetinaNet", "detr"])
def test_tools_test_merges_a_checkpoints_classes_as_score_does(family, home_model, scenes, tmp_path):
    aliases = dict.fromkeys(("dog", "ring", "triangle", "square"), "thing") | {"disc": "thing"}
    cfg = family_config(home_model(family), "source", scenes, data__aliases=aliases, data__source__val=None)
    config = write_config(cfg, tmp_path / "own.py")
    found = apis.evaluate(config, home_model(family), {"work_dir": str(tmp_path)})["scores"]["target"]
    apis.predict(home_model(family), scenes / "hazy_val", tmp_path, precision="float32")
    expected = apis.score(scenes / "hazy_val.json", tmp_path / "predictions.json", aliases=aliases)
    assert found["per_class"] == {"thing": pytest.approx(expected["per_class"]["thing"], abs=0.01)}


def test_a_config_can_replace_a_part_that_init_brings(home_model, tmp_path):
    (tmp_path / "own.py").write_text(
        f"_base_ = 'mmda::_base_/presets/one-stage/source.py'\ninit = {str(home_model('RetinaNet'))!r}\n"
        "model = dict(bbox_head=dict(reg_decoded_bbox=True, loss_bbox=dict(_delete_=True, type='GIoULoss')))"
    )
    head = apis.load_config(tmp_path / "own.py").model.bbox_head
    assert (head.type, head.loss_bbox) == ("RetinaHead", {"type": "GIoULoss"})
    with pytest.raises(InputError, match="both init and load_from"):
        apis.load_config(tmp_path / "own.py", {"load_from": "other.pth"})
    with pytest.raises(InputError, match="Use load_from"):
        apis.load_config("mmda::_base_/presets/small/source.py", {"init": home_model("FasterRCNN")})


def test_a_preset_gives_another_family_its_size_and_lengths(home_model, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "train", lambda cfg: cfg)
    cfg = apis.adapt(scenes / "clear.json", scenes / "hazy", tmp_path, init=home_model("detr"), preset="fpn")
    assert (cfg.train_cfg.max_iters, cfg.labeller.length, cfg.default_hooks.checkpoint.interval) == (70000, 0.2, 1000)
    assert cfg.model.detector == "TransformersDetector" and cfg.model.data_preprocessor.resize.short_side == 600
