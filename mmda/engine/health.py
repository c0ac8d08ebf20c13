"""Warnings about a run that is going wrong, from the scalars that it logs."""

from collections.abc import Mapping, Sequence

FEATURE_GROWTH = 10  # times the first logged size
COLLAPSE = 0.2  # share of the most pseudo-labels so far
TOO_FEW = 0.05  # pseudo-labels an image


def health_warnings(history: Sequence[Mapping[str, float]]) -> dict[str, str]:
    """What is wrong at the last row of `history`, by kind."""
    warnings, now = {}, history[-1]
    if now["feature_rms"] > FEATURE_GROWTH * history[0]["feature_rms"]:
        warnings["features"] = (
            f"The features are blowing up: their size is {now['feature_rms']:.3g} at step {now['step']}, and was "
            f"{history[0]['feature_rms']:.3g}. Lower the learning rate, or the reversal's strength."
        )
    if "pseudo_labels" in now:
        most = max(row.get("pseudo_labels", 0) for row in history)
        if now["pseudo_labels"] < max(COLLAPSE * most, TOO_FEW):
            warnings["pseudo_labels"] = (
                f"Pseudo-labels have collapsed: {now['pseudo_labels']:.2f} an image at step {now['step']}, from at "
                f"most {most:.2f}. The run learns little from the target. A longer run or burn-in may help."
            )
    return warnings
