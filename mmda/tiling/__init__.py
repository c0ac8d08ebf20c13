"""Looking at a large image piece by piece. Nothing here imports torch."""

from mmda.tiling.search import tiled
from mmda.tiling.windows import Tiling, Window

__all__ = ["Tiling", "Window", "tiled"]
