"""A model's AP50 on a labelled set: as it is, as one mosaic, and in more pixels. See docs/results.md."""

import argparse
import time
from dataclasses import replace

import cv2
import numpy as np

from mmda import apis
from mmda.formats import ImageRecord, LabelSet, load_image, read_labels
from mmda.scoring import score_detections

Scene = tuple[np.ndarray, ImageRecord]


def mosaic(scenes: list[Scene], columns: int) -> Scene:
    cell = np.max([image.shape[1::-1] for image, _ in scenes], 0)
    width, height = (cell * [columns, -(-len(scenes) // columns)]).tolist()
    canvas, boxes = np.zeros((height, width, 3), np.uint8), []
    for number, (image, record) in enumerate(scenes):
        x, y = cell * [number % columns, number // columns]
        canvas[y : y + record.height, x : x + record.width] = image
        boxes.append(record.boxes + np.array([x, y, x, y]))
    labels, crowd = (np.concatenate([getattr(own, part) for _, own in scenes]) for part in ("labels", "crowd"))
    return canvas, ImageRecord("", "", width, height, np.concatenate(boxes), labels, crowd)


def enlarged(scene: Scene, times: int) -> Scene:
    image, own = scene
    record = replace(own, width=own.width * times, height=own.height * times, boxes=own.boxes * times)
    return cv2.resize(image, None, fx=times, fy=times, interpolation=cv2.INTER_CUBIC), record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "labels", "images"):
        parser.add_argument(name)
    parser.add_argument("--grid", type=int, nargs=2, default=(12, 10), help="the mosaic's columns and rows")
    parser.add_argument("--enlarged", type=int, default=20, help="images that are also seen at 4 times their size")
    args = parser.parse_args()
    labels = read_labels(args.labels, args.images)
    scenes = [(load_image(record.path), record) for record in labels.images[: args.grid[0] * args.grid[1]]]
    whole, few = mosaic(scenes, args.grid[0]), scenes[:: max(len(scenes) // args.enlarged, 1)]
    tiling, plain = (apis.Detector(args.model, classes=labels.classes, tiles=tiles) for tiles in (True, False))
    for title, detector, own in [
        (f"{len(scenes)} images", tiling, scenes),
        (f"Their mosaic, {whole[1].width}x{whole[1].height}", tiling, [whole]),
        ("The mosaic, with --no-tiles", plain, [whole]),
        (f"{len(few)} of the images", tiling, few),
        ("Those at 4 times their size", tiling, [enlarged(scene, 4) for scene in few]),
    ]:
        started = time.process_time()
        found = [detector(image) for image, _ in own]
        seconds = time.process_time() - started
        scores = score_detections(LabelSet("", labels.classes, [record for _, record in own]), found)
        print(f"| {title} | {scores['AP50']:.1f} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
