"""From a user's files to a deployed detector."""

import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.logging import HistoryBuffer
from PIL import Image
from stock_detector import stock_config
from support import REPO, adapt_arguments, assert_same_weights, build_model, run, weights
from tiny_run import NARROW, tiny_config

from mmda import apis
from mmda.errors import InputError
from mmda.presets import preset_config
from mmda.runs.stored_detector import read_model

ODD = "a'\"{{ fileDirname }}{{$HOME:x}}<b>"


@pytest.fixture(scope="module")
def awkward(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("target")
    image = Image.open(scenes / "hazy/0001.png")
    (folder / "deep/er").mkdir(parents=True)
    image.rotate(90, expand=True).save(folder / "deep/er/portrait.JPG")
    image.convert("L").save(folder / "grey.png")
    image.convert("RGBA").resize((33, 7)).save(folder / "alpha.png")
    Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257).save(folder / "deep/sixteen.png")
    return folder


def test_adapt_predict_score_and_rerun(mmda, scenes, awkward, tmp_path):
    val = ["--target-val", scenes / "hazy_val.json", "--target-val-images", scenes / "hazy_val"]
    alias, out = ["--alias", f"disc={ODD}"], tmp_path / "run"
    arguments = [
        *adapt_arguments(scenes, awkward, out),
        *val,
        *alias,
        "--foundation-weights",
        scenes / "dinov2.safetensors",
    ]
    results = mmda(*arguments)
    assert results["data"]["classes"] == [ODD, "square", "triangle"]
    assert results["data"]["train"]["target"]["images"] == 4
    assert len(json.loads((out / "target_labels.json").read_text())["images"]) == 4
    assert weights(out / "model.pth").keys() == weights(out / "source_only/model.pth").keys()
    assert "already holds a run" in mmda(*arguments, status=1)

    mmda("train", out / "config.py", "--work-dir", tmp_path / "again")
    assert_same_weights(out / "model.pth", tmp_path / "again/model.pth")
    assert mmda("test", out / "config.py", out / "model.pth", "--work-dir", out)["scores"] == results["scores"]
    assert "verdict" in json.loads((out / "results.json").read_text())

    predict = ["predict", out / "model.pth", scenes / "hazy_val", "--out", tmp_path / "found", "--precision", "float32"]
    assert mmda(*predict, "--draw")["images"] == len(list((tmp_path / "found/drawn").iterdir())) == 3
    assert "already exists" in mmda(*predict, status=1)
    scored = mmda("score", scenes / "hazy_val.json", tmp_path / "found/predictions.json", *alias)
    assert scored["AP50"] == pytest.approx(results["scores"]["target"]["AP50"])


def test_corrected_pseudo_labels_replace_the_labeller(mmda, scenes, tmp_path):
    options = ["--pseudo-labels", scenes / "hazy.json", "--cfg-options", "train_dataloader.dataset.pipeline=[]"]
    results = mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path), *options)
    assert results["history"][-1]["pseudo_labels"] >= 2 and not (tmp_path / "labeller").exists()


def test_a_missing_foundation_model_is_named_before_any_training(mmda, scenes, tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **kwargs: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    message = mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path), status=1)
    assert all(
        part in message for part in ("model.safetensors", "dinov2-small", "--foundation-weights", "--method aldi")
    )
    assert not list(tmp_path.rglob("*.pth"))


def test_a_truncated_image_is_refused_before_training(mmda, scenes, tmp_path):
    target = shutil.copytree(scenes / "hazy", tmp_path / "target")
    (target / "cut.png").write_bytes((target / "0001.png").read_bytes()[:-500])
    assert "cut.png" in mmda(*adapt_arguments(scenes, target, tmp_path / "run"), "--iters", 1, status=1)


def test_several_processes_print_only_json(scenes, tmp_path):
    done = run(
        "-m", "mmda", *adapt_arguments(scenes, scenes / "hazy", tmp_path), "--method", "aldi", "--gpus", 2, "--json"
    )
    assert json.loads(done.stdout)["hardware"]["ranks"] == 2


