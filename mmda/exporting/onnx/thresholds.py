"""Thresholds by class, as the last nodes of a finished graph."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx.helper import make_node

from mmda.inference.onnx_finder import OUTPUTS, UNFILTERED
from mmda.inference.thresholds import by_label


def with_thresholds(finished: bytes, classes: Sequence[str], thresholds: Mapping[str, float], others: float) -> bytes:
    """`others` is the lowest score of a class that has no threshold."""
    model = onnx.load_from_string(finished)
    graph, earlier = model.graph, {name: UNFILTERED + name for name in OUTPUTS}
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [earlier.get(name, name) for name in names]
    for output in graph.output:  # so that mmda can cut the graph here, and filter after it has joined the tiles
        described = graph.value_info.add()
        described.CopyFrom(output)
        described.name, described.type.tensor_type.shape.dim[0].dim_param = earlier[output.name], "unfiltered"
    constants = {"thresholds/table": by_label(thresholds, classes, others), "thresholds/axis": np.zeros(1, np.int64)}
    graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    graph.node.extend(
        [
            make_node("Gather", ["thresholds/table", earlier["labels"]], ["thresholds/own"]),
            make_node("GreaterOrEqual", [earlier["scores"], "thresholds/own"], ["thresholds/reached"]),
            make_node("NonZero", ["thresholds/reached"], ["thresholds/places"]),
            make_node("Squeeze", ["thresholds/places", "thresholds/axis"], ["thresholds/kept"]),
            *(make_node("Gather", [earlier[name], "thresholds/kept"], [name]) for name in OUTPUTS),
        ]
    )
    about = {entry.key: entry.value for entry in model.metadata_props}
    about[UNFILTERED + "min_score"] = about["min_score"]
    about |= {"min_score": json.dumps(others), "thresholds": json.dumps(dict(thresholds))}
    onnx.helper.set_model_props(model, about)
    return model.SerializeToString()
