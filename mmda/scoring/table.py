"""Scores as text."""

from typing import Any

_METRICS = ("AP", "AP50", "AP75")
_BEST = " {:>9} {:>9} {:>6}"


def format_scores(scores: dict[str, Any]) -> str:
    """A table of what `score_detections` or `score_in_detail` returns."""
    per_class = scores["per_class"]
    rows = [*per_class.items(), ("mean", {**scores, "boxes": sum(c["boxes"] for c in per_class.values())})]
    width = max(5, *(len(name) for name, _ in rows))
    lines = [f"{'class':<{width}} {'boxes':>7}" + "".join(f" {metric:>6}" for metric in _METRICS)]
    if any("threshold" in row for row in per_class.values()):
        lines[0] += _BEST.format("threshold", "precision", "recall")
    for name, row in rows:
        if row["AP"] is None:
            cells = "  no labelled boxes" + (": left out of the mean" if scores["AP"] is not None else "")
        else:
            cells = "".join(f" {row[metric]:6.1f}" for metric in _METRICS)
            if "threshold" in row:  # in full: a rounded one would keep other boxes
                threshold = "none" if row["threshold"] is None else row["threshold"]
                cells += _BEST.format(threshold, f"{row['precision']:.1f}", f"{row['recall']:.1f}")
        lines.append(f"{name:<{width}} {row['boxes']:>7}{cells}")
    return "\n".join(lines)
