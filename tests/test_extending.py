"""The examples of docs/extending.md, as they stand there."""

import json
import re

import pytest
import torch
from support import REPO, weights
from tiny_run import NARROW, scene_data

from mmda import apis


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", (REPO / "docs/extending.md").read_text(), re.S):
        (folder / name).write_text(code)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture
def train(examples, scenes, tmp_path):
    def call(name, folder="run", **options):
        settings = {"data": scene_data(scenes), "work_dir": str(tmp_path / folder), "train_cfg.max_iters": 2}
        return apis.train(examples / f"{name}_config.py", settings | options)

    return call


def test_a_term_named_coral_loss_is_optimised(train, tmp_path):
    logged = train("coral", **NARROW, **{"model.objectives.coral.weight": 1e3})["history"][-1]
    assert logged["loss"] == pytest.approx(sum(v for name, v in logged.items() if "loss" in name and name != "loss"))
    train("coral", "without", **NARROW, **{"model.objectives.coral.weight": 0})
    first, second = (weights(tmp_path / name / "model.pth") for name in ("run", "without"))
    key = "neck.fpn_convs.0.conv.weight"
    assert logged["coral_loss"] > 0 and not torch.equal(first[key], second[key])


def test_a_labeller_replaces_the_foundation_model(train, tmp_path):
    assert train("spots", **NARROW)["history"][-1]["pseudo_labels"] > 0
    labelled = json.loads((tmp_path / "run/target_labels.json").read_text())
    names = {each["id"]: each["name"] for each in labelled["categories"]}
    assert {names[box["category_id"]] for box in labelled["annotations"]} == {"disc"}
    assert not (tmp_path / "run/labeller").exists()


def test_a_detector_trains_is_aligned_and_predicts(train, scenes, tmp_path):
    history = train("squares", **{"train_cfg.max_iters": 20, "default_hooks.logger.interval": 5})["history"]
    assert history[-1]["loss_cls"] < 0.5 * history[0]["loss_cls"] and history[-1]["loss_image"] > 0
    assert len(apis.Detector(tmp_path / "run/model.pth", min_score=0)(scenes / "clear/0001.png").scores) == 5


def test_a_finished_detector_labels_by_class_name(train, home_model, tmp_path):
    labeller = {"_delete_": True, "type": "DetectorLabeller", "model": str(home_model("detr"))}
    labeller["aliases"] = dict.fromkeys(("triangle", "dog", "ring", "disc"), "square")
    train("spots", **NARROW, **{"phases.label.labeller": labeller})
    labelled = json.loads((tmp_path / "run/target_labels.json").read_text())
    names = {each["id"]: each["name"] for each in labelled["categories"]}
    assert {names[box["category_id"]] for box in labelled["annotations"]} == {"square"}
