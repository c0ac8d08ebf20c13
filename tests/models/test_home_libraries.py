"""A wrapped detector against its own library, which is the oracle."""

import shutil
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from families import (
    CLASSES,
    ONE_STAGE,
    TRANSFORMER_CONFIGS,
    ZOO,
    family_config,
    saved_with,
    stirred,
    stock_model,
    transformers_model,
)
from mmdet.apis import inference_detector
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope
from PIL import Image
from stock_oracle import stock_inputs
from support import random_batch

from mmda import apis
from mmda.errors import InputError
from mmda.formats import load_image
from mmda.models.adaptation.objective import means, total_loss
from mmda.pipeline.driver import train
from mmda.runs.stored_detector import read_model


@pytest.mark.parametrize("family", ONE_STAGE)
def test_one_stage_losses_and_boxes_equal_stock(family, home_model):
    stock, ours = stock_model(family)[1], read_model(str(home_model(family)))[0].eval()
    batch = random_batch(0, [(64, 96), (64, 96)], [3, 0])
    inputs = stock_inputs(stock, batch)
    expected = means([stock(**inputs, mode="loss")])
    torch.testing.assert_close(means([ours.loss([batch])[0].losses]), expected, rtol=1e-3, atol=1e-5)
    with torch.no_grad():
        found, expected = ours.predict(batch), stock(**inputs, mode="predict")[0].pred_instances
    assert len(expected) > 3
    torch.testing.assert_close(found.scores[0][found.valid()[0]], expected.scores, rtol=0, atol=1e-4)
    torch.testing.assert_close(found.boxes[0, :3], expected.bboxes[:3], rtol=0, atol=1e-2)


def test_a_one_stage_detector_that_finds_nothing_gives_no_boxes(home_model, scenes):
    assert not len(apis.Detector(home_model("FCOS"), min_score=1)(scenes / "clear/0001.png").scores)


@pytest.mark.parametrize("family", TRANSFORMER_CONFIGS)
def test_a_transformers_model_gives_its_pipelines_boxes_and_its_total_loss(family, home_model, scenes):
    processor, model = transformers_model(family)
    image = np.asarray(Image.fromarray(load_image(scenes / "clear/0001.png")).resize((150, 100)))
    with torch.no_grad():
        output = model(**processor(image, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, threshold=0, target_sizes=[(100, 150)])
    found = apis.Detector(home_model(family), min_score=0, precision="float32")(image)
    best = expected["scores"].argmax()
    assert found.labels[0] == expected["labels"][best]
    assert found.scores[0] == pytest.approx(expected["scores"][best].item(), abs=1e-4)
    np.testing.assert_allclose(found.boxes[0], expected["boxes"][best].numpy().clip(0, [150, 100] * 2), atol=0.05)

    ours, batch = read_model(str(home_model(family)))[0].eval(), random_batch(0, [(64, 96)], [2])
    x1, y1, x2, y2 = (batch.truth.boxes[0, :2] / torch.tensor([96, 64] * 2)).T
    boxes = torch.stack([(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1], 1)
    labels = [{"class_labels": batch.truth.labels[0, :2], "boxes": boxes}]
    expected = model(pixel_values=ours.data_preprocessor(batch.images, batch.sizes), labels=labels).loss
    torch.testing.assert_close(total_loss(ours.loss([batch])[0].losses), expected, rtol=1e-4, atol=0)


def assert_gives_stock_boxes(path, cfg, stock, image):
    stock.cfg = cfg
    expected = inference_detector(stock, np.ascontiguousarray(image[..., ::-1])).pred_instances
    found = apis.Detector(path, precision="float32", tiles=False)(image)
    np.testing.assert_allclose(found.scores[:3], expected.scores[:3], atol=1e-4)
    np.testing.assert_allclose(found.boxes[:3], expected.bboxes[:3], atol=0.02)


@pytest.mark.parametrize("family", ONE_STAGE)
def test_a_checkpoint_gives_inference_detectors_boxes(family, home_model, scenes):
    """On a square, which RTMDet does not pad."""
    image = load_image(scenes / "clear/0001.png")[:, :64].repeat(3, 0).repeat(3, 1)
    assert_gives_stock_boxes(home_model(family), *stock_model(family), image)


def test_ssd_predicts_and_self_trains_but_is_not_aligned(scenes, tmp_path):
    init_default_scope("mmdet")
    cfg = Config.fromfile(ZOO / "ssd/ssdlite_mobilenetv2-scratch_8xb24-600e_coco.py")
    cfg.model.bbox_head.num_classes = len(CLASSES)
    torch.manual_seed(0)
    stock = stirred(MODELS.build(cfg.model))
    stock.bbox_head.loss_cls = None  # without it, stock SSD cannot predict
    path = saved_with(cfg, stock, tmp_path / "ssd.pth")
    assert_gives_stock_boxes(path, cfg, stock, load_image(scenes / "clear/0001.png"))
    quick = {"train_cfg__max_iters": 1, "data__source__val": None, "data__target__val": None}
    assert "loss_target_cls" in train(family_config(path, "aldi", scenes, tmp_path / "aldi", **quick))["history"][0]
    with pytest.raises(InputError, match="levels of one width"):
        train(family_config(path, "da", scenes, tmp_path / "da"))


@pytest.mark.parametrize(
    ("step", "size"),
    [
        ({"type": "Resize", "scale": 256, "keep_ratio": True}, (256, 171)),
        ({"type": "FixShapeResize", "width": 100, "height": 200}, (100, 200)),
        ({"type": "Resize", "scale_factor": 2.0}, None),
    ],
)
def test_a_test_size_is_followed_or_refused(step, size, tmp_path):
    cfg, stock = stock_model("RetinaNet")
    cfg.test_dataloader = cfg.val_dataloader = None
    cfg.test_pipeline = [step]
    with nullcontext() if size else pytest.raises(InputError, match="does not resize test images to one size"):
        detector = read_model(str(saved_with(cfg, stock, tmp_path / "own.pth")))[0]
        assert detector.data_preprocessor.resize.size(96, 64) == size


@pytest.mark.parametrize("family", ["detr", "rt_detr_v2"])
def test_a_processor_that_pads_to_a_square_is_followed(family, home_model, scenes, tmp_path):
    folder = shutil.copytree(home_model(family), tmp_path / "own")
    processor, model = transformers_model(family)
    square = {"size": {"max_height": 96, "max_width": 96}, "do_pad": True, "pad_size": {"height": 96, "width": 96}}
    (processor := type(processor)(**square)).save_pretrained(folder)
    image = load_image(scenes / "clear/0001.png")
    with torch.no_grad():
        output = model(**processor(image, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, threshold=0, target_sizes=[(96, 96)])
    expected = expected["boxes"].numpy().clip(0, [96, 64] * 2)
    apis.export(folder, tmp_path / "back", format="native")
    for path in (folder, tmp_path / "back"):
        found = apis.Detector(path, min_score=0, precision="float32")(image)
        assert np.abs(found.boxes[:, None] - expected).max(2).min(1).max() < 0.05
    (folder / "preprocessor_config.json").write_text("{")
    with pytest.raises(InputError, match="is damaged"):
        apis.Detector(folder)
