"""The report's charts, as PNG data addresses."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

POINTS = 400  # a curve, however long the run
CURVES = {
    "Losses": lambda name: "loss" in name and name != "loss",
    "Domain classifiers' accuracy (0.5 is chance)": lambda name: name.endswith("_accuracy"),
    "Pseudo-labels an image": lambda name: name == "pseudo_labels",
}


def curves(history: Sequence[Mapping[str, float]]) -> dict[str, str]:
    names = list(dict.fromkeys(name for row in history for name in row))
    charts = {}
    for title, belongs in CURVES.items():
        if chosen := [name for name in names if belongs(name)]:
            figure, (axes,) = _figure(1)
            for number, name in enumerate(chosen):
                points = np.array([(row["step"], row[name]) for row in history if name in row])
                points = np.array([part.mean(0) for part in np.array_split(points, min(len(points), POINTS))])
                style = {"linestyle": "-" if number < 10 else "--", "marker": "." if len(points) < 30 else ""}
                axes.plot(*points.T, label=name.removeprefix("loss_"), **style)
            axes.set_xlabel("step")
            axes.legend(fontsize=7, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            charts[title] = _address(figure)
    return charts


def feature_map(features: Mapping[str, Mapping[str, list]]) -> str:
    moments = [when for when in ("before", "after") if when in features]
    figure, panels = _figure(len(moments))
    for axes, when in zip(panels, moments, strict=True):
        for domain, points in features[when].items():
            axes.scatter(*np.array(points).T, s=14, alpha=0.7, label=domain)
        axes.set(title=when, xticks=[], yticks=[])
    panels[0].legend(fontsize=8)
    return _address(figure)


def routing(banks: Mapping[str, Mapping[str, list[float]]]) -> str:
    figure, (axes,) = _figure(1)
    for offset, domain in enumerate(next(iter(banks.values()))):
        axes.barh(np.arange(len(banks)) + 0.4 * offset, [each[domain][0] for each in banks.values()], 0.4, label=domain)
    labels = [name.removeprefix("backbone.").removesuffix(".adaptor") for name in banks]
    axes.set_yticks(np.arange(len(banks)) + 0.2, labels, parse_math=False)
    axes.set(xlim=(0, 1), xlabel="weight of the first adaptor")
    axes.legend(fontsize=8)
    return _address(figure)


def _figure(panels: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(5.6, 3), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def _address(figure: Figure) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=130)
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
