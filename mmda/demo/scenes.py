"""Drawn scenes of three shapes: clear for the source, and behind haze for the target."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

CLASSES = ("disc", "square", "triangle")


def draw_scene(rng: np.random.Generator, size: tuple[int, int]) -> tuple[Image.Image, list[tuple[int, list[int]]]]:
    """An image, and each shape's class and COCO box. Shapes sit in separate cells, so none hides another."""
    width, height = size
    ground = rng.integers(20, 110, (4, 6, 3), dtype=np.uint8)
    image = Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC)
    pen, shapes = ImageDraw.Draw(image), []
    cell = min(width // 3, height // 2)
    for place in rng.choice(6, rng.integers(2, 5), replace=False):
        side = int(rng.uniform(0.4, 0.9) * cell)
        x, y = (int(start * cell + rng.integers(cell - side)) for start in (place % 3, place // 3))
        label, colour = int(rng.integers(len(CLASSES))), tuple(rng.integers(130, 256, 3).tolist())
        right, bottom = x + side - 1, y + side - 1
        if CLASSES[label] == "triangle":
            pen.polygon([(x, bottom), (right, bottom), (x + side // 2, y)], colour)
        else:
            (pen.ellipse if CLASSES[label] == "disc" else pen.rectangle)((x, y, right, bottom), colour)
        shapes.append((label, [x, y, side, side]))
    return image, shapes


def add_haze(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    visible = rng.uniform(0.05, 0.1)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(1))) * visible + rng.uniform(190, 220) * (1 - visible)
    return Image.fromarray((pixels + rng.normal(0, 5, pixels.shape)).clip(0, 255).astype(np.uint8))


def write_set(folder: Path, count: int, *, hazy: bool, seed: int, size: tuple[int, int] = (192, 128)) -> Path:
    """Write `count` images into `folder`, and their COCO file beside it. Returns that file."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    images: list[dict] = []
    annotations: list[dict] = []
    for number in range(1, count + 1):
        image, shapes = draw_scene(rng, size)
        (add_haze(image, rng) if hazy else image).save(folder / f"{number:04}.png")
        images.append({"id": number, "file_name": f"{number:04}.png", "width": size[0], "height": size[1]})
        for label, box in shapes:
            annotations.append({"id": len(annotations) + 1, "image_id": number, "category_id": label + 1, "bbox": box})
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    labels = folder.with_suffix(".json")
    labels.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return labels
