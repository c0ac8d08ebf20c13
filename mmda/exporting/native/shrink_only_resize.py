"""The one step of our resizing that MMDetection lacks. Exported configs import this module by name."""

import mmda.compat  # noqa: F401

from mmdet.datasets.transforms import Resize
from mmdet.registry import TRANSFORMS


@TRANSFORMS.register_module()
class ShrinkOnlyResize(Resize):
    """MMDetection's `Resize` with `keep_ratio`, which leaves an image that fits `scale` as it is."""

    def _resize_img(self, results: dict) -> None:
        size, scale = results["img"].shape[:2], results["scale"]
        if max(size) <= max(scale) and min(size) <= min(scale):
            results["scale"] = size[::-1]
        super()._resize_img(results)
