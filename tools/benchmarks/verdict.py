#!/usr/bin/env python3
"""Test label-free scores against true AP50, over many checkpoints and one target.

Prints each candidate's rank correlation, and how often the shipped verdict is right for pairs
that differ by 3 AP50 or more. "cannot tell" counts as not right.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path

import mmda.compat  # noqa: F401

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

from mmda import apis
from mmda.datasets.domains import DomainSets, read_domains
from mmda.datasets.parts import spread
from mmda.formats import Detections, load_image
from mmda.geometry import iou
from mmda.inference.evidence import IMAGES, look
from mmda.inference.predictor import Predictor
from mmda.inference.scores import score_sets
from mmda.runs.stored_detector import read_model
from mmda.scoring.label_free import Views, claimed_objects, confirmed_objects, judge, label_free_score

DAS_IMAGES = 16  # of each domain: its scores need two more passes


def flatness(first: Detections, second: Detections) -> float:
    """After DAS: how well surer boxes match, by IoU and score, before and after the weights are perturbed."""
    a, b = first.scores > 0.3, second.scores > 0.3
    if not (a.any() and b.any()):
        return 0.0
    gain = iou(first.boxes[a], second.boxes[b]) - np.abs(first.scores[a, None] - second.scores[b])
    gain -= first.labels[a, None] != second.labels[b]
    return float(gain[linear_sum_assignment(gain, maximize=True)].mean())


@torch.inference_mode()
def prototypes(predictor: Predictor, images: list[np.ndarray]) -> torch.Tensor:
    """After DAS: each class's mean RoI vector, weighted by its probability."""
    model, totals, weights = predictor.detector, 0, 0
    for image in images:
        pyramid = predictor.inspect(image)[1]
        with torch.autocast(predictor.device.type, enabled=predictor.precision != "float32"):
            proposals = model.rpn_head.propose(model.rpn_head.gated(pyramid), model.test_cfg.rpn)
            vectors = model.roi_head.embed(pyramid, proposals.boxes)
        probabilities = model.roi_head.classify(vectors)[0][0].softmax(1)[:, :-1]
        totals, weights = totals + probabilities.T @ vectors[0].float(), weights + probabilities.sum(0)[:, None]
    return totals / weights


def measure(path: str, sets: DomainSets, images: dict[str, list], only: str | None) -> tuple[dict, list[Views]]:
    predictor = Predictor(read_model(path)[0])
    truth = score_sets(predictor, {"target": sets.scored["target"]})["target"]
    views = [look(predictor, image, mirror=True).views for image in images["target"]]
    step = max(IMAGES // DAS_IMAGES, 1)
    source, target = (prototypes(predictor, images[domain][::step]) for domain in ("source", "target"))
    distances = torch.cdist(source, target)
    apart = distances[~torch.eye(len(source), dtype=torch.bool)].mean()
    torch.manual_seed(0)
    for weight in predictor.detector.parameters():
        weight.mul_(1 + 0.05 * torch.randn_like(weight))
    shaken = [predictor(image) for image in images["target"][::step]]
    scores = np.concatenate([each[0].scores for each in views])
    return {
        "checkpoint": path,
        "AP50": (truth["per_class"][only] if only else truth)["AP50"],
        "confirmed objects": label_free_score(views)[0],
        "flip agreement": sum(map(confirmed_objects, views)) / max(sum(map(claimed_objects, views)), 1),
        "confidence": float(scores @ scores / max(scores.sum(), 1)),
        "flatness": float(
            np.mean([flatness(each[0], other) for each, other in zip(views[::step], shaken, strict=True)])
        ),
        "prototype ratio": float(apart / distances.diag().mean()),
    }, views


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", help="names the target's unlabelled and scored sets")
    parser.add_argument("checkpoints", nargs="+")
    parser.add_argument("--root", help="in place of data.root")
    parser.add_argument("--only", metavar="CLASS", help="take this class's AP50 as the truth")
    parser.add_argument("--out", type=Path, help="write each checkpoint's figures here, as JSON")
    args = parser.parse_args()
    sets = read_domains(
        apis.load_config(args.config, {"data.root": args.root} if args.root else {}).data, with_target=True
    )
    images = {domain: [load_image(r.path) for r in spread(own.images, IMAGES)] for domain, own in sets.train.items()}
    rows, views = zip(*(measure(path, sets, images, args.only) for path in args.checkpoints), strict=True)
    if args.out:
        args.out.write_text(json.dumps(rows, indent=2))
    report(rows, views)


def report(rows: tuple[dict, ...], views: tuple[list[Views], ...]) -> None:
    truth = [row["AP50"] for row in rows]
    print(f"{len(rows)} checkpoints, AP50 from {min(truth):.1f} to {max(truth):.1f}")
    for name in list(rows[0])[2:]:
        print(f"{name}: rank correlation {spearmanr(truth, [row[name] for row in rows]).statistic:.2f}")
    outcomes = [
        judge(views[worse], views[better])["outcome"]
        for worse, better in combinations(np.argsort(truth), 2)
        if truth[better] - truth[worse] >= 3
    ]
    shares = {
        name: outcomes.count(each) / len(outcomes)
        for name, each in [("right", "helped"), ("undecided", "cannot tell"), ("wrong", "hurt")]
    }
    print(f"verdict on {len(outcomes)} pairs: " + ", ".join(f"{share:.0%} {name}" for name, share in shares.items()))


if __name__ == "__main__":
    main()
