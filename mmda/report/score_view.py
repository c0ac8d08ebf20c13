"""The curves and the confusions of one set's scores, cut down to what a page can show."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

MOST_CLASSES = 20


def score_view(scores: Mapping[str, Any]) -> dict[str, Any]:
    """The classes with the most labelled boxes, then the most found ones, in their own order. None is background."""
    per_class, counts = scores["per_class"], Counter[str | None]()
    for cell in scores["confusions"]:
        counts[cell["found"]] += cell["boxes"]
    present = [name for name, row in per_class.items() if row["boxes"] or counts[name]]
    leading = sorted(present, key=lambda name: (-per_class[name]["boxes"], -counts[name]))[:MOST_CLASSES]
    names = [name for name in present if name in leading]
    cells = {(cell["labelled"], cell["found"]): cell["boxes"] for cell in scores["confusions"]}
    rows = [name for name in names if per_class[name]["boxes"]]
    return {
        "columns": names,
        "matrix": {true: [cells.get((true, found), 0) for found in [*names, None]] for true in [*rows, None]},
        "lines": {name: _line(scores["curves"][name]) for name in rows},
        "left_out": len(present) - len(names),
    }


def _line(curve: Mapping[str, list[float]]) -> str:
    """The points of an SVG polyline, in a square of 100."""
    return " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in zip(curve["recall"], curve["precision"], strict=True))
