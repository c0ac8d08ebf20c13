"""One model on small images, on a mosaic of them, and on enlarged copies. See docs/results.md."""

import argparse
import time
from dataclasses import replace

import cv2
import numpy as np

from mmda import apis
from mmda.formats import ImageRecord, load_image, read_labels
from mmda.scoring import score_detections

Picture = tuple[np.ndarray, ImageRecord]
COLUMNS, ROWS, ENLARGED = 12, 10, 24


def mosaic(parts: list[Picture]) -> Picture:
    """Of parts with one size."""
    pixels = np.vstack([np.hstack([own for own, _ in parts[n : n + COLUMNS]]) for n in range(0, len(parts), COLUMNS)])
    records = [record for _, record in parts]
    corners = [(n % COLUMNS * own.width, n // COLUMNS * own.height) for n, own in enumerate(records)]
    boxes = np.concatenate([own.boxes + np.tile(corner, 2) for own, corner in zip(records, corners, strict=True)])
    rest = {name: np.concatenate([getattr(own, name) for own in records]) for name in ("labels", "crowd")}
    return pixels, replace(records[0], width=pixels.shape[1], height=pixels.shape[0], boxes=boxes, **rest)


def enlarged(part: Picture, factor: int) -> Picture:
    pixels, record = cv2.resize(part[0], None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC), part[1]
    return pixels, replace(record, width=pixels.shape[1], height=pixels.shape[0], boxes=record.boxes * factor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "labels", "images"):
        parser.add_argument(name)
    args = parser.parse_args()
    tiled, whole = apis.Detector(args.model), apis.Detector(args.model, tiles=False)
    labels = read_labels(args.labels, args.images, classes=tiled.classes)
    parts = [(load_image(record.path), record) for record in labels.images[: COLUMNS * ROWS]]
    few = parts[:: len(parts) // ENLARGED]
    cases = [(f"{len(parts)} images", tiled, parts), ("As one mosaic", tiled, [mosaic(parts)])]
    cases += [("The mosaic with `--no-tiles`", whole, [mosaic(parts)]), (f"{len(few)} of them", tiled, few)]
    cases += [(f"Those at {n} times the size", tiled, [enlarged(own, n) for own in few]) for n in (2, 4)]
    print("| | AP50 | Processor seconds |\n|---|---|---|")
    for title, detector, pictures in cases:
        started = time.process_time()
        found = [detector(pixels) for pixels, _ in pictures]
        seconds, truth = time.process_time() - started, replace(labels, images=[own for _, own in pictures])
        print(f"| {title} | {score_detections(truth, found)['AP50']:.1f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
