"""The one definition of the learned networks, against the same layers of PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from vidsift.tokens.names import ARCHITECTURES
from vidsift.tokens.network import token_logits, weight_shapes
from vidsift.tokens.sequence import Grid
from vidsift.training.tokens.networks import TokenNetwork

pytestmark = pytest.mark.slow
GRID, WIDTH = Grid(2, 3, 4), 128


def by_pytorchs_layers(network, features):
    layer = network.get_submodule

    def mlp(name, values):
        *hidden, last = (m for m in layer(name).children() if isinstance(m, torch.nn.Linear))
        for each in hidden:
            values = functional.gelu(each(values))
        return last(values)

    def block(name, values):
        parts = layer(f"{name}.qkv.1")(layer(f"{name}.qkv.0")(values))
        heads = parts.unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        values = values + layer(f"{name}.out")(attended)
        return values + mlp(f"{name}.mlp", layer(f"{name}.mlp.0")(values))

    mixed = values = (features - network.centre) / network.scale
    for name in ("block", "block2", "block3"):
        mixed = block(name, mixed) if hasattr(network, name) else mixed
    logits = mlp("mlp", mixed)
    if hasattr(network, "around"):
        hidden = functional.gelu(layer("mlp.2")(functional.gelu(layer("mlp.0")(values))))
        volume = hidden.transpose(1, 2).unflatten(2, GRID)
        both = torch.cat([volume, volume.mean(dim=(3, 4), keepdim=True).expand_as(volume)], dim=1)
        around = layer("around.2")(functional.gelu(layer("around.0")(both)))
        logits = logits + around.flatten(2).transpose(1, 2)
    if hasattr(network, "context"):
        volume = layer("context.narrow")(values).transpose(1, 2).unflatten(2, GRID)
        near = layer("context.near.2")(functional.gelu(layer("context.near.0")(volume)))
        far = block("context.far.0", (volume + near).flatten(2).transpose(1, 2))
        logits = logits + layer("context.far.1")(far)
    return logits[..., 0]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@torch.no_grad()
def test_arrays_and_tensors_give_what_pytorchs_layers_give(architecture):
    torch.manual_seed(0)
    network, features = TokenNetwork(architecture, WIDTH), 3 * torch.randn(2, GRID.size, WIDTH)
    for weight in network.state_dict().values():
        weight += 0.2 * torch.rand_like(weight) * (weight.ndim == 1)
    weights = {name: values.numpy() for name, values in network.state_dict().items()}
    assert {name: each.shape for name, each in weights.items()} == weight_shapes(
        architecture, WIDTH
    )

    expected, ours = (
        by_pytorchs_layers(network, features),
        token_logits(weights, features.numpy(), GRID),
    )
    assert (ours.dtype, ours) == (np.float32, pytest.approx(expected.numpy(), abs=1e-5))
    torch.testing.assert_close(network(features, GRID), expected)
