"""What a run can learn about itself without target labels: the verdict, and the report's raw material."""

import base64
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image

from mmda.datasets.parts import central_pixels, spread
from mmda.datasets.resize import Resize
from mmda.formats import Detections, ImageRecord, LabelSet
from mmda.inference.finder import mirrored
from mmda.inference.predictor import Predictor, tiling_of
from mmda.inference.progress_bar import progress_bar
from mmda.inference.scores import gather_in_order, own_share
from mmda.models import SEAdaptorBank
from mmda.scoring.label_free import Views, class_warnings, doubt, judge
from mmda.tiling import Tiling

IMAGES = 64  # of each domain, so that the cost does not grow with the data
SHOWN, TO_LABEL = 6, 8
FAINT = 0.1
THUMBNAIL = Resize(720, 480, enlarge=False)


@dataclass
class Look:
    """One model's view of one image."""

    views: Views
    features: np.ndarray  # the mean of the finest map over the image
    routing: dict[str, list[float]]  # each bank's weights


@torch.inference_mode()
def look(predictor: Predictor, image: np.ndarray, mirror: bool) -> Look:
    routing: dict[str, list[float]] = {}
    banks = {m.router: name for name, m in predictor.detector.named_modules() if isinstance(m, SEAdaptorBank)}
    hooks = [
        router.register_forward_hook(lambda own, _, out: routing.update({banks[own]: out[0].softmax(0).tolist()}))
        for router in banks
    ]
    found, pyramid = predictor.inspect(image)
    for hook in hooks:
        hook.remove()
    if predictor.tiling and (predictor.tiling.excess(image.shape[1::-1]) > 1 or predictor.tiling.is_full(found.scores)):
        found = predictor(image)
    again = mirrored(predictor, image) if mirror else found
    features = pyramid.maps[0][0].flatten(1)[:, pyramid.real()[0][0]].float().mean(1)
    return Look((found, again), features.cpu().numpy(), routing)


def gather_evidence(
    models: Mapping[str, Predictor], sets: Mapping[str, LabelSet], count: int, classes: Sequence[str] = ()
) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """The verdict, the report's material and warnings. `models` has "after", and "before" if there is a baseline."""
    records = {domain: spread(images.images, min(count, IMAGES)) for domain, images in sets.items()}
    tiling = tiling_of(models["after"].detector)
    work = [(domain, record) for domain, chosen in records.items() for record in chosen]
    seen = []
    for domain, record in progress_bar(own_share(work), "Judging the run"):
        image = central_pixels(record, tiling)
        seen.append({when: look(model, image, domain == "target") for when, model in models.items()})
    looks: dict[str, dict[str, list[Look]]] = {when: defaultdict(list) for when in models}
    for (domain, _), by_model in zip(work, gather_in_order(seen), strict=True):
        for when, each in by_model.items():
            looks[when][domain].append(each)
    views = {when: [each.views for each in by_domain.get("target", ())] for when, by_domain in looks.items()}
    target = records.get("target", [])
    doubts = np.array([doubt(each) for each in views["after"]])
    material = {
        "gallery": [
            _picture(target[n], tiling, {when: views[when][n][0] for when in views})
            for n in range(len(target))[:: max(len(target) // SHOWN, 1)][:SHOWN]
        ],
        "to_label": [
            _picture(target[n], tiling, {"after": views["after"][n][0]}) | {"doubt": float(doubts[n])}
            for n in np.argsort(-doubts, kind="stable")[:TO_LABEL]
        ],
        "sampled": len(target),
        "features": {when: _feature_map(by_domain) for when, by_domain in looks.items()},
        "routing": {
            bank: {
                domain: np.mean([each.routing[bank] for each in chosen], 0).tolist()
                for domain, chosen in looks["after"].items()
            }
            for bank in looks["after"][work[0][0]][0].routing
        },
    }
    blind = [
        f"The model detects nothing: it has no box with a score of {FAINT} or more in {len(own)} {domain} images."
        for domain, own in looks["after"].items()
        if not any((each.views[0].scores >= FAINT).any() for each in own)
    ]
    verdict = judge(views.get("before"), views["after"], classes)
    return verdict, material, [*blind, *class_warnings(verdict)]


def _feature_map(looks: Mapping[str, Sequence[Look]]) -> dict[str, list]:
    """Each image's place on the first two principal components."""
    features = {domain: np.stack([each.features for each in chosen]) for domain, chosen in looks.items()}
    everything = np.concatenate(list(features.values()))
    center = everything.mean(0)
    axes = np.linalg.svd(everything - center)[2][:2]
    return {domain: ((rows - center) @ axes.T).round(4).tolist() for domain, rows in features.items()}


def _picture(record: ImageRecord, tiling: Tiling, found: Mapping[str, Detections]) -> dict[str, Any]:
    image, stream = Image.fromarray(central_pixels(record, tiling)), io.BytesIO()
    image.resize(THUMBNAIL.size(*image.size), reducing_gap=2).save(stream, "JPEG", quality=80)
    return {
        "name": record.name,
        "width": image.width,
        "height": image.height,
        "jpeg": base64.b64encode(stream.getvalue()).decode(),
        "boxes": {
            when: np.column_stack([each.boxes, each.scores, each.labels]).round(2).tolist()
            for when, each in found.items()
        },
    }
