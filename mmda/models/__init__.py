"""Detectors and their parts. Tensor shapes are listed in `mmda.datasets.batch`."""

import mmda.compat  # noqa: F401

from mmda.models.backbones.se_adaptor_resnet import SEAdaptorResNet
from mmda.models.dense_heads.rpn_head import BatchedRPNHead
from mmda.models.detectors.domain_adaptive import DomainAdaptiveFasterRCNN
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.domain_heads.alignment import AdversarialAlignment
from mmda.models.domain_heads.classifier import ImageDomainHead, InstanceDomainHead
from mmda.models.foundation.token_dataset import TokenDataset
from mmda.models.foundation.token_pyramid import TokenPyramid
from mmda.models.layers.gradient_reversal import GradientReversal
from mmda.models.layers.preprocessor import BatchPreprocessor
from mmda.models.layers.se_adaptor import SEAdaptorBank
from mmda.models.losses.center_loss import DomainCenterLoss
from mmda.models.losses.domain_losses import DomainConsistencyLoss
from mmda.models.roi_heads.res_layer import FoldedResLayer
from mmda.models.roi_heads.roi_head import BatchedRoIHead
from mmda.models.self_training.augmentation import StrongView
from mmda.models.self_training.distillation import SoftDistillation
from mmda.models.self_training.pseudo_labels import FusedBoxes, LabellerBoxes
from mmda.models.self_training.teacher import MeanTeacher

__all__ = [
    "AdversarialAlignment",
    "BatchPreprocessor",
    "BatchedFasterRCNN",
    "BatchedRPNHead",
    "BatchedRoIHead",
    "DomainAdaptiveFasterRCNN",
    "DomainCenterLoss",
    "DomainConsistencyLoss",
    "FoldedResLayer",
    "FusedBoxes",
    "GradientReversal",
    "ImageDomainHead",
    "InstanceDomainHead",
    "LabellerBoxes",
    "MeanTeacher",
    "SEAdaptorBank",
    "SEAdaptorResNet",
    "SoftDistillation",
    "StrongView",
    "TokenDataset",
    "TokenPyramid",
]
