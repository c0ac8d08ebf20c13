"""Draw two domains, train without and with adaptation, and compare the two on the target."""

import argparse
import shutil
import sys
from pathlib import Path

from PIL import Image, ImageDraw

from mmda import apis
from mmda.demo.scenes import write_set
from mmda.errors import InputError, MmdaError
from mmda.formats import load_image
from mmda.report.detections import draw_detections

METHODS = {"source": "source", "adapted": "aldi"}  # folder: method
SHOWN, CAPTION = 4, 18


def run_demo(out: Path, iters: int) -> None:
    _clear(out)
    data = out / "data"
    source = write_set(data / "clear", 200, hazy=False, seed=1)
    write_set(data / "hazy", 200, hazy=True, seed=2).unlink()  # the target has no labels
    target_val = write_set(data / "hazy_val", 100, hazy=True, seed=3)
    scores = {}
    for folder, method in METHODS.items():
        print(f"Training {out / folder} (--method {method})", flush=True)
        results = apis.adapt(
            source,
            data / "hazy",
            out / folder,
            source_images=data / "clear",
            target_val={"labels": target_val, "images": data / "hazy_val"},
            method=method,
            iters=iters,
            baseline=method != "source" and out / "source" / "model.pth",
        )
        scores[folder] = results["scores"]["target"]["AP50"]
    _compare(out, scores, sorted((data / "hazy_val").iterdir())[:SHOWN]).save(out / "before_after.png")
    print(f"Target AP50, source only: {scores['source']:.1f}")
    print(f"Target AP50, adapted:     {scores['adapted']:.1f} ({scores['adapted'] - scores['source']:+.1f})")
    print(f"Verdict without labels:   {results['verdict']['outcome']}")
    print(f"Picture: {out / 'before_after.png'}\nReport:  {out / 'adapted' / 'report.html'}")


def _clear(out: Path) -> None:
    """Remove an earlier demo, and nothing else."""
    marker = out / ".mmda_demo"
    for folder in (out / name for name in ("data", *METHODS)):
        if folder.exists():
            if not marker.exists():
                raise InputError(f"{folder} exists, and is not from the demo. Choose another --out.")
            shutil.rmtree(folder)
    out.mkdir(parents=True, exist_ok=True)
    marker.touch()


def _compare(out: Path, scores: dict[str, float], paths: list[Path]) -> Image.Image:
    images = [load_image(path) for path in paths]
    height, width = images[0].shape[:2]
    sheet = Image.new("RGB", (len(images) * (width + 2), len(scores) * (height + CAPTION)), "white")
    for row, (folder, score) in enumerate(scores.items()):
        detector, top = apis.Detector(out / folder / "model.pth"), row * (height + CAPTION)
        ImageDraw.Draw(sheet).text((2, top + 3), f"{folder}: AP50 {score:.1f}", "black")
        for column, image in enumerate(images):
            picture = draw_detections(image, detector(image), detector.classes, 0.5)
            sheet.paste(picture, (column * (width + 2), top + CAPTION))
    return sheet


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m mmda.demo", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("work_dirs/demo"))
    parser.add_argument("--iters", type=int, default=400, help="steps of each run")
    args = parser.parse_args()
    try:
        run_demo(args.out, args.iters)
    except MmdaError as error:
        sys.exit(f"error: {error}")
