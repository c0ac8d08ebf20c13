"""Every method, and what can be downloaded instead, on four pairs of domains. See docs/results.md.

Each run is a process with one thread. Finished ones are kept, so the same command goes on after a stop.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torchvision.ops import batched_nms

from mmda import apis
from mmda.committee.members import Piece
from mmda.formats import Detections, load_image, read_labels
from mmda.inference.finder import relabelled
from mmda.labellers.others.stored import StoredModel
from mmda.pipeline.joining import JOINING
from mmda.scoring import score_detections, score_in_detail
from mmda.tiling.seams import chosen

DETR, OWLVIT = "hf://facebook/detr-resnet-50", "hf://google/owlvit-base-patch32"
STREET_WORDS = {"car": "vehicle", "truck": "vehicle", "bus": "vehicle", "person": "person"}
TIMED = 5  # images, for the prediction time
# In the order in which they run. The first starts from empty caches, and fills them for the rest.
RUNS = ("default", "source", "se-center", "downloads", "second-seed", "oracle")
SOURCE_PHASES = ("source_only", "labeller")  # they never see the target, so one source and seed give one result


class Pair(NamedTuple):
    source: tuple[Path, Path]  # labels and images, as are the next two
    target: tuple[Path, Path]
    val: tuple[Path, Path]
    only: str | None = None  # the one class that is scored
    follows: str | None = None  # an earlier pair with the same source, whose SOURCE_PHASES it takes over


def pairs_in(streets: Path, cells: Path) -> dict[str, Pair]:
    def street(labels: str, images: str) -> tuple[Path, Path]:
        return streets / f"{labels}.json", streets / images

    kitti, parts = street("kitti_train", "kitti/train"), ("source_train", "target_train", "target_val")
    return {
        "Foggy KITTI": Pair(kitti, street("kitti_train", "foggy/train"), street("kitti_val", "foggy/val")),
        "DAWN": Pair(
            kitti, street("dawn_train", "dawn/train"), street("dawn_val", "dawn/val"), "vehicle", "Foggy KITTI"
        ),
        **{
            name.title(): Pair(*((cells / name / f"{part}.json", cells / name / part) for part in parts))
            for name in ("blood", "nuclei")
        },
    }


def folder_of(out: Path, pair: str) -> Path:
    return out / pair.lower().replace(" ", "_")


def train(run: str, pair: Pair, folder: Path) -> None:
    source, labelled_target, val = ({"labels": labels, "images": images} for labels, images in pair[:3])
    target, settings = pair.target[1], {"baseline": run == "default"}
    if run in ("source", "se-center"):
        settings["method"] = run
    elif run == "oracle":
        target, settings["options"] = labelled_target | {"oracle": True}, {"name": "oracle"}
    elif run == "second-seed":
        settings["seed"] = 1
    if pair.follows:
        models = {name: folder_of(folder.parent, pair.follows) / run / name / "model.pth" for name in SOURCE_PHASES}
        given = {f"phases.{name}.given": str(path) for name, path in models.items() if path.exists()}
        settings["options"] = settings.get("options", {}) | given
    apis.adapt(source, target, folder / run, target_val=val, resume=True, **settings)


def score_again(pair: Pair, folder: Path) -> None:
    """The source-only model of the pair that this one follows."""
    first, labels = folder_of(folder.parent, str(pair.follows)) / "source", read_labels(*pair.val)
    found = apis.Detector(first / "model.pth", classes=labels.classes).over_files([own.path for own in labels.images])
    results = json.loads((first / "results.json").read_text())
    results["scores"]["target"] = score_in_detail(labels, list(found))
    (folder / "source").mkdir(exist_ok=True)
    shutil.copy(first / "model.pth", folder / "source")
    (folder / "source/results.json").write_text(json.dumps(results))


def score_downloads(pair: Pair, folder: Path) -> None:
    """As a user would: by the classes' names, with car, truck and bus for a vehicle."""
    labels, scores = read_labels(*pair.val), {}
    street = STREET_WORDS if "vehicle" in labels.classes else {}
    for name, words in {DETR: street, OWLVIT: {n: n for n in labels.classes if n != "vehicle"} | street}.items():
        if words:
            model = StoredModel(name, list(words), "auto")  # it remembers the boxes that a committee has asked for
            ours = np.array([labels.classes.index(words[own]) if own in words else -1 for own in model.classes])
            found = (relabelled(model.look(Piece(load_image(record.path))), ours) for record in labels.images)
            scores[name] = score_detections(labels, [*map(_merged, found)])
            scores[name]["seconds"] = prediction_seconds(model.finder, pair)
    (folder / "downloads").mkdir(exist_ok=True)
    (folder / "downloads/results.json").write_text(json.dumps(scores))


