"""Stock MMDetection's Faster R-CNN with the settings of one of our configs: the oracle."""

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from stock_detector import stock_config

from mmda.structures import IGNORED


def stock_twin(cfg, ours):
    stock = MODELS.build(stock_config(cfg.model))
    stock.load_state_dict(ours.detector_state())
    return stock.train(ours.training)


def stock_inputs(stock, batch):
    images, samples = [], []
    for number, (height, width) in enumerate(batch.sizes.tolist()):
        images.append(batch.images[number, :height, :width].flip(-1).permute(2, 0, 1))  # it loads BGR
        sample = DetDataSample(metainfo={"img_shape": (height, width), "scale_factor": (1.0, 1.0)})
        if batch.truth is not None:
            boxes, labels = (part[number] for part in batch.truth)
            sample.gt_instances = InstanceData(bboxes=boxes[labels >= 0], labels=labels[labels >= 0])
            sample.ignored_instances = InstanceData(bboxes=boxes[labels == IGNORED])
        samples.append(sample)
    with torch.no_grad():
        return stock.data_preprocessor({"inputs": images, "data_samples": samples}, stock.training)
