"""Every method, and what can be downloaded instead, on four pairs of domains. See docs/results.md.

Each run is a process with one thread. Finished ones are kept, so the same command goes on after a stop.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from mmda import apis
from mmda.formats import Detections, load_image, read_labels
from mmda.scoring import score_detections

DETR, OWLVIT = "hf://facebook/detr-resnet-50", "hf://google/owlvit-base-patch32"
STREET_WORDS = {"car": "vehicle", "truck": "vehicle", "bus": "vehicle", "person": "person"}
TIMED = 12  # images, for the prediction time
# In the order in which they run. The first starts from empty caches, and the last two use its files.
RUNS = ("default", "se-center", "source", "downloads", "oracle", "second-seed")


class Pair(NamedTuple):
    source: tuple[Path, Path]  # labels and images, as are the next two
    target: tuple[Path, Path]
    val: tuple[Path, Path]
    only: str | None = None  # the one class that is scored


def pairs_in(streets: Path, cells: Path) -> dict[str, Pair]:
    def street(labels: str, images: str) -> tuple[Path, Path]:
        return streets / f"{labels}.json", streets / images

    kitti, parts = street("kitti_train", "kitti/train"), ("source_train", "target_train", "target_val")
    return {
        "Foggy KITTI": Pair(kitti, street("kitti_train", "foggy/train"), street("kitti_val", "foggy/val")),
        "DAWN": Pair(kitti, street("dawn_train", "dawn/train"), street("dawn_val", "dawn/val"), "vehicle"),
        **{
            name.title(): Pair(*((cells / name / f"{part}.json", cells / name / part) for part in parts))
            for name in ("blood", "nuclei")
        },
    }


def train(run: str, pair: Pair, folder: Path) -> None:
    source, labelled_target, val = ({"labels": labels, "images": images} for labels, images in pair[:3])
    first = folder / "default"
    target, settings = pair.target[1], {}
    if run in ("source", "se-center"):
        settings = {"method": run, "baseline": False}
    elif run == "oracle":
        target = labelled_target | {"oracle": True}
        options = {"name": "oracle", "phases.audition.given": str(first / "labellers.json")}
        settings = {"baseline": first / "source_only/model.pth", "options": options}
    elif run == "second-seed":
        settings = {"seed": 1}
    apis.adapt(source, target, folder / run, target_val=val, resume=True, **settings)


def score_downloads(pair: Pair, folder: Path) -> None:
    """As a user would: by the classes' names, with car, truck and bus for a vehicle."""
    labels, scores = read_labels(*pair.val), {}
    street = STREET_WORDS if "vehicle" in labels.classes else {}
    for name, words in {DETR: street, OWLVIT: {n: n for n in labels.classes if n != "vehicle"} | street}.items():
        if words:
            detector, ours = apis.Detector(name, classes=list(words)), [labels.classes.index(n) for n in words.values()]
            started = time.process_time()
            found = list(detector.over_files([record.path for record in labels.images]))
            seconds = (time.process_time() - started) / len(found)
            scores[name] = score_detections(labels, [_merged(own, ours) for own in found]) | {"seconds": seconds}
    (folder / "downloads").mkdir(exist_ok=True)
    (folder / "downloads/results.json").write_text(json.dumps(scores))


def _merged(found: Detections, labels: list[int]) -> Detections:
    """Under our classes, after NMS at 0.5."""
    import torch
    from torchvision.ops import batched_nms

    boxes, scores, own = (
        torch.tensor(found.boxes).float(),
        torch.tensor(found.scores),
        torch.tensor(labels)[found.labels],
    )
    kept = batched_nms(boxes, scores, own, 0.5)
    return Detections(boxes[kept].numpy(), scores[kept].numpy(), own[kept].numpy())


def prediction_seconds(model: Path, pair: Pair) -> float:
    detector, images = apis.Detector(model), [load_image(r.path) for r in read_labels(*pair.val).images[:TIMED]]
    detector(images[0])
    started = time.process_time()
    for image in images:
        detector(image)
    return (time.process_time() - started) / len(images)


def column(pair: Pair, folder: Path) -> dict[str, str]:
    """For each row: AP50 / AP, processor minutes, and milliseconds an image."""
    runs = {path.parent.name: json.loads(path.read_text()) for path in folder.glob("*/results.json")}
    cells = {}

    def add(row: str, scores: dict[str, Any], seconds: float, prediction: float) -> None:
        own = scores["per_class"][pair.only] if pair.only else scores
        cells[row] = f"{own['AP50']:.1f} / {own['AP']:.1f} ({seconds / 60:.0f}, {prediction * 1000:.0f})"

    def add_run(row: str, run: str, model: str = "model.pth", key: str = "scores", without: float = 0) -> None:
        if results := runs.get(run):
            scores, seconds = results.get(key, results["scores"])["target"], results["timing"]["processor_seconds"]
            add(row, scores, seconds - without, prediction_seconds(folder / run / model, pair))

    def phase(run: str, name: str) -> float:
        return runs[run]["timing"]["phase_seconds"].get(name, 0) if run in runs else 0

    add_run("Source only", "source")
    add_run("SE + center", "se-center")
    for name, scores in runs.get("downloads", {}).items():
        add(name.removeprefix("hf://"), scores, 0, scores["seconds"])
    if "default" in runs:
        later = runs["default"]["timing"]["processor_seconds"] - phase("default", "source_only")
        add_run("The default's source-only phase", "default", "source_only/model.pth", "source_only_scores", later)
    add_run("`small`", "default", "student.pth", "student_scores", phase("default", "joining"))
    add_run("The default, seed 0", "default")
    add_run("The default, seed 1", "second-seed")
    add_run("Oracle, `small`", "oracle", "student.pth", "student_scores", phase("oracle", "joining"))
    add_run("Oracle, the default", "oracle")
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
    folders = {name: out / name.lower().replace(" ", "_") for name in pairs}
    if args.one:
        run, name = args.one
        return (
            score_downloads(pairs[name], folders[name])
            if run == "downloads"
            else train(run, pairs[name], folders[name])
        )

    def start(run: str, name: str) -> None:
        if run in ("oracle", "second-seed") and ("default", name) in jobs:
            jobs["default", name].result()
        if not (folders[name] / run / "results.json").exists():
            folders[name].mkdir(parents=True, exist_ok=True)
            env = os.environ | {"OMP_NUM_THREADS": "1", "MMDA_CACHE_DIR": str(folders[name] / "cache")}
            with (folders[name] / f"{run}.log").open("a") as log:
                subprocess.run([sys.executable, *sys.argv, "--one", run, name], env=env, stderr=log, check=True)

    jobs: dict[tuple[str, str], Any] = {}
    with ThreadPoolExecutor(args.jobs) as pool:
        for job in ((run, name) for run in RUNS if run in args.runs for name in pairs):
            jobs[job] = pool.submit(start, *job)
    for job in jobs.values():
        job.result()
    import torch

    torch.set_num_threads(1)
    print(table({name: column(pair, folders[name]) for name, pair in pairs.items()}))


if __name__ == "__main__":
    main()
