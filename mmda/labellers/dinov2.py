"""transformers' DINOv2 (Oquab et al., 2023) as a frozen feature extractor, from a file of weights alone."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models.precision import DTYPES, autocast
from mmda.models.weights.transformers_files import quiet_library

PATCH, HEAD_SIZE = 14, 64
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_NOT_DINOV2 = "The foundation weights are not those of facebook/dinov2-small, -base or -large."


class DINOv2:
    """The small, base or large model; its sizes are read off `state`.

    `depths` are fractions of the network. The tokens at each are joined along the channels.
    """

    def __init__(self, state: dict[str, Tensor], depths: Sequence[float], device: torch.device, precision: str) -> None:
        self.network, self.device, self.precision = _network(state).to(device), device, precision
        self.taps = [max(round(depth * self.network.config.num_hidden_layers), 1) for depth in depths]
        self.channels = self.network.config.hidden_size * len(self.taps)
        if device.type == "cpu" and precision == "bfloat16":
            self.network.set_attn_implementation(_head_by_head.__name__)
        for module in self.network.modules():  # cast once, where autocast would cast at every call
            if isinstance(module, nn.Linear):
                module.to(DTYPES[precision])

    @torch.no_grad()
    def __call__(self, image: Tensor) -> Tensor:
        """(H, W, 3) uint8 RGB, both sides multiples of PATCH, to (H / PATCH, W / PATCH, channels)."""
        pixels = image.to(self.device).float()
        pixels = ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(STD)).permute(2, 0, 1)[None]
        with autocast(self.precision, self.device):
            states = self.network(pixels, output_hidden_states=True).hidden_states
        tokens = torch.cat([self.network.layernorm(states[tap][0, 1:].float()) for tap in self.taps], 1)
        return tokens.unflatten(0, [side // PATCH for side in image.shape[:2]])


def _network(state: dict[str, Tensor]) -> Any:
    hidden = [tensor for key, tensor in state.items() if key.endswith("mlp.fc1.weight")]
    if not hidden or "embeddings.position_embeddings" not in state or "embeddings.register_tokens" in state:
        raise InputError(_NOT_DINOV2)
    from transformers import AttentionInterface, Dinov2Config, Dinov2Model

    AttentionInterface.register(_head_by_head.__name__, _head_by_head)
    _, positions, width = state["embeddings.position_embeddings"].shape
    config = Dinov2Config(
        hidden_size=width,
        num_hidden_layers=len(hidden),
        num_attention_heads=width // HEAD_SIZE,
        mlp_ratio=len(hidden[0]) // width,
        image_size=round((positions - 1) ** 0.5) * PATCH,
        use_mask_token=False,
    )
    with quiet_library():
        loaded: Any = Dinov2Model.from_pretrained(
            None, config=config, state_dict=dict(state), dtype=torch.float32, output_loading_info=True
        )
    network, report = loaded
    if report["missing_keys"]:
        raise InputError(_NOT_DINOV2)
    return network


def _head_by_head(module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float, **__: Any) -> Any:
    """On a CPU in bfloat16, twice as fast as the fused attention kernel. For one image."""
    heads = zip(query[0], key[0], value[0], strict=True)
    return torch.stack([(q * scaling @ k.T).softmax(1) @ v for q, k, v in heads], 1)[None], None
