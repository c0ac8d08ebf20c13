"""A wrapped detector against its own library, which is the oracle."""

import numpy as np
import pytest
import torch
from families import ONE_STAGE, TRANSFORMER_CONFIGS, stock_model, transformers_model
from PIL import Image
from stock_oracle import stock_inputs
from support import random_batch

from mmda import apis
from mmda.formats import load_image
from mmda.models.adaptation.objective import means, total_loss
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
