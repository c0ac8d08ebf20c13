"""Runs that start from a model, from class names or from ten target labels. See docs/results.md.

It goes on from the folder of accuracy.py, whose models it starts from and compares with. Finished runs are kept.
"""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import OWLVIT, STREET_WORDS, Pair, figures, folder_of, pairs_in, table

from mmda import apis
from mmda.errors import InputError
from mmda.formats import read_labels

PAIRS, RUNS = ("DAWN", "Blood", "Nuclei"), ("source-free", "names", "picks", "ten-labels")
LABELLED, DRAWS, FINE_TUNING = 10, 3, 300


def some_labels(pair: Pair, folder: Path, draw: int | None) -> dict[str, Path]:
    """The benchmark's own, in place of a person's corrections: for a random draw, or for what `pick` chooses."""
    coco = json.loads(pair.target[0].read_text())
    names = [image["file_name"] for image in coco["images"]]
    if draw is not None:
        names = np.random.default_rng(draw).choice(names, LABELLED, replace=False).tolist()
    else:
        if not (folder / "picked").exists():
            apis.pick(folder / "default/student.pth", pair.target[1], folder / "picked", count=LABELLED)
        names = [Path(record.name).name for record in read_labels(folder / "picked").images]
    coco["images"] = [image for image in coco["images"] if Path(image["file_name"]).name in names]
    kept = {image["id"] for image in coco["images"]}
    assert len(kept) == LABELLED
    coco["annotations"] = [box for box in coco["annotations"] if box["image_id"] in kept]
    path = folder / f"labels_{'picked' if draw is None else draw}.json"
    path.write_text(json.dumps(coco))
    return {"labels": path, "images": pair.target[1]}


def work(run: str, pair: Pair, folder: Path, iters: int | None) -> None:
    source, _, val = ({"labels": labels, "images": images} for labels, images in pair[:3])

    def adapt(name: str, source: Any, **settings: Any) -> None:
        if not (folder / name / "results.json").exists():
            apis.adapt(
                source, pair.target[1], folder / name, target_val=val, resume=True, **{"iters": iters} | settings
            )

    if run == "source-free":
        adapt(run, None, init=folder / "source/model.pth")
    elif run == "ten-labels":
        adapt(run, source, target_labels=some_labels(pair, folder, None), preset="small")
    elif run == "picks":
        plain = {"init": folder / "source/model.pth", "method": "source", "iters": FINE_TUNING}
        for draw in (None, *range(DRAWS)):
            adapt(f"plain-{draw}", source, target_labels=some_labels(pair, folder, draw), **plain)
    else:
        classes = read_labels(*pair.source).classes
        aliases = {word: own for word, own in STREET_WORDS.items() if own in classes and word != own}
        try:
            adapt(run, None, classes=classes, aliases=aliases)
        except InputError as error:
            (folder / run / "refused.txt").write_text(str(error))


def column(pair: Pair, folder: Path) -> dict[str, str]:
    runs = {path.parent.name: json.loads(path.read_text()) for path in folder.glob("*/results.json")}

    def cell(*names: str, student: bool = True) -> str:
        found = [(student and runs[n].get("student_scores")) or runs[n]["scores"] for n in names if n in runs]
        return ", ".join(figures(own["target"], pair) for own in found)

    return {
        "Source only": cell("source"),
        "`--init` of that model, without the source": cell("source-free"),
        "`small`, with the source": cell("default"),
        "`small`, with the source and 10 picked labels": cell("ten-labels"),
        "`small`, oracle": cell("oracle"),
        "Plain training on the source and those 10": cell("plain-None"),
        "The same on 10 random ones": cell(*(f"plain-{draw}" for draw in range(DRAWS))),
        "OWL-ViT": figures(runs["downloads"][OWLVIT], pair) if "downloads" in runs else "",
        "Class names alone": "refused" if (folder / "names/refused.txt").exists() else cell("names", student=False),
        "Its student": cell("names"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streets", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--out", type=Path, default=Path("work_dirs/accuracy"))
    parser.add_argument("--only", nargs="+", choices=PAIRS, default=PAIRS)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS, help="none prints the table so far")
    parser.add_argument("--iters", type=int, help="in place of the default length")
    args = parser.parse_args()
    pairs = pairs_in(args.streets.absolute(), args.pairs.absolute())
    folders = {name: folder_of(args.out.absolute(), name) for name in args.only}
    for name, folder in folders.items():
        os.environ["MMDA_CACHE_DIR"] = str(folder / "cache")
        for run in args.runs:
            work(run, pairs[name], folder, args.iters)
    print(table({name: column(pairs[name], folder) for name, folder in folders.items()}))


if __name__ == "__main__":
    main()
