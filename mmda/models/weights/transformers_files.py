"""A transformers detector, from the hub or from a folder that `save_pretrained` wrote."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch import Tensor

from mmda.errors import InputError
from mmda.models.detectors.transformers.network import MASKED, check_model_type, plain_config
from mmda.models.weights.hub import WEIGHTS, download, is_hub_name

CONFIG, PROCESSOR = "config.json", "preprocessor_config.json"
_REMEDY = f"give the folder that holds {CONFIG}, {PROCESSOR} and {WEIGHTS}"


def model_type_of(name: str) -> Any:
    config = Path(download(name, CONFIG, _REMEDY)) if is_hub_name(name) else Path(name, CONFIG)
    try:
        return json.loads(config.read_bytes()).get("model_type")
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"{name} is not a transformers model: it has no readable {CONFIG}.") from error


def model_folder(name: str, more_files: Sequence[str] = ()) -> Path:
    """Downloaded, if it is on the hub."""
    if not is_hub_name(name):
        return Path(name)
    files = (CONFIG, PROCESSOR, *more_files, WEIGHTS)
    paths = [download(name, file, f"give the folder that holds {', '.join(files)}") for file in files]
    return Path(paths[0]).parent


def read_transformers(name: str) -> tuple[dict[str, Any], list[str], dict[str, Tensor]]:
    """Its settings, classes and weights."""
    check_model_type(model_type := model_type_of(name))
    folder = model_folder(name)
    import transformers

    try:
        with quiet_library():
            network, report = transformers.AutoModelForObjectDetection.from_pretrained(
                folder, trust_remote_code=False, local_files_only=True, output_loading_info=True, dtype="float32"
            )
            processor = _image_processor(folder, model_type)
    except Exception as error:  # the library has no one type for a bad folder
        raise InputError(f"{name} is damaged, or transformers cannot load it: {error}") from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} is not a whole detector: {missing[0]} is missing.")
    spec = {
        "type": "TransformersDetector",
        "config": json.loads(json.dumps(plain_config(network.config.to_dict()))),
        "num_classes": network.config.num_labels,
        "data_preprocessor": pixel_settings(processor, model_type, name),
        "boxes_of_canvas": bool(_canvas_side(processor)),
    }
    return spec, _distinct([network.config.id2label[n] for n in range(spec["num_classes"])]), network.state_dict()


@contextmanager
def quiet_library() -> Iterator[None]:
    """Without its progress bars and load reports. What matters in them is checked, and said as an error."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def default_processor(model_type: str) -> Any:
    """The class of the image processor that the library pairs with a model."""
    import transformers

    kinds = {"rt_detr": "RTDetr", "rt_detr_v2": "RTDetr", "d_fine": "RTDetr", "yolos": "Yolos"}
    kinds |= {"conditional_detr": "ConditionalDetr", "deformable_detr": "DeformableDetr"}
    return getattr(transformers, f"{kinds.get(model_type, 'Detr')}ImageProcessor")


def _image_processor(folder: Path, model_type: str) -> Any:
    kind = default_processor(model_type)
    if not any((folder / file).exists() for file in (PROCESSOR, "processor_config.json")):
        print(f"{folder} has no {PROCESSOR}, so the defaults of {kind.__name__} are used.", file=sys.stderr)
        return kind()
    return kind.from_pretrained(folder, local_files_only=True)


def _canvas_side(processor: Any) -> int | None:
    """If every image is padded to one size."""
    return processor.pad_size["width"] if getattr(processor, "do_pad", False) and processor.pad_size else None


def pixel_settings(processor: Any, model_type: str, name: str) -> dict[str, Any]:
    scale = 1 / processor.rescale_factor if processor.do_rescale else 1.0
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0] * 3, [1] * 3)
    size = {key: value for key, value in dict(processor.size).items() if value}
    if size.keys() == {"height", "width"}:
        resize = {"long_side": size["width"], "short_side": size["height"], "keep_ratio": False}
    elif size.keys() == {"shortest_edge", "longest_edge"}:
        resize = {"long_side": size["longest_edge"], "short_side": size["shortest_edge"]}
    elif size.keys() == {"max_height", "max_width"} and len(set(size.values())) == 1:
        resize = {"long_side": size["max_width"], "short_side": size["max_height"]}
    else:
        raise InputError(f"{name} resizes images by {size}, which mmda does not follow.")
    if not processor.do_resize:
        resize |= {"enlarge": False, "keep_ratio": True}
    canvas = _canvas_side(processor)
    if canvas and (set(dict(processor.pad_size).values()) - {None} != {canvas} or resize["long_side"] > canvas):
        raise InputError(f"{name} pads images to {processor.pad_size}. mmda follows only a square that they fit in.")
    return {
        "type": "BatchPreprocessor",
        "mean": [value * scale for value in mean],
        "std": [value * scale for value in std],
        "resize": resize | {"style": "transformers"},
        "pad_size_divisor": canvas or (1 if model_type in MASKED else 16 if model_type == "yolos" else 32),
    }


def _distinct(names: list[str]) -> list[str]:
    """COCO's unused ids are all called N/A."""
    return [name if name not in names[:number] else f"{name} {number}" for number, name in enumerate(names)]
