"""Scores as text."""

from typing import Any

_METRICS = ("AP", "AP50", "AP75")


def format_scores(scores: dict[str, Any]) -> str:
    """A table of what `score_detections` returns."""
    per_class = scores["per_class"]
    rows = [*per_class.items(), ("mean", {**scores, "boxes": sum(c["boxes"] for c in per_class.values())})]
    width = max(5, *(len(name) for name, _ in rows))
    lines = [f"{'class':<{width}} {'boxes':>7}" + "".join(f" {metric:>6}" for metric in _METRICS)]
    for name, row in rows:
        if row["AP"] is None:
            cells = "  no labelled boxes" + (": left out of the mean" if scores["AP"] is not None else "")
        else:
            cells = "".join(f" {row[metric]:6.1f}" for metric in _METRICS)
        lines.append(f"{name:<{width}} {row['boxes']:>7}{cells}")
    return "\n".join(lines)
