"""`report`: rebuild a run's report, or compare several runs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmda.errors import InputError
from mmda.formats.files import StrPath, write_atomically
from mmda.report import ablation
from mmda.report.page import render_report
from mmda.runs.finished import read_run
from mmda.runs.names import REPORT
from mmda.runs.ownership import refuse_foreign


def report(runs: StrPath | Sequence[StrPath], out: StrPath | None = None) -> dict[str, Any]:
    """Write report.html, and for several runs the table as Markdown and CSV beside it.

    `out` is a folder or an .html file. By default it is the run's folder, or ./comparison for several.
    """
    paths = [runs] if isinstance(runs, str | os.PathLike) else runs
    if not paths:
        raise InputError("Name at least one run.")
    found = [read_run(path) for path in dict.fromkeys(Path(path).resolve() for path in paths)]
    page = Path(out or (found[0].folder if len(found) == 1 else "comparison")).absolute()
    if page.suffix.lower() != ".html":
        page /= REPORT
    try:
        rows = ablation.ablation_rows(found)
        texts = {page: render_report(found)}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"A run's results are incomplete: {error!r}.") from error
    if len(found) > 1:
        texts |= {
            page.with_name(f"{page.stem}_table.md"): ablation.as_markdown(rows),
            page.with_name(f"{page.stem}_table.csv"): ablation.as_csv(rows),
        }
    refuse_foreign(texts)
    page.parent.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_atomically(path, text.encode(errors="backslashreplace"))
    return {"files": [str(path) for path in texts], "table": rows}
