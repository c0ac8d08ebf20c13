import csv
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from tiny_run import tiny_config

from mmda import apis
from mmda.engine.hooks.health import health_warnings
from mmda.errors import InputError
from mmda.formats import Detections
from mmda.pipeline.driver import train
from mmda.scoring.label_free import confirmed_objects, judge, label_free_score

ODD = "</text><script>document.title='ran'</script>$x^$"


@pytest.fixture(scope="module")
def finished(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(tiny_config("se-center", scenes, folder, baseline__train=True, data__aliases={"disc": ODD}))
    return folder


def test_the_report_is_rebuilt_from_the_runs_files_alone(finished, tmp_path):
    for name in ("results.json", "evidence.json"):
        shutil.copy(finished / name, tmp_path)
    apis.report(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert page.replace(tmp_path.name, finished.name) == (finished / "report.html").read_text()
    for part in ("Verdict: cannot tell", "before adaptation", "SE routers", "principal components", "labelling next"):
        assert part in page
    for part in ("Precision and recall on the target", "Confusions on the target", 'class="mistake">\n  <svg'):
        assert part in page
    assert ODD not in page and not re.search(r'(src|href)="(?!data:)', page)


def test_the_verdict_shows_its_classes_and_only_a_reliability_that_it_has(finished, tmp_path):
    results = json.loads((finished / "results.json").read_text())
    assert results["baseline"] == str(finished / "source_only/model.pth")
    per_class = {ODD: {"outcome": "hurt", "before": 1.5, "after": 0.0, "flag": "vanished"}}
    results["verdict"] = {"outcome": "cannot tell", "reason": "", "per_class": per_class}
    (tmp_path / "results.json").write_text(json.dumps(results))
    apis.report(tmp_path)
    block = (tmp_path / "report.html").read_text().split("Verdict: ")[1].split("</table>")[0]
    assert "<td>hurt</td><td>1.50</td><td>0.00</td><th>vanished</th>" in block
    assert "note" not in block and ODD not in block


def test_the_slider_hides_boxes_in_a_browser(finished, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium")
    probe = """<script>
        const shown = level => { slider.value = level; slider.dispatchEvent(new Event("input"));
          return [...document.querySelectorAll("g[data-score]")]
            .filter(g => getComputedStyle(g).display != "none").length };
        document.title += " " + shown(0.05) + " " + shown(1) + " " + document.scripts.length;
    </script>"""
    page = (finished / "report.html").read_text()
    (tmp_path / "page.html").write_text(page + probe)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run(
        [browser, *flags, (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    boxes = page.count("<g data-score")
    assert boxes and f"<title>mmda report {boxes} 0 2</title>" in dom.stdout


def test_comparison_groups_seeds_and_keeps_names_as_text(finished, tmp_path):
    results = json.loads((finished / "results.json").read_text())
    for number, (digest, name, score) in enumerate([("a", "=1|x", 10), ("a", "=1|x", 14), ("b", "other", 30)]):
        results["scores"]["target"]["AP50"] = score
        (tmp_path / str(number)).mkdir()
        changed = results | {"settings_digest": digest, "name": name, "seed": number}
        (tmp_path / str(number) / "results.json").write_text(json.dumps(changed))
    apis.report([tmp_path / name for name in "012"], tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/report_table.csv").read_text().splitlines()))
    found = [(row["method"], row["target AP50"], row["target AP50 spread"]) for row in rows]
    assert found == [("'=1|x", "12", "2.8"), ("other", "30", "")]
    assert r"| =1\|x | hazy\_val.json | 2 | 0 1 | 12 ± 2.8 |" in (tmp_path / "out/report_table.md").read_text()
    with pytest.raises(InputError, match="no finished run"):
        apis.report(tmp_path / "out")


def views(score, shift=0.0, label=0):
    box = np.array([[0.0, 0, 10, 10]])
    return Detections(box, np.array([score]), np.array([0])), Detections(
        box + np.array([0, 0, shift, 0]), np.array([score]), np.array([label])
    )


def test_confirmed_objects_by_hand():
    assert confirmed_objects(views(0.5, shift=2.5)) == pytest.approx(0.5 * 0.5 * 0.8)
    assert confirmed_objects(views(0.9, shift=11)) == confirmed_objects(views(0.9, label=1)) == 0


def test_multiplied_boxes_lower_the_score():
    boxes = np.array([[0.0, 0, 10, 10], [2, 2, 6, 6]])
    doubled = Detections(boxes, np.ones(2), np.zeros(2, int))
    assert label_free_score([views(1.0)])[0] == 1 and label_free_score([(doubled, doubled)])[0] == 0.5


def test_verdicts():
    weak, strong = [views(0.5)] * 20, [views(0.9)] * 20
    pairs = [(weak, strong), (strong, weak), (strong, [views(0.905)] * 20), (weak[:3], strong[:3]), (None, strong)]
    assert [judge(*pair)["outcome"] for pair in pairs] == ["helped", "hurt"] + ["cannot tell"] * 3


def test_health_warnings():
    rows = [{"step": 1, "feature_rms": 1.0}, {"step": 2, "feature_rms": 3.0, "pseudo_labels": 5.0}]
    assert not health_warnings(rows)
    barren = [rows[1] | {"pseudo_labels": 0.0}] * 3
    assert not health_warnings(barren[:2]) and health_warnings(barren).keys() == {"pseudo_labels"}
    assert health_warnings([*rows, {"step": 3, "feature_rms": 40.0, "pseudo_labels": 0.5}]).keys() == {
        "features",
        "pseudo_labels",
    }
