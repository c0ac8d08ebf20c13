"""report.html: one file that needs no network."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from mmda.report import ablation, charts
from mmda.report.drawing import class_colour
from mmda.runs.finished import FinishedRun

DETAILED = 4  # runs shown in full; the table has them all


def render_report(runs: Sequence[FinishedRun]) -> str:
    environment = Environment(
        loader=PackageLoader("mmda.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["score"] = lambda value: "no labels" if value is None else f"{value:.1f}"
    environment.filters["colour"] = lambda label: "#{:02x}{:02x}{:02x}".format(*class_colour(int(label)))
    return environment.get_template("report.html").render(
        runs=[_details(run) for run in runs[:DETAILED]],
        left_out=len(runs[DETAILED:]),
        table=ablation.as_text(ablation.ablation_rows(runs)) if len(runs) > 1 else None,
    )


def _details(run: FinishedRun) -> dict[str, Any]:
    evidence = run.evidence or {}
    drawn = charts.curves(run.results.get("history", []))
    if evidence.get("features"):
        drawn["Each image's mean features, on two principal components"] = charts.feature_map(evidence["features"])
    if evidence.get("routing"):
        drawn["SE routers by domain"] = charts.routing(evidence["routing"])
    return {"folder": run.folder.resolve().name, "results": run.results, "evidence": evidence, "charts": drawn}
