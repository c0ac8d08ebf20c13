import math

import pytest
from tiny_run import UNTRAINED, scene_data

from mmda.apis.training import load_config
from mmda.datasets.domains import read_domains
from mmda.pipeline.driver import run_early_phases
from mmda.presets import CONFIG_DIR

CONFIGS = sorted(path for path in CONFIG_DIR.glob("*/*.py") if path.parent.name != "_base_")


def is_oracle(cfg):
    return bool(cfg.data.target.train.get("oracle"))


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_every_config_takes_a_step(path, scenes, home_model, tmp_path):
    small = {
        "train_cfg.max_iters": 1,
        "model.data_preprocessor.resize.long_side": 96,
        "model.train_cfg.rcnn.sampler.num": 4,
    }
    others = {"one_stage": UNTRAINED, "transformers": {}}
    small = others[path.parent.name] | {"train_cfg.max_iters": 1} if path.parent.name in others else UNTRAINED | small
    if path.parent.name == "transformers":
        small["init"] = home_model("detr")
    cfg = load_config(path, small | {"work_dir": str(tmp_path)})
    oracle = is_oracle(cfg)
    assert oracle == ("oracle" in path.stem)
    cfg.data = scene_data(scenes)
    if cfg.get("labeller"):
        cfg.labeller.foundation.weights, cfg.labeller.others = str(scenes / "dinov2.safetensors"), []
    if oracle:
        cfg.data.target.train.update(labels="hazy.json", oracle=True)
    sets = read_domains(cfg.data, with_target=bool(cfg.train_dataloader.sampler.target))
    runner = run_early_phases(cfg, sets).runner(None)
    losses = runner.train_loop.step(iter(runner.train_loop.dataloader))
    assert math.isfinite(losses["loss"].item())
    assert ("loss_image_center" in losses) == ("center" in path.stem or "paper_text" in path.stem)
    assert ("pseudo_labels" in losses) == path.stem.startswith(("aldi", "labeller", "fused", "detr"))
    assert any(".adaptor." in key for key in runner.adapter.state_dict()) == path.stem.startswith(("se_", "paper"))
