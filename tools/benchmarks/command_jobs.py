"""The inputs of `commands.py`, and each job's command lines. Paths are relative to the inputs' folder."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmda.demo.scenes import write_set
from mmda.presets import preset_config

SIZE, DRAWN = (640, 480), 200
DETECTIONS = 100  # an image, for `score`
TOOLS = Path(__file__).resolve().parents[1]
MMDA, CONFIG = ["-m", "mmda"], str(preset_config("small", "source"))
MODEL = "trained/model.pth"


class Job(NamedTuple):
    """Each writes to `out`."""

    command: list  # arguments for Python
    call: tuple  # a name in `mmda.apis`, and its arguments
    stock: list | None = None  # arguments for stock_commands.py
    keywords: dict | None = None  # of the call


def write_inputs(root: Path) -> None:
    for seed, name in enumerate(("source", "target", "scored")):
        write_set(root / name, DRAWN, hazy=name == "target", seed=seed, size=SIZE)


def images(name: str, count: int) -> str:
    """A folder of `count` images, with its COCO file beside it. Past the drawn ones, they repeat."""
    folder = Path(f"{name}{count}")
    if not folder.exists():
        folder.mkdir()
        drawn = json.loads(Path(f"{name}.json").read_text())
        labels = {"info": {}, "categories": drawn["categories"], "images": [], "annotations": []}
        for number in range(count):
            image = drawn["images"][number % DRAWN]
            Path(folder, f"{number}.png").hardlink_to(Path(name, image["file_name"]))
            labels["images"].append(image | {"id": number, "file_name": f"{number}.png"})
            for box in (box for box in drawn["annotations"] if box["image_id"] == image["id"]):
                own = {"id": len(labels["annotations"]) + 1, "image_id": number, "iscrowd": 0}
                labels["annotations"].append(box | own | {"area": box["bbox"][2] * box["bbox"][3]})
        Path(f"{folder}.json").write_text(json.dumps(labels))
    return str(folder)


def _data(**roles: str) -> dict:
    sets = {role: {"labels": f"{folder}.json", "images": folder} for role, folder in roles.items()}
    return {f"data.source.{role}.{key}": path for role, paths in sets.items() for key, path in paths.items()}


def _flags(options: dict) -> list[str]:
    return ["--cfg-options", *(f"{key}={value}" for key, value in options.items())]


def train(count: int, steps: int | None = None) -> Job:
    """One pass over `count` images, then scores on as many."""
    steps = steps or count
    source, scored = images("source", count), images("scored", steps)
    options = _data(train=source, val=scored)
    options |= {"train_cfg.max_iters": steps, "load_from": "start.pth", "work_dir": "out"}
    stock = ["train", "stock.py", "start.pth", source, scored, steps, "out"]
    return Job([TOOLS / "train.py", CONFIG, *_flags(options)], ("train", CONFIG, options), stock)


def start(count: int) -> Job:
    """20 steps, whatever the number of images."""
    return train(count, steps=20)


def test(count: int) -> Job:
    scored = images("scored", count)
    options = _data(val=scored) | {"work_dir": "out"}
    command = [TOOLS / "test.py", CONFIG, MODEL, *_flags(options)]
    return Job(command, ("evaluate", CONFIG, MODEL, options), ["test", "stock.py", MODEL, scored, "out"])


def predict(count: int) -> Job:
    folder = images("scored", count)
    command = [*MMDA, "predict", MODEL, folder, "--out", "out"]
    return Job(command, ("predict", MODEL, folder, "out"), ["predict", "stock.py", MODEL, folder, "out"])


def adapt(count: int) -> Job:
    """The default method, for as many steps as each domain has images."""
    source, target = images("source", count), images("target", count)
    sets = ["--source", f"{source}.json", "--source-images", source, "--target", target]
    keywords = {"source_images": source, "iters": count}
    command = [*MMDA, "adapt", *sets, "--out", "out", "--iters", count, "--labeller", "none"]
    keywords["labellers"] = ["none"]
    return Job(command, ("adapt", f"{source}.json", target, "out"), keywords=keywords)


def check(count: int) -> Job:
    folder = images("source", count)
    return Job([*MMDA, "check", f"{folder}.json", "--images", folder], ("check", f"{folder}.json", folder))


def score(count: int) -> Job:
    labels, rng = f"{images('source', count)}.json", np.random.default_rng(0)
    truth = json.loads(Path(labels).read_text())["annotations"]
    found = [
        {key: truth[n][key] for key in ("image_id", "category_id")}
        | {"bbox": (truth[n]["bbox"] * rng.normal(1, 0.1, 4)).round(2).tolist(), "score": round(rng.random(), 4)}
        for n in rng.integers(len(truth), size=count * DETECTIONS)
    ]
    Path("found.json").write_text(json.dumps(found))
    arguments = ["score", labels, "found.json"]
    return Job([*MMDA, *arguments], tuple(arguments), arguments)


def export(count: int) -> Job:
    return Job([*MMDA, "export", MODEL, "--out", "out"], ("export", MODEL, "out"))


def report(count: int) -> Job:
    """A comparison of `count` runs."""
    runs = [f"run{number}" for number in range(count)]
    for run in runs:
        shutil.copytree("trained", run, ignore=shutil.ignore_patterns("*.pth"), dirs_exist_ok=True)
    return Job([*MMDA, "report", *runs, "--out", "out"], ("report", runs, "out"))
