"""Repairs to the upstream packages. Import this before MMDetection."""

import warnings

from mmda.compat.module_loaders import provide_find_loader
from mmda.compat.opencv import require_opencv

require_opencv()
provide_find_loader()

from mmda.compat.config_names import accept_mmda_configs  # noqa: E402
from mmda.compat.eager_imports import import_without_transformers  # noqa: E402
from mmda.compat.mmcv_ops import provide_mmcv_ops  # noqa: E402

provide_mmcv_ops()
accept_mmda_configs()
import_without_transformers()
# MMDetection's point generator sets it off in every one-stage detector, and nothing is wrong.
warnings.filterwarnings("ignore", "torch.meshgrid: in an upcoming release")
