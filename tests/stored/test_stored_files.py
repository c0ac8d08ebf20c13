"""Files as each format version wrote them. They must open in every later release: never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from mmda import apis
from mmda.datasets.domains import read_domains
from mmda.errors import InputError
from mmda.runs.identity import fingerprint

V1 = Path(__file__).parent / "v1"


def test_a_model_gives_its_stored_boxes(tmp_path):
    apis.predict(V1 / "model.pth", V1 / "image.png", tmp_path, precision="float32")
    found, stored = (json.loads((folder / "predictions.json").read_text()) for folder in (tmp_path, V1))
    assert found["categories"] == stored["categories"] and len(found["annotations"]) == 3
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
