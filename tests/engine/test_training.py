import json
import shutil

import numpy as np
import pytest
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from support import assert_same_weights, weights
from tiny_run import tiny_config

from mmda.datasets.domains import read_scored
from mmda.errors import InputError, TrainingError
from mmda.formats import read_labels
from mmda.pipeline.driver import train
from mmda.runs.stored_detector import read_model


@HOOKS.register_module()
class PoisonHook(Hook):
    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if batch_idx == 2:
            runner.model.neck.lateral_convs[0].conv.weight.data.fill_(torch.nan)


@pytest.fixture(scope="module")
def finished(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(tiny_config(scenes=scenes, work_dir=folder))
    return folder


def test_a_run_writes_a_plain_model_and_its_results(finished):
    model = torch.load(finished / "model.pth", weights_only=True)
    assert model["classes"] == ["disc", "square", "triangle"] and model["format_version"] == 4
    assert {key.split(".")[0] for key in model["state_dict"]} == {"backbone", "neck", "rpn_head", "roi_head"}
    results = json.loads((finished / "results.json").read_text())
    assert (results["format_version"], results["seed"], results["steps"]) == (1, 0, 3)
    assert results["data"]["train"]["target"]["boxes"] is None
    for domain in ("source", "target"):
        assert results["scores"][domain].keys() >= {"AP", "AP50", "AP75", "per_class"}


@pytest.mark.parametrize("method", ["se-center", "aldi", "fused"])
def test_real_random_and_absent_target_labels_give_the_same_weights(method, scenes, tmp_path):
    real, rng = json.loads((scenes / "hazy.json").read_text()), np.random.default_rng(0)
    moved = [box | {"bbox": rng.uniform(1, 30, 4).tolist(), "image_id": 2} for box in real["annotations"]]
    train(tiny_config(method, scenes, tmp_path / "absent", data__target__val=None))
    for name, coco in {"real": real, "random": real | {"annotations": moved}}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(coco))
        labels = str(tmp_path / f"{name}.json")
        train(
            tiny_config(method, scenes, tmp_path / name, data__target__train__labels=labels, train_cfg__val_interval=1)
        )
        assert_same_weights(tmp_path / name / "model.pth", tmp_path / "absent/model.pth")


def test_another_seed_gives_other_weights(finished, scenes, tmp_path):
    train(tiny_config(scenes=scenes, work_dir=tmp_path, randomness__seed=1))
    key = "rpn_head.rpn_conv.weight"
    assert not torch.equal(weights(tmp_path / "model.pth")[key], weights(finished / "model.pth")[key])


def test_the_schedule_scales_with_the_run(scenes, tmp_path):
    schedule = {"type": "RunFractionLR", "warmup": 0.2, "warmup_start": 0.5, "milestones": [0.7]}
    cfg = tiny_config("source", scenes, tmp_path, train_cfg__max_iters=10, default_hooks__logger__interval=1)
    cfg.param_scheduler, cfg.optim_wrapper.paramwise_cfg, cfg.optim_wrapper.accumulative_counts = (
        schedule,
        {},
        2,
    )
    rates = [row["lr"] / cfg.optim_wrapper.optimizer.lr for row in train(cfg)["history"]]
    assert rates == pytest.approx([0.5, 0.75, 1, 1, 1, 1, 1, 0.1, 0.1, 0.1])


def test_divergence_stops_the_run_and_keeps_the_good_checkpoint(scenes, tmp_path):
    saves = {"default_hooks__checkpoint__interval": 1, "default_hooks__checkpoint__max_keep_ckpts": 1}
    with pytest.raises(TrainingError, match=r"Non-finite loss_.* by step 3"):
        train(tiny_config(scenes=scenes, work_dir=tmp_path, custom_hooks=[{"type": "PoisonHook"}], **saves))
    assert [path.name for path in tmp_path.glob("*.pth")] == ["iter_2.pth"]
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "iter_2.pth").values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data__target__train__images": "nowhere"}, "nowhere"),
        ({"data__target__train__images": "empty"}, "empty.*no images"),
        ({"data__target__train__images": "broken"}, "bad.jpg"),
        ({"data__classes": ["disc", "sqare"]}, "sqare"),
        ({"data__target__train__images": "hazy_val"}, r"0001.png.*same photo"),
        ({"data__target__train__lables": "x"}, "lables"),
        ({"train_dataloader__sampler__source": 0}, "sampler.source is 0"),
        ({"train_dataloader__sampler__target": 0}, "needs target images"),
        ({"param_scheduler__by_epoch": True}, "no epochs"),
        ({"train_cfg__max_iters": 0}, "number of steps"),
        ({"train_cfg__max_iter": 2}, "max_iter"),
        ({"model__backbone__dept": 3}, "dept"),
        ({"train_dataloader__batch_size": 8}, "sampler.source"),
        ({"load_from": "absent.pth"}, "absent.pth"),
    ],
)
def test_bad_input_is_named(options, message, scenes, tmp_path):
    root = shutil.copytree(scenes, tmp_path / "data")
    (root / "empty").mkdir()
    (root / "broken").mkdir()
    (root / "broken/bad.jpg").write_text("not an image")
    with pytest.raises(InputError, match=message):
        train(tiny_config(scenes=root, work_dir=tmp_path / "run", **options))


def test_a_truncated_image_is_named_from_inside_a_worker(scenes, tmp_path):
    root = shutil.copytree(scenes, tmp_path / "data")
    path = root / "hazy/0002.png"
    path.write_bytes(path.read_bytes()[:-500])
    cfg = tiny_config(scenes=root, work_dir=tmp_path / "run", train_cfg__max_iters=4, train_dataloader__num_workers=1)
    with pytest.raises(InputError, match=r"^\S*0002.png"):
        train(cfg)


def test_a_declared_overlap_is_recorded(scenes, tmp_path):
    options = {"data__target__train__images": "hazy_val", "data__allow_overlap": True}
    assert len(train(tiny_config(scenes=scenes, work_dir=tmp_path, **options))["data"]["overlap"]) == 3


def test_a_scored_file_is_matched_to_the_classes_by_name(scenes, tmp_path):
    coco = json.loads((scenes / "hazy_val.json").read_text())
    for item in coco["categories"]:
        item["id"] = 3 - item["id"]
    for item in coco["annotations"]:
        item["category_id"] = 3 - item["category_id"]
    (tmp_path / "other.json").write_text(json.dumps(coco | {"categories": coco["categories"][::-1]}))
    data = tiny_config(scenes=scenes, data__target__val__labels=str(tmp_path / "other.json")).data
    found = read_scored(data, ["disc", "square", "triangle"])["target"]
    expected = read_labels(scenes / "hazy_val.json", scenes / "hazy_val")
    assert [r.labels.tolist() for r in found.images] == [r.labels.tolist() for r in expected.images]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["model"]["neck"].update(type="os.getcwd"), "not a registered model part"),
        (lambda c: c["model"]["neck"].update(type="LAD"), "not a registered model part"),
        (lambda c: c["model"]["neck"].update(padding_mode="os.getcwd"), "registered names only"),
        (lambda c: c.update(format_version=99), "format version 99"),
        (lambda c: c["state_dict"].popitem(), "is missing"),
    ],
)
def test_a_model_file_is_rebuilt_from_registered_names_only(change, message, finished, tmp_path):
    content = torch.load(finished / "model.pth", weights_only=True)
    change(content)
    torch.save(content, tmp_path / "changed.pth")
    with pytest.raises(InputError, match=message):
        read_model(str(tmp_path / "changed.pth"))
