"""Detectors, the adapter and their parts. Tensor shapes are listed in `mmda.structures`."""

import mmda.compat  # noqa: F401

from mmda.models.adaptation.adapter import DomainAdapter, DomainAdaptiveFasterRCNN
from mmda.models.adaptation.alignment import AdversarialAlignment
from mmda.models.adaptation.augmentation import StrongView
from mmda.models.adaptation.distillation import SoftDistillation
from mmda.models.adaptation.objective import Objective
from mmda.models.adaptation.self_training import FusedBoxes, LabellerBoxes, TeacherBoxes
from mmda.models.adaptation.teacher import MeanTeacher
from mmda.models.backbones.convnext import TimmConvNeXt
from mmda.models.backbones.se_adaptor_resnet import SEAdaptorResNet
from mmda.models.detectors.base import Detector
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.detectors.one_stage import OneStageDetector
from mmda.models.detectors.open_vocabulary import OpenVocabularyDetector
from mmda.models.detectors.transformers import TransformersDetector
from mmda.models.domain_heads.classifier import ImageDomainHead, InstanceDomainHead
from mmda.models.layers.gradient_reversal import GradientReversal
from mmda.models.layers.preprocessor import BatchPreprocessor
from mmda.models.layers.se_adaptor import SEAdaptorBank
from mmda.models.losses.center_loss import DomainCenterLoss
from mmda.models.losses.domain_losses import DomainConsistencyLoss
from mmda.models.losses.scale_loss import DomainScaleLoss

__all__ = [
    "AdversarialAlignment",
    "BatchPreprocessor",
    "BatchedFasterRCNN",
    "Detector",
    "DomainAdapter",
    "DomainAdaptiveFasterRCNN",
    "DomainCenterLoss",
    "DomainConsistencyLoss",
    "DomainScaleLoss",
    "FusedBoxes",
    "GradientReversal",
    "ImageDomainHead",
    "InstanceDomainHead",
    "LabellerBoxes",
    "MeanTeacher",
    "Objective",
    "OneStageDetector",
    "OpenVocabularyDetector",
    "SEAdaptorBank",
    "SEAdaptorResNet",
    "SoftDistillation",
    "StrongView",
    "TeacherBoxes",
    "TimmConvNeXt",
    "TransformersDetector",
]
