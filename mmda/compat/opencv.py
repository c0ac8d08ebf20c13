"""MMEngine pulls in opencv-python, which needs libGL. Slim servers lack it."""

import importlib

from mmda.errors import MmdaError

REMEDY = "pip uninstall -y opencv-python && pip install --force-reinstall --no-deps opencv-python-headless"


class OpenCVError(MmdaError, ImportError):
    """OpenCV is installed but does not load."""


def require_opencv() -> None:
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        raise OpenCVError(f"OpenCV does not load ({error}). To repair it, run: {REMEDY}") from error
