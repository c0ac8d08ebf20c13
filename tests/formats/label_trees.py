"""Small made-up data sets, as labelling tools lay them out."""

import json

import numpy as np
from PIL import Image

CAR = ("car", 10, 20, 30, 40)  # in a photo of the usual size
YOLO_CAR = "0 0.2 0.6 0.2 0.4\n"
CVAT_CAR = '<box label="car" xtl="10" ytl="20" xbr="30" ybr="40"/>'
CSV_HEADER = "filename,class,xmin,ymin,xmax,ymax\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def photo(path, size=(100, 50), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), dtype=np.uint8)).save(path)
    return path


def coco(boxes, names=("a.jpg",), classes=("car", "person"), size=(100, 50), first_id=1):
    """`boxes` are (image index, class name, [x, y, width, height]), with a score too for predictions."""
    return {
        "images": [
            {"id": i, "file_name": name, "width": size[0], "height": size[1]} for i, name in enumerate(names, first_id)
        ],
        "categories": [{"id": i, "name": name} for i, name in enumerate(classes, first_id)],
        "annotations": [
            {
                "id": i,
                "image_id": image + first_id,
                "category_id": classes.index(name) + first_id,
                "bbox": box,
            }
            | ({"score": score[0]} if score else {})
            for i, (image, name, box, *score) in enumerate(boxes, first_id)
        ],
    }


def voc(objects, size=(100, 50), filename="a.jpg"):
    """`objects` are (class name, x1, y1, x2, y2), with more XML too if wanted. The nth is on line n + 1."""
    head = f"<filename>{filename}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    lines = [
        f"<object>{''.join(more)}<name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x1, y1, x2, y2, *more in objects
    ]
    return f"<annotation>{head}\n{''.join(lines)}</annotation>"


def kitti(name, x1, y1, x2, y2):
    return f"{name} 0.00 0 -1.57 {x1} {y1} {x2} {y2} 1.5 1.6 3.9 0.4 1.4 20.1 -1.56\n"


def bdd_label(name, x1, y1, x2, y2, **attributes):
    return {"category": name, "attributes": attributes, "box2d": {"x1": x1, "y1": y1, "x2": x2, "y2": y2}}


def contents(labels):
    """{image name: [(class name or None, x1, y1, x2, y2), with "ignored" after a region's]}."""
    names = [*labels.classes, None]
    return {
        image.name: [
            (names[label], *box, *["ignored"] * crowd)
            for label, box, crowd in zip(image.labels, image.boxes.round(6).tolist(), image.crowd.tolist(), strict=True)
        ]
        for image in labels.images
    }


def tree(root, files):
    """`files` maps a path to its content, or to None for a photo."""
    for name, content in files.items():
        photo(root / name) if content is None else write(root / name, content)
    return root


def one_car(format, image="a.jpg"):
    """A label file's name and content."""
    stem = image.rpartition(".")[0]
    return {
        "coco": {"l.json": coco([(0, "car", [10, 20, 20, 20])], [image])},
        "voc": {f"{stem}.xml": voc([CAR], filename=image)},
        "yolo": {f"{stem}.txt": YOLO_CAR},
        "labelme": {f"{stem}.json": labelme([("car", "rectangle", [[30, 40], [10, 20]])], image)},
        "cvat": {"annotations.xml": cvat({f'name="{image}"': CVAT_CAR})},
        "csv": {"l.csv": f"{CSV_HEADER}{image},car,10,20,30,40\n"},
    }[format]


def labelme(shapes, image="a.jpg"):
    """`shapes` are (class name, shape type, points), with more keys too if wanted."""
    return {
        "version": "5.5.0",
        "flags": {},
        "shapes": [
            {"label": name, "points": points, "group_id": None, "shape_type": kind, **dict(*more)}
            for name, kind, points, *more in shapes
        ],
        "imagePath": image,
        "imageData": None,
        "imageHeight": 50,
        "imageWidth": 100,
    }


def cvat(images, classes=("car",)):
    """`images` maps an <image>'s attributes to its shapes."""
    labels = "".join(f"<label><name>{name}</name><type>any</type></label>" for name in classes)
    body = "".join(f'<image {own} width="100" height="50">\n{shapes}\n</image>\n' for own, shapes in images.items())
    meta = f"<version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{meta}\n{body}</annotations>\n'