def test_starting_from_a_stock_checkpoint_keeps_its_architecture_and_classes_by_name(scenes, tmp_path):
    cfg = tiny_config("source", model__backbone__depth=34)
    state = build_model(cfg).detector_state()
    model = stock_config(cfg.model)
    model.data_preprocessor.update(bgr_to_rgb=False, std=[50.0, 50.0, 50.0])
    meta = {"cfg": Config({"model": model}).pretty_text, "dataset_meta": {"classes": ("triangle", "dog", "disc")}}
    torch.save({"state_dict": state, "meta": meta, "message_hub": HistoryBuffer([1.0], [1])}, tmp_path / "stock.pth")
    source = {"labels": scenes / "clear.json", "images": scenes / "clear"}
    frozen = {"optim_wrapper.optimizer.lr": 0.0}
    apis.adapt(
        source, scenes / "hazy", tmp_path / "run", method="da", iters=1, init=tmp_path / "stock.pth", options=frozen
    )

    ours = torch.load(tmp_path / "run/model.pth", weights_only=True)
    assert ours["model"]["data_preprocessor"]["bgr"] and ours["model"]["data_preprocessor"]["std"] == [50, 50, 50]
    classifier, regressor = (f"roi_head.bbox_head.{name}.weight" for name in ("fc_cls", "fc_reg"))
    assert torch.equal(ours["state_dict"][classifier][[0, 2, 3]], state[classifier][[2, 0, 3]])
    assert not torch.equal(ours["state_dict"][classifier][1], state[classifier][1])
    assert torch.equal(ours["state_dict"][regressor][:4], state[regressor][8:])
    MODELS.build(model).load_state_dict(ours["state_dict"])
    with pytest.raises(InputError, match="has no place"):
        apis.evaluate(
            preset_config("small", "source"),
            tmp_path / "stock.pth",
            NARROW | {"data": tiny_config(scenes=scenes, data__classes=["disc"]).data},
        )


def test_a_baseline_with_other_layers_is_only_compared_with(mmda, scenes, tmp_path):
    arguments = [*adapt_arguments(scenes, scenes / "hazy", tmp_path), "--pseudo-labels", scenes / "hazy.json"]
    results = mmda(*arguments, "--baseline", REPO / "tests/stored/v1/model.pth")
    assert "only compared with" in mmda.said and "before" in results["verdict"]


@pytest.mark.parametrize("name, kind", [("convnext_femto", "TimmConvNeXt"), ("resnet18", "SEAdaptorResNet")])
def test_the_weights_choose_the_students_backbone_which_gives_timms_features(name, kind, mmda, scenes, tmp_path):
    torch.manual_seed(0)
    theirs, path = timm.create_model(name).eval(), tmp_path / "weights.safetensors"
    safetensors.torch.save_file(theirs.state_dict(), path)
    sets = ["--source", scenes / "clear.json", "--source-images", scenes / "clear", "--target", scenes / "hazy"]
    given = ["--pseudo-labels", scenes / "hazy.json", "--labeller", "none", "--backbone-weights", path]
    still = ["--iters", 2, "--cfg-options", "optim_wrapper.optimizer.lr=0"]
    mmda("adapt", *sets, *given, "--out", tmp_path / "run", *still)
    ours, pixels = read_model(str(tmp_path / "run/model.pth"))[0].eval().backbone, torch.randn(1, 3, 64, 64)
    expected = theirs.forward_features(pixels)
    if name == "convnext_femto":
        expected = torch.layer_norm(expected.permute(0, 2, 3, 1), [384], eps=1e-6).permute(0, 3, 1, 2)
    assert type(ours).__name__ == kind
    torch.testing.assert_close(ours(pixels)[-1], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "given, kind",
    [
        ({}, "TimmConvNeXt"),
        ({"preset": "small", "options": {"model.backbone.frozen_stages": 0}}, "TimmConvNeXt"),
        ({"options": {"model.backbone.norm_eval": False}}, "SEAdaptorResNet"),
        ({"options": {"load_from": "old/student.pth"}}, "SEAdaptorResNet"),
        ({"method": "se-center"}, "SEAdaptorResNet"),
        ({"preset": "fpn"}, "SEAdaptorResNet"),
    ],
)
def test_settings_for_a_resnet_keep_it(given, kind, monkeypatch):
    monkeypatch.setattr("mmda.pipeline.driver.train", lambda cfg: cfg)
    backbone = apis.adapt("source", "target", "out", **given).model.backbone
    assert backbone.type == kind and "_delete_" not in backbone and ("depth" in backbone) == ("ResNet" in kind)


def test_the_convnext_student_trains_and_predicts_in_bfloat16(scenes, tmp_path):
    options = {"model.backbone.init_cfg": None, "precision": "bfloat16", "model.train_cfg.rcnn.sampler.num": 4}
    given = {"source_images": scenes / "clear", "pseudo_labels": scenes / "hazy.json", "labellers": ["none"]}
    results = apis.adapt(scenes / "clear.json", scenes / "hazy", tmp_path, iters=2, options=options, **given)
    assert results["hardware"]["precision"] == "bfloat16" and 0 < results["history"][-1]["loss"] < 100
    rounded, exact = (
        apis.Detector(tmp_path / "model.pth", precision=own, min_score=0)(scenes / "hazy/0001.png").scores[0]
        for own in ("bfloat16", "float32")
    )
    assert rounded == pytest.approx(exact, abs=0.05)
