"""Warnings about a run that is going wrong, from the scalars that it logs."""

from collections.abc import Mapping, Sequence

FEATURE_GROWTH = 10  # times the first logged size
COLLAPSE = 0.2  # share of the most pseudo-labels so far
TOO_FEW = 0.05  # pseudo-labels an image
PATIENCE = 3  # log lines, as a teacher fresh from burn-in is unsure


def health_warnings(history: Sequence[Mapping[str, float]]) -> dict[str, str]:
    """What is wrong at the last row of `history`, by kind."""
    if not history:
        return {}
    warnings, now = {}, history[-1]
    if now["feature_rms"] > FEATURE_GROWTH * history[0]["feature_rms"]:
        warnings["features"] = (
            f"The features are blowing up: their size is {now['feature_rms']:.3g} at step {now['step']}, and was "
            f"{history[0]['feature_rms']:.3g}. Lower the learning rate, or the reversal's strength."
        )
    if counts := [row["pseudo_labels"] for row in history if "pseudo_labels" in row]:
        most = max(counts)
        if counts[-1] < COLLAPSE * most or (len(counts) >= PATIENCE and counts[-1] < TOO_FEW):
            warnings["pseudo_labels"] = (
                f"Pseudo-labels have collapsed: {now['pseudo_labels']:.2f} an image at step {now['step']}, from at "
                f"most {most:.2f}. The run learns little from the target. A longer run or burn-in may help."
            )
    return warnings
