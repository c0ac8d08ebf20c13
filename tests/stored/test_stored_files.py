"""Files as each format version wrote them. They must open in every later release: never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from support import weights
from tiny_run import random_dinov2

from mmda import apis
from mmda.datasets.domains import read_domains
from mmda.errors import InputError
from mmda.runs.identity import fingerprint

V1 = Path(__file__).parent / "v1"


@pytest.mark.parametrize("name", ["v1", "v2/one_stage", "v2/transformers", "v3/committee", "v4/committee"])
def test_a_model_gives_its_stored_boxes(name, tmp_path):
    own = V1.parent / name
    apis.predict(own / "model.pth", V1 / "image.png", tmp_path, precision="float32")
    found, stored = (json.loads((folder / "predictions.json").read_text()) for folder in (tmp_path, own))
    assert found["categories"] == stored["categories"] and len(found["annotations"]) >= 3
    for box, expected in zip(found["annotations"], stored["annotations"], strict=True):
        assert box["score"] == pytest.approx(expected["score"], abs=1e-5)
        assert box["bbox"] == pytest.approx(expected["bbox"], abs=0.02)


def test_a_checkpoint_resumes(scenes, tmp_path):
    config, options = shutil.copy(V1 / "config.txt", tmp_path / "stored.py"), {"data.root": str(scenes)}
    checkpoint = torch.load(V1 / "iter_1.pth", weights_only=True)
    # The drawn images' file sizes depend on the PNG library.
    sets = read_domains(apis.load_config(config, options).data, with_target=True)
    checkpoint["training"]["identity"]["data"] = {stream: fingerprint(own) for stream, own in sets.train.items()}
    torch.save(checkpoint, tmp_path / "iter_1.pth")
    apis.train(config, options | {"work_dir": str(tmp_path), "resume": True})
    found, stored = (torch.load(folder / "model.pth", weights_only=True) for folder in (tmp_path, V1))
    torch.testing.assert_close(found["state_dict"], stored["state_dict"], atol=1e-3, rtol=0)


def test_results_give_a_report_and_newer_ones_are_refused(tmp_path):
    apis.report(V1, tmp_path)
    assert "Worth labelling next" in (tmp_path / "report.html").read_text()
    (tmp_path / "results.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        apis.report(tmp_path)


@pytest.mark.parametrize("undone", [[], ["iter_1.pth", "target_labels.json"], ["iter_1.pth", "target_*", "labeller"]])
def test_a_half_finished_run_of_several_phases_resumes_from_its_own_config(undone, tmp_path, monkeypatch):
    shutil.copytree(V1.with_name("v1_fused"), tmp_path / "copy", ignore=shutil.ignore_patterns(*undone))
    monkeypatch.chdir(tmp_path / "copy")
    safetensors.torch.save_file(random_dinov2(), "dinov2.safetensors")
    baseline = Path("run/source_only/model.pth").read_bytes()
    apis.train(shutil.copy("config.txt", "run/config.py"), {"work_dir": "run", "resume": True})
    assert Path("run/source_only/model.pth").read_bytes() == baseline
    torch.testing.assert_close(weights("run/model.pth"), weights("finished.pth"), atol=1e-5, rtol=0)
