"""report.html: one file that needs no network."""

from collections.abc import Sequence
from typing import Any

from mmda.report import ablation, charts
from mmda.report.templating import render
from mmda.runs.finished import FinishedRun

DETAILED = 4  # runs shown in full; the table has them all


def render_report(runs: Sequence[FinishedRun]) -> str:
    return render(
        "report.html",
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
