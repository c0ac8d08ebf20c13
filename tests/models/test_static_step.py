"""The step can be captured as one graph, and never reads a value back from the device."""

import pytest
import torch
from support import build_model, random_batch
from tiny_run import tiny_config


def everything_on():
    cfg = tiny_config("fused", model__backbone__adaptor_stages=[3])
    cfg.model.alignment = tiny_config("se-center").model.alignment
    return build_model(cfg)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_the_step_is_one_graph(device):
    """A meta tensor has no values, so any read by the host fails there. It takes a GPU's branches."""
    model, graphs = everything_on().to(device), []
    compiled = torch.compile(
        model, fullgraph=True, dynamic=False, backend=lambda graph, _: graphs.append(graph) or graph
    )
    for seed, size, boxes in [(0, (64, 96), 2), (1, (50, 70), 7)]:  # one bucket
        batches = {domain: random_batch(seed, [size], [boxes]).to(device) for domain in ("source", "target")}
        torch.manual_seed(0)
        losses = compiled(batches)
        sum(value for name, value in losses.items() if name.startswith("loss_")).backward()
    assert len(graphs) == 1
    if device == "cpu":
        torch.manual_seed(0)
        torch.testing.assert_close(losses, model(batches))
    model.after_update(0, 10)
