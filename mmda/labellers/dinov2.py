"""DINOv2 (Oquab et al., 2023) as a frozen feature extractor, from its Hugging Face weights."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mmda.errors import InputError

PATCH, HEAD_SIZE, EPSILON = 14, 64, 1e-6
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_PROJECTION = "embeddings.patch_embeddings.projection"


class DINOv2:
    """The small, base or large model; its sizes are read off `state`.

    `depths` are fractions of the network. The tokens at each are joined along the channels.
    """

    def __init__(
        self, state: dict[str, Tensor], depths: Sequence[float], device: torch.device, dtype: torch.dtype
    ) -> None:
        blocks = sum(key.endswith("mlp.fc1.weight") for key in state)
        if not blocks or f"{_PROJECTION}.weight" not in state or "embeddings.register_tokens" in state:
            raise InputError("The foundation weights are not those of facebook/dinov2-small, -base or -large.")
        self.taps = [max(round(depth * blocks), 1) for depth in depths]
        self.channels = len(state["layernorm.weight"]) * len(self.taps)
        # Matrix products take `dtype`; the residual stream and the norms stay in float32.
        exact = ("norm", "lambda1", "cls_token", "position_embeddings")
        self.state = {k: v.to(device, torch.float32 if any(e in k for e in exact) else dtype) for k, v in state.items()}
        self.device, self.dtype = device, dtype

    @torch.no_grad()
    def __call__(self, image: Tensor) -> Tensor:
        """(H, W, 3) uint8 RGB, both sides multiples of PATCH, to (H / PATCH, W / PATCH, channels)."""
        pixels = image.to(self.device).float()
        pixels = ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(STD)).permute(2, 0, 1)[None]
        patches = F.conv2d(pixels.to(self.dtype), *self._layer(_PROJECTION), stride=PATCH)
        grid, positions = patches.shape[2:], self.state["embeddings.position_embeddings"]
        side = round((positions.shape[1] - 1) ** 0.5)
        layout = F.interpolate(positions[:, 1:].mT.unflatten(2, (side, side)), grid, mode="bicubic")
        first = self.state["embeddings.cls_token"] + positions[:, :1]
        tokens = torch.cat([first, (patches + layout).flatten(2).mT], 1)
        found = []
        for block in range(max(self.taps)):
            tokens = self._block(tokens, f"encoder.layer.{block}")
            found += [self._norm(tokens, "layernorm")[0, 1:]] * self.taps.count(block + 1)
        return torch.cat(found, 1).unflatten(0, grid)

    def _block(self, tokens: Tensor, name: str) -> Tensor:
        normed = self._norm(tokens, f"{name}.norm1")
        query, key, value = (
            F.linear(normed[0], *self._layer(f"{name}.attention.attention.{part}")).split(HEAD_SIZE, 1)
            for part in ("query", "key", "value")
        )
        # Head by head: on a CPU in bfloat16, twice as fast as the fused attention kernel.
        heads = zip(query, key, value, strict=True)
        mixed = torch.cat([(q * HEAD_SIZE**-0.5 @ k.T).softmax(1) @ v for q, k, v in heads], 1)
        mixed = F.linear(mixed, *self._layer(f"{name}.attention.output.dense"))
        tokens = tokens.addcmul(mixed, self.state[f"{name}.layer_scale1.lambda1"])
        hidden = F.gelu(F.linear(self._norm(tokens, f"{name}.norm2"), *self._layer(f"{name}.mlp.fc1")))
        return tokens.addcmul(
            F.linear(hidden, *self._layer(f"{name}.mlp.fc2")), self.state[f"{name}.layer_scale2.lambda1"]
        )

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return F.layer_norm(tokens, tokens.shape[-1:], *self._layer(name), eps=EPSILON).to(self.dtype)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.state[f"{name}.weight"], self.state[f"{name}.bias"]
