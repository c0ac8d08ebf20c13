"""Draw two domains, run the default method, and compare its model with the source-only one on the target."""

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
from mmda.runs.names import MODEL, REPORT

SHOWN, CAPTION = 4, 18
_EARLIER = ("data", "source", "adapted")  # the folders that a demo may have left


def run_demo(out: Path, iters: int) -> None:
    _clear(out)
    data, run = out / "data", out / "adapted"
    source = write_set(data / "clear", 120, hazy=False, seed=1)
    write_set(data / "hazy", 64, hazy=True, seed=2).unlink()  # the target has no labels
    target_val = {"labels": write_set(data / "hazy_val", 50, hazy=True, seed=3), "images": data / "hazy_val"}
    results = apis.adapt(source, data / "hazy", run, source_images=data / "clear", target_val=target_val, iters=iters)
    before, after = (results[key]["target"]["AP50"] for key in ("source_only_scores", "scores"))
    rows = {f"source only: AP50 {before:.1f}": run / "source_only" / MODEL, f"adapted: AP50 {after:.1f}": run / MODEL}
    _compare(rows, sorted((data / "hazy_val").iterdir())[:SHOWN]).save(out / "before_after.png")
    print(f"Target AP50, source only: {before:.1f}")
    print(f"Target AP50, adapted:     {after:.1f} ({after - before:+.1f})")
    print(f"Verdict without labels:   {results['verdict']['outcome']}")
    print(f"Picture: {out / 'before_after.png'}\nReport:  {run / REPORT}")


def _clear(out: Path) -> None:
    """Remove an earlier demo, and nothing else."""
    marker = out / ".mmda_demo"
    for folder in (out / name for name in _EARLIER):
        if folder.exists():
            if not marker.exists():
                raise InputError(f"{folder} exists, and is not from the demo. Choose another --out.")
            shutil.rmtree(folder)
    out.mkdir(parents=True, exist_ok=True)
    marker.touch()


def _compare(models: dict[str, Path], paths: list[Path]) -> Image.Image:
    images = [load_image(path) for path in paths]
    height, width = images[0].shape[:2]
    sheet = Image.new("RGB", (len(images) * (width + 2), len(models) * (height + CAPTION)), "white")
    for row, (caption, model) in enumerate(models.items()):
        detector, top = apis.Detector(model), row * (height + CAPTION)
        ImageDraw.Draw(sheet).text((2, top + 3), caption, "black")
        for column, image in enumerate(images):
            picture = draw_detections(image, detector(image), detector.classes, 0.5)
            sheet.paste(picture, (column * (width + 2), top + CAPTION))
    return sheet


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m mmda.demo", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("work_dirs/demo"))
    parser.add_argument("--iters", type=int, default=300, help="the length of the run")
    args = parser.parse_args()
    try:
        run_demo(args.out, args.iters)
    except MmdaError as error:
        sys.exit(f"error: {error}")
