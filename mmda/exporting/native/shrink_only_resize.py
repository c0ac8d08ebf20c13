"""The one step of our resizing that MMDetection lacks. Exported configs import this module by name."""

from typing import Any

import mmda.compat  # noqa: F401

from mmdet.datasets.transforms import Resize
from mmdet.registry import TRANSFORMS


@TRANSFORMS.register_module()
class ShrinkOnlyResize(Resize):
    """MMDetection's `Resize` with `keep_ratio`, which enlarges no image by more than `zoom`."""

    def __init__(self, *, zoom: float = 1.0, **resize: Any) -> None:
        super().__init__(**resize)
        self.zoom = zoom

    def _resize_img(self, results: dict) -> None:
        size, scale = results["img"].shape[:2], results["scale"]
        if max(size) * self.zoom <= max(scale) and min(size) * self.zoom <= min(scale):
            results["scale"] = tuple(side * self.zoom for side in size)
        super()._resize_img(results)
