"""A committee as one graph: each member's on the same image, then the vote."""

from collections.abc import Sequence
from dataclasses import asdict

import onnx
import torch
from torch import Tensor, nn

from mmda.committee.vote import MIN_SCORE, ClassMap, vote
from mmda.exporting.onnx.graph import finished, fix_min_score, tried_graph
from mmda.exporting.onnx.tracing import trace
from mmda.inference.onnx_finder import OUTPUTS, SCOUT
from mmda.inference.predictor import tiling_of
from mmda.models import Detector
from mmda.structures import EMPTY

SLOTS = 1000  # for a detector that states no limit


class Vote(nn.Module):
    """Takes each member's three outputs in turn, and fills them up to a fixed length."""

    def __init__(self, maps: Sequence[Sequence[ClassMap]], slots: Sequence[int], most: int, power: int) -> None:
        super().__init__()
        self.maps, self.slots, self.most, self.power = maps, slots, most, power

    def forward(self, image: Tensor, found: list[Tensor], min_score: Tensor) -> tuple[Tensor, ...]:
        padded = []
        for number, slots in enumerate(self.slots):
            fills = torch.zeros(slots, 4), torch.full((slots,), EMPTY), torch.zeros(slots, dtype=torch.int64)
            pairs = zip(found[3 * number :], fills, strict=False)
            padded.append([torch.cat(pair).index_select(0, torch.arange(slots)) for pair in pairs])
        size = torch.stack([torch.full((), image.shape[axis]) for axis in (1, 0)]).float()
        boxes, scores, labels = vote(padded, self.maps, size, self.most, self.power)
        (kept,) = ((scores >= min_score) & (scores > 0) & (boxes[:, 2:] > boxes[:, :2]).all(1)).nonzero(as_tuple=True)
        return boxes[kept], scores[kept], labels[kept]


def committee_model(
    members: Sequence[tuple[Detector, list[ClassMap]]], power: int, classes: Sequence[str], min_score: float | None
) -> bytes:
    """Takes the detectors over. The student is the first."""
    student, prefixes = members[0][0], [SCOUT, *(f"member{number}/" for number in range(1, len(members)))]
    tiling, slots = tiling_of(student), [own.most_boxes or SLOTS for own, _ in members]
    about = {"classes": list(classes), "tiling": asdict(tiling), "members": len(members)}
    about["min_score"] = MIN_SCORE if min_score is None else min_score
    names = [prefix + name for prefix in prefixes for name in OUTPUTS]
    example = [part for _ in members for part in (torch.zeros(5, 4), torch.zeros(5), torch.zeros(5, dtype=torch.int64))]
    model = trace(
        Vote([maps for _, maps in members], slots, tiling.most_boxes or sum(slots), power),
        {"image": torch.zeros(8, 9, 3, dtype=torch.uint8), "found": example, "min_score": torch.zeros(())},
        [(0, 1), [(0,)] * len(names), ()],
        OUTPUTS,
        ["image", *names, "min_score"],
    )
    graph, voting = model.graph, list(model.graph.node)
    del graph.node[:], graph.value_info[:]
    graph.value_info.extend(graph.input[1:-1])  # so that the student can be cut out
    del graph.input[1:-1]
    for prefix, (detector, _) in zip(prefixes, members, strict=True):
        lowest, own = detector.min_score, tried_graph(detector)
        fix_min_score(own, lowest)
        own = onnx.compose.add_prefix(own, prefix, inplace=True)
        graph.node.extend([onnx.helper.make_node("Identity", ["image"], [f"{prefix}image"]), *own.graph.node])
        graph.initializer.extend(own.graph.initializer)
    graph.node.extend(voting)
    return finished(model, about)