def _merged(found: Detections) -> Detections:
    boxes, scores, labels = map(torch.tensor, (found.boxes, found.scores, found.labels))
    return chosen(found, batched_nms(boxes.float(), scores, labels, 0.5).numpy())


def prediction_seconds(detector: Callable[[np.ndarray], Detections], pair: Pair) -> float:
    """The median, for a decoded image of a shape that the model has met."""
    seconds = []
    for record in read_labels(*pair.val).images[:TIMED]:
        detector(image := load_image(record.path))
        started = time.process_time()
        detector(image)
        seconds.append(time.process_time() - started)
    return float(np.median(seconds))


def figures(scores: dict[str, Any], pair: Pair) -> str:
    own = scores["per_class"][pair.only] if pair.only else scores
    return f"{own['AP50']:.1f} / {own['AP']:.1f}"


def column(pair: Pair, folder: Path) -> dict[str, str]:
    """For each row: AP50 / AP, processor minutes, and milliseconds an image."""
    runs = {path.parent.name: json.loads(path.read_text()) for path in folder.glob("*/results.json")}
    cells = {}

    def add(row: str, scores: dict[str, Any], seconds: float, prediction: float | None) -> None:
        times = [f"{seconds / 60:.0f} min"] * bool(seconds) + ([f"{prediction * 1000:.0f} ms"] if prediction else [])
        cells[row] = figures(scores, pair) + f" ({', '.join(times)})" * bool(times)

    def add_run(row: str, run: str, student: bool = False) -> None:
        if not (results := runs.get(run)):
            return
        timing = results["timing"]
        seconds = timing["processor_seconds"] - student * timing["phase_seconds"].get(JOINING, 0)
        if pair.follows:
            first = json.loads((folder_of(folder.parent, pair.follows) / run / "results.json").read_text())
            seconds += sum(first["timing"]["phase_seconds"].get(name, 0) for name in SOURCE_PHASES)
        model = folder / run / ("student.pth" if student else "model.pth")
        prediction = None if run in ("second-seed", "oracle") else prediction_seconds(apis.Detector(model), pair)
        add(row, ((student and results.get("student_scores")) or results["scores"])["target"], seconds, prediction)

    add_run("Source only", "source")
    add_run("SE + center", "se-center")
    if "default" in runs:
        add("Source only, the student's start", runs["default"]["source_only_scores"]["target"], 0, None)
    for name, scores in runs.get("downloads", {}).items():
        add(f"`{name.removeprefix('hf://')}`", scores, 0, scores["seconds"])
    for student, title in ((True, "`small`"), (False, "The default")):
        for run, which in (("default", "seed 0"), ("second-seed", "seed 1"), ("oracle", "oracle")):
            add_run(f"{title}, {which}", run, student)
    return cells


def table(columns: dict[str, dict[str, str]]) -> str:
    rows = dict.fromkeys(row for cells in sorted(columns.values(), key=len, reverse=True) for row in cells)
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [[row, *(cells.get(row, "") for cells in columns.values())] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streets", type=Path, help="the streets benchmark, with its foggy/ folder made")
    parser.add_argument("pairs", type=Path, help="the folder with blood/ and nuclei/")
    parser.add_argument("--out", type=Path, default=Path("work_dirs/accuracy"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs side by side")
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS, help="none prints the table so far")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    pairs, out = pairs_in(args.streets.absolute(), args.pairs.absolute()), args.out.absolute()
    folders = {name: folder_of(out, name) for name in pairs}
    if args.one:
        run, name = args.one
        work = score_downloads if run == "downloads" else partial(train, run)
        work = score_again if run == "source" and pairs[name].follows else work
        return work(pairs[name], folders[name])

    def start(run: str, name: str) -> None:
        for earlier in {("default", name), (run, pairs[name].follows)} - {(run, name)}:
            if earlier in jobs:
                jobs[earlier].result()
        if not (folders[name] / run / "results.json").exists():
            folders[name].mkdir(parents=True, exist_ok=True)
            env = os.environ | {"OMP_NUM_THREADS": "1", "MMDA_CACHE_DIR": str(folders[name] / "cache")}
            with (folders[name] / f"{run}.log").open("a") as log:
                subprocess.run([sys.executable, *sys.argv, "--one", run, name], env=env, stderr=log, check=True)

    jobs: dict[tuple[str, str | None], Any] = {}
    order = sorted(pairs, key=lambda name: bool(pairs[name].follows))
    with ThreadPoolExecutor(args.jobs) as pool:
        for job in ((run, name) for run in RUNS if run in args.runs for name in order):
            jobs[job] = pool.submit(start, *job)
    for job in jobs.values():
        job.result()
    torch.set_num_threads(1)
    print(table({name: column(pair, folders[name]) for name, pair in pairs.items()}))


if __name__ == "__main__":
    main()
