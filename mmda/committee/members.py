"""A committee at work, and how much each member's vote counts on the target."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmda.committee.vote import LABEL_POWER, MIN_SCORE, ClassMap, vote_on
from mmda.formats import Detections
from mmda.inference.finder import Finder, relabelled
from mmda.tiling import Tiling, Window
from mmda.tiling.seams import chosen

ACTIVE, SILENT = 0.5, 0.15  # shares of what the leading member finds: for a whole vote, and for any
WORTH_ITS_TIME = 0.2  # a weight, in at least one class


class Piece(NamedTuple):
    """What a member looks at. Only a file of boxes needs to know where it is from."""

    pixels: np.ndarray
    path: str = ""
    window: Window | None = None


class Member(NamedTuple):
    name: str
    look: Callable[[Piece], Detections | None]  # in the piece's pixels; None if it has nothing to say of that image
    maps: Sequence[ClassMap]


def of_pixels(look: Callable[[np.ndarray], Detections]) -> Callable[[Piece], Detections]:
    return lambda piece: look(piece.pixels)


def decide(members: Sequence[Member], piece: Piece, most: int | None = None, power: int = LABEL_POWER) -> Detections:
    present = [(found, own.maps) for own in members if (found := own.look(piece)) is not None]
    size = piece.pixels.shape[1::-1]
    return vote_on([found for found, _ in present], [maps for _, maps in present], size, most, power)


def weighed(members: Sequence[Member], pieces: Iterable[Piece]) -> list[Member]:
    """With less weight, class by class, for one that finds far less in the target's `pieces` than another.

    The first member, which was trained on the user's labels, always keeps some. Another may have passed on the
    source and be blind here, where its silence would count against every object.
    """
    classes = len(members[0].maps)
    mass, seen = np.zeros((len(members), classes)), np.zeros(len(members))
    for piece in pieces:
        for number, own in enumerate(members):
            if (found := own.look(piece)) is not None:
                found = vote_on([found], [own.maps], piece.pixels.shape[1::-1])
                mass[number] += np.bincount(found.labels, found.scores**2, classes)
                seen[number] += 1
    weights = np.array([[each.weight for each in own.maps] for own in members])
    mass *= seen.max() / seen.clip(min=1)[:, None]
    share = np.where(seen[:, None] > 0, (mass + 1) / ((weights * mass).max(0) + 1), 1)  # one object is no evidence
    weights *= (share / ACTIVE).clip(max=1) * ((share >= SILENT) | (np.arange(len(members)) == 0)[:, None])
    weights[1:] *= weights[1:].max(1, keepdims=True) >= WORTH_ITS_TIME
    return [
        own._replace(maps=[replace(each, weight=weight) for each, weight in zip(own.maps, row, strict=True)])
        for own, row in zip(members, weights.tolist(), strict=True)
    ]


def has_a_vote(member: Member) -> bool:
    return any(own.weight for own in member.maps)


class Committee(Finder):
    """Each member looks at every window. `lead` is the first, whose scale and limit hold for all."""

    def __init__(
        self,
        lead: Finder,
        members: Sequence[Member],
        power: int,
        min_score: float | None = None,
        labels: Sequence[int] = (),
    ) -> None:
        self.labels: np.ndarray = np.array(labels or range(len(members[0].maps)))
        self.members, self.scout = members, lambda image: relabelled(lead.look(image), self.labels)
        self.tiling: Tiling | None = lead.tiling
        self.power = power
        self.most = lead.tiling.most_boxes if lead.tiling else None
        self.min_score = MIN_SCORE if min_score is None else min_score

    def look(self, image: np.ndarray) -> Detections:
        found = decide(self.members, Piece(image), self.most, self.power)
        return relabelled(chosen(found, found.scores >= self.min_score), self.labels)
