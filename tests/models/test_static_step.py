"""The step can be captured as one graph, and never reads a value back from the device."""

import pytest
import torch
from support import as_pseudo, build_model, random_batch
from tiny_run import UNTRAINED, tiny_config

from mmda.apis.training import load_config
from mmda.presets import preset_config


def everything_on():
    cfg = tiny_config("fused", model__backbone__adaptor_stages=[3])
    cfg.model.alignment = tiny_config("se-center").model.alignment
    return build_model(cfg)


def distilling():
    return build_model(tiny_config("aldi"))


def the_papers():
    few = {"model.train_cfg.rpn_proposal.nms_pre": 20, "model.train_cfg.rpn_proposal.max_per_img": 6}
    return build_model(load_config(preset_config("c4", "se-center"), UNTRAINED | few))


@pytest.mark.parametrize(
    ("build", "device"), [(everything_on, "cpu"), (everything_on, "meta"), (distilling, "meta"), (the_papers, "meta")]
)
def test_the_step_is_one_graph(build, device):
    """A meta tensor has no values, so any read by the host fails there. It takes a GPU's branches."""
    model, graphs = build().to(device), []
    compiled = torch.compile(
        model, fullgraph=True, dynamic=False, backend=lambda graph, _: graphs.append(graph) or graph
    )
    for seed, size, boxes in [(0, (64, 96), 2), (1, (50, 70), 7)]:  # one bucket
        batches = {domain: random_batch(seed, [size], [boxes]).to(device) for domain in ("source", "target")}
        batches["target"] = as_pseudo(batches["target"])
        torch.manual_seed(0)
        losses = compiled(batches)
        sum(value for name, value in losses.items() if name.startswith("loss_")).backward()
    assert len(graphs) == 1
    if device == "cpu":
        torch.manual_seed(0)
        torch.testing.assert_close(losses, model(batches))
    model.after_update(0, 10)
