"""Carrying a detector's classes over by name, never by position."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class ClassRows(NamedTuple):
    """How a tensor's rows are laid out: for each anchor, `before` other rows, the classes, then any background."""

    anchors: int = 1
    width: int = 1  # rows a class
    before: int = 0


def take_classes(fresh: Tensor, old: Tensor, rows: ClassRows, sources: Sequence[Sequence[int]]) -> Tensor:
    """`fresh`, with each class started from the mean of its `sources` among the classes of `old`.

    One without sources keeps its fresh start. The rows that are no class carry over if any class does.
    """
    taken = fresh.clone()
    new, known = (each.unflatten(0, (rows.anchors, -1, rows.width)) for each in (taken, old))
    after = new.shape[1] - rows.before - len(sources)
    for number, own in enumerate(sources):
        if own:
            new[:, rows.before + number] = known[:, [rows.before + source for source in own]].mean(1)
    if any(sources):
        new[:, : rows.before] = known[:, : rows.before]
        new[:, new.shape[1] - after :] = known[:, known.shape[1] - after :]
    return taken
