"""Labelling a stream's images once."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from mmengine.dist import all_gather_object, barrier, get_world_size, is_main_process

from mmda.committee.members import Member, has_a_vote, of_pixels, weighed
from mmda.committee.vote import same_classes
from mmda.engine.runner import batches_of
from mmda.errors import InputError
from mmda.formats import Detections, ImageRecord, write_predictions
from mmda.inference.progress_bar import progress_bar
from mmda.inference.scores import own_share
from mmda.labellers import LABELLERS
from mmda.labellers.base import Labeller
from mmda.labellers.labelling import Labelling, find_zoom, sample_pieces
from mmda.pipeline.phases.audition import passed_members, record_weights
from mmda.pipeline.phases.base import PHASES, Phase, Run
from mmda.runs.names import labels_file
from mmda.settings.check import blaming_the_config
from mmda.tiling import Tiling

FEWEST = 64  # images, unless the run draws fewer
WINDOWS = 2  # for each image that is to be labelled. Large images take more, so fewer of them are


@PHASES.register_module()
class Label(Phase):
    """Writes boxes for a stream's images. Those under `threshold` are marked to ignore.

    Args:
        labeller: A registered one, with the run's classes.
        others: An `Audition`'s file. Those that passed vote with `labeller`, and boxes under `unsure` are dropped.
        share: The most images to label, as a fraction of those that the run draws. None labels all.
        seeds: A `Seed` phase's boxes, which give the scale where there is no source.
    """

    may_zoom = True

    def __init__(
        self,
        *,
        run: Run,
        name: str,
        labeller: dict,
        threshold: float,
        others: str | None = None,
        unsure: float = 0.0,
        share: float | None = None,
        seeds: Mapping[str, Any] | None = None,
        stream: str = "target",
        file: str | None = None,
    ) -> None:
        super().__init__(run=run, name=name)
        if stream not in run.sets.train:
            raise InputError(f"A labeller needs {stream} images, but train_dataloader.sampler.{stream} is 0.")
        self.kind, self.settings = LABELLERS.get(labeller["type"]), {k: v for k, v in labeller.items() if k != "type"}
        if self.kind is None:
            raise InputError(f"{labeller['type']} is not a registered labeller. List its module in custom_imports.")
        self.threshold, self.stream, self.seeds = threshold, stream, seeds
        self.others, self.unsure, self.share = others, min(unsure, threshold), share
        self.path = run.folder / (file or labels_file(stream))
        for record in run.sets.train[stream].images:
            if record.name.encode(errors="replace").decode() != record.name:
                raise InputError(f"{record.path!a} cannot be named in {self.path}: its name is not UTF-8. Rename it.")

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [settings.get("file") or labels_file(settings.get("stream", "target"))]

    @staticmethod
    def is_needed(run: Run, settings: Mapping[str, Any]) -> bool:
        """Not where there are real labels."""
        images = run.sets.train.get(settings.get("stream", "target"))
        return not (images and images.classes)

    def build(self) -> Labeller:
        with blaming_the_config():
            return self.kind(classes=self.run.sets.classes, **self.settings)

    def work(self) -> None:
        labeller = self.build()
        tiling = self.run.tiling(self.run.examples(self.seeds)).widened(getattr(labeller, "headroom", 1))
        self.write(self.find(labeller, tiling))

    def find(self, labeller: Labeller, tiling: Tiling) -> dict[int, Detections]:
        """By each image's number in its stream."""
        sets, records = self.run.sets, self.run.sets.train[self.stream].images
        look = of_pixels(lambda image: _best_first(*labeller([image])))
        members = [Member(self.kind.__name__, look, same_classes(len(sets.classes)))]
        zoom = find_zoom(members[0], records, tiling) if self.may_zoom and self.run.cfg.get("scale_from_data") else 1
        if zoom > 1 and is_main_process():
            print(
                f"The {self.stream}'s objects are small, so it is labelled at {zoom} times its size.", file=sys.stderr
            )
        if self.others and (others := passed_members(self.run, self.others)):
            members = weighed([*members, *(own for own, _ in others)], sample_pieces(records, tiling, zoom))
            record_weights(self.run, self.others, "labels", members)
        return self._label(Labelling([*filter(has_a_vote, members)], tiling, zoom, self.unsure), records)

    def write(self, found: Mapping[int, Detections]) -> None:
        if is_main_process():
            sets, numbers = self.run.sets, sorted(found)
            records = [sets.train[self.stream].images[number] for number in numbers]
            write_predictions(self.path, records, sets.classes, [found[number] for number in numbers], self.threshold)
        barrier()

    def _label(self, labelling: Labelling, records: list[ImageRecord]) -> dict[int, Detections]:
        ranks, most = get_world_size(), math.inf
        if self.share is not None:
            cfg = self.run.cfg
            lengths = [own.get("length") for own in cfg.phases.values() if own and own.get("pseudo_labels")]
            longest = max([1, *(length for length in lengths if isinstance(length, int | float))])
            draws = longest * batches_of(cfg) * ranks * cfg.train_dataloader.sampler[self.stream]
            most = max(self.share * draws, min(draws, FEWEST))
        order = np.random.default_rng(0).permutation(len(records))[: math.ceil(min(most, len(records)))].tolist()
        found = {}
        for number in progress_bar(own_share(order), f"Labelling the {self.stream}"):
            record = records[number]
            one_look = labelling.tiling.excess((record.width, record.height)) == 1
            if one_look or labelling.looks < WINDOWS * max(most, FEWEST) / ranks:
                found[number] = labelling(record)
        return {number: own for share in all_gather_object(found) for number, own in share.items()}


def _best_first(found: Detections) -> Detections:
    order = np.argsort(-np.asarray(found.scores), kind="stable")
    return Detections(*(np.asarray(part)[order] for part in (found.boxes, found.scores, found.labels)))
