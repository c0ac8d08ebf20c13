"""Several runs as one table: a row for each setting, with the mean and spread over its seeds."""

import csv
import io
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from mmda.runs.finished import FinishedRun

METRICS = ("AP50", "AP")
Cell = str | int | float | None


def ablation_rows(runs: Sequence[FinishedRun]) -> list[dict[str, Cell]]:
    """Runs share a row only if all their settings but the seed agree. The spread is the standard deviation."""
    groups = defaultdict(list)
    for run in runs:
        scored = {domain: (each["path"], each["images"]) for domain, each in run.results["data"]["scored"].items()}
        groups[run.results.get("settings_digest") or run.folder, str(scored.get("target"))].append(run)
    names = [members[0].results["name"] for members in groups.values()]
    rows = []
    for name, members in zip(names, groups.values(), strict=True):
        target = members[0].results["data"]["scored"].get("target")
        row: dict[str, Cell] = {
            "method": name if names.count(name) == 1 else f"{name} ({members[0].folder.name})",
            "target": PurePath(target["path"]).name if target else "",
            "runs": len(members),
            "seeds": " ".join(str(run.results.get("seed", "")) for run in members),
        }
        for domain in ("target", "source"):
            for metric in METRICS:
                values = [run.results["scores"].get(domain, {}).get(metric) for run in members]
                values = [value for value in values if value is not None]
                row[f"{domain} {metric}"] = round(statistics.mean(values), 1) if values else None
                row[f"{domain} {metric} spread"] = round(statistics.stdev(values), 1) if len(values) > 1 else None
        rows.append(row)
    return rows


def as_text(rows: Sequence[dict[str, Cell]]) -> list[list[str]]:
    """A header, then the rows, with each spread beside its mean."""
    columns = [name for name in rows[0] if not name.endswith("spread")]

    def cell(row: dict[str, Cell], name: str) -> str:
        spread = row.get(f"{name} spread")
        return ("" if row[name] is None else str(row[name])) + ("" if spread is None else f" ± {spread}")

    return [columns, *([cell(row, name) for name in columns] for row in rows)]


def as_markdown(rows: Sequence[dict[str, Cell]]) -> str:
    header, *body = (
        [re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in line] for line in as_text(rows)
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *body])


def as_csv(rows: Sequence[dict[str, Cell]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(rows[0])
    for row in rows:  # a spreadsheet would run text that starts like a formula
        writer.writerow(
            f"'{c}" if isinstance(c, str) and re.match(r"\s*[=+\-@]|[\t\r]", c) else c for c in row.values()
        )
    return stream.getvalue()
