"""Starting from another detector's weights. Classes carry over by name, never by position."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.dist import is_main_process
from torch import nn

from mmda.models.weights import ADAPTOR, load_weights, read_weights

_CLASSIFIER, _REGRESSOR = "roi_head.bbox_head.fc_cls.", "roi_head.bbox_head.fc_reg."


def stored_classes(content: Mapping[str, Any]) -> list[str] | None:
    """The class names in one of our files or in MMDetection's, if it has any."""
    meta = content.get("meta") or {}
    dataset = meta.get("dataset_meta") or {}
    names = dataset.get("classes") or dataset.get("CLASSES") or meta.get("CLASSES")
    return [str(name) for name in names] if isinstance(names, list | tuple) else None


def load_starting_weights(model: Any, path: str, classes: Sequence[str]) -> None:
    """Everything but the banks and training parts must be in the file. New classes keep their random start."""
    content = read_weights(path)
    state, own = dict(content["state_dict"]), model.state_dict()
    names = stored_classes(content) or []
    pairs = [(new, names.index(name)) for new, name in enumerate(classes) if name in names]
    if (new := [name for name in classes if name not in names]) and is_main_process():
        print(f"{path} has the classes {names}, so these start untrained: {new}.", file=sys.stderr)
    head: nn.Module = model.roi_head.bbox_head
    layers = {_CLASSIFIER: (1, [*pairs, (len(classes), len(names))] if names else [])}
    if not head.reg_class_agnostic:
        layers[_REGRESSOR] = (4, pairs)
    for prefix, (width, rows) in layers.items():
        for key in (prefix + "weight", prefix + "bias"):
            old, merged = state.get(key), own[key].clone()
            if old is None or old.shape[1:] != merged.shape[1:]:
                continue  # load_weights names it
            for new_row, old_row in rows:
                merged.unflatten(0, (-1, width))[new_row] = old.unflatten(0, (-1, width))[old_row % (len(old) // width)]
            state[key] = merged
    load_weights(model, state, path, optional=(ADAPTOR, ".mask_head.", *(f"{part}." for part in model.TRAINING_PARTS)))
