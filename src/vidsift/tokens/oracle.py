"""What each token is worth to a known answer, from the gradient of its logit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from vidsift.tokens.arrays import Objective
from vidsift.tokens.attention_flow import AttentionFlow
from vidsift.tokens.backbones.torch_base import TorchBackbone, WatchedLayer
from vidsift.tokens.sequence import Tokens


def oracle_maps(
    backbone: TorchBackbone,
    tokens: Tokens,
    objective: Objective,
    first: int = 0,
    *,
    with_flow: bool = False,
) -> tuple[dict[str, Tensor], Tensor]:
    """Return each oracle's (clips, tokens) values, and the backbone's outputs.

    Grad-CAM comes before its ReLU, which would leave many ties. Gradients flow through the last
    block only, and never into the model's weights.
    """
    flow = AttentionFlow()
    with torch.inference_mode(False), torch.no_grad():
        with flow if with_flow else nullcontext():
            tokens = backbone.run(tokens, first, backbone.depth - 1)
        entering = tokens.values.clone().requires_grad_()
        layers = backbone.cam_layer, backbone.gradient_layer
        with torch.enable_grad(), _watching(layers[0]) as cam, _watching(layers[1]) as norm:
            # Where the gradient is read after the last block, it has to be carried through that.
            with flow if with_flow and backbone.gradient_layer else nullcontext():
                last = backbone.run(
                    replace(tokens, values=entering), backbone.depth - 1, backbone.depth
                )
            outputs = backbone.pool(last)
            watched = cam[0], norm[0] if norm else entering
            gradients = torch.autograd.grad(objective(outputs).sum(), watched)

        def by_token(values: Tensor) -> Tensor:
            flat = values.float().reshape(len(entering), -1, values.shape[-1])
            return flat[:, -tokens.count :]  # without a class token

        weights = by_token(gradients[0]).mean(dim=1, keepdim=True)
        maps = {
            "grad-cam": (by_token(watched[0]) * weights).sum(dim=-1),
            "grad-norm": by_token(gradients[1]).norm(dim=-1),
        }
        if with_flow:
            worth = functional.pad(maps["grad-norm"], (int(tokens.class_token is not None), 0))
            maps["flow"] = flow.carried_back(worth)[:, -tokens.count :]
        return maps, outputs.detach()


@contextmanager
def _watching(layer: WatchedLayer | None) -> Iterator[list[Tensor]]:
    seen: list[Tensor] = []
    if layer is None:
        yield seen
        return
    hook = layer.module.register_forward_hook(
        lambda _, inputs, output: seen.append(inputs[0] if layer.side == "input" else output)
    )
    try:
        yield seen
    finally:
        hook.remove()
