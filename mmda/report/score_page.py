"""The page of `mmda score --out`: one file that needs no network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmda.formats import LabelSet
from mmda.formats.files import StrPath, absolute, write_atomically
from mmda.report.close_ups import close_ups
from mmda.report.templating import render
from mmda.runs.ownership import refuse_foreign

PAGE = "scores.html"  # not a run's report.html, so that both fit in its folder


def write_score_page(out: StrPath, scores: Mapping[str, Any], labels: LabelSet, predictions: StrPath) -> Path:
    """`out` is a folder or an .html file."""
    page = absolute(out)
    if page.suffix.lower() != ".html":
        page /= PAGE
    refuse_foreign([page])
    names = {"labels": Path(labels.path).name, "predictions": Path(predictions).name}
    text = render("scores.html", scores=scores, worst=close_ups(labels, scores["worst"]), **names)
    write_atomically(page, text.encode(errors="backslashreplace"))
    return page
