"""The learned networks of LITE and of its supplement, on NumPy arrays or on tensors.

Training and both runtimes run this one definition. The widths are ours, fitted to the paper's
GFLOPs, and the weights' names are those in a trained scorer's file.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from vidsift.tokens.arrays import Array, Floats, library_of, softmax
from vidsift.tokens.cost import product
from vidsift.tokens.sequence import Grid

Weights: TypeAlias = Mapping[str, Array]
Shapes: TypeAlias = dict[str, tuple[int, ...]]

_HIDDEN = {"mlp": (384, 64), "global": (384, 64), "context": (384, 64), "mlp5": (384, 192, 64, 32)}
_BLOCKS = {"transformer": ("block",), "transformer3": ("block", "block2", "block3")}
_CONTEXT_WIDTH, _HEAD_WIDTH = 64, 64
# Formula 7.1.26 of Abramowitz and Stegun gives the error function to within 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_TERMS = 1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592


def layer_shapes(architecture: str, width: int) -> Shapes:
    """Return the shape of each layer's weight. A layer with one side is a layer norm."""
    shapes: Shapes = {}
    for name in _BLOCKS.get(architecture, ()):
        shapes |= _block_shapes(name, width)
    if architecture == "global":
        inner = _CONTEXT_WIDTH
        shapes["context.narrow"] = inner, width
        shapes["context.near.0"] = shapes["context.near.2"] = inner, inner, 3, 3, 3
        shapes |= _block_shapes("context.far.0", inner) | {"context.far.1": (1, inner)}
    if architecture == "context":
        inner = _CONTEXT_WIDTH
        shapes |= {"around.0": (inner, 2 * inner, 1, 3, 3), "around.2": (1, inner, 1, 3, 3)}
    hidden = () if architecture in _BLOCKS else _HIDDEN[architecture]
    widths = enumerate(pairwise((width, *hidden, 1)))
    return shapes | {f"mlp.{2 * number}": (after, before) for number, (before, after) in widths}


def weight_shapes(architecture: str, width: int) -> Shapes:
    shapes: Shapes = {"centre": (width,), "scale": (width,)}
    for name, shape in layer_shapes(architecture, width).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def token_logits(weights: Weights, features: Array, grid: Grid) -> Array:
    """From (clips, tokens, width) features that fill the grid to a logit for each token."""
    mixed = values = (features - weights["centre"]) / weights["scale"]
    for name in _BLOCKS["transformer3"]:
        if f"{name}.out.weight" in weights:
            mixed = _block(weights, name, mixed)
    if "around.0.weight" in weights:
        return _within_its_step(weights, values, grid)[..., 0]
    logits = _mlp(weights, "mlp", 0, mixed)
    if "context.narrow.weight" in weights:
        logits = logits + _context(weights, values, grid)
    return logits[..., 0]


def _block_shapes(name: str, width: int) -> Shapes:
    attention = {"qkv.0": (width,), "qkv.1": (3 * width, width), "out": (width, width)}
    mlp = {"mlp.0": (width,), "mlp.1": (4 * width, width), "mlp.3": (width, 4 * width)}
    return {f"{name}.{layer}": shape for layer, shape in (attention | mlp).items()}


def _context(weights: Weights, values: Array, grid: Grid) -> Array:
    """Run 3D convolutions for what is near, then self-attention for what is far."""
    narrow = _linear(weights, "context.narrow", values)
    near = _gelu(_convolved(weights, "context.near.0", narrow, grid))
    near = _convolved(weights, "context.near.2", near, grid)
    return _linear(weights, "context.far.1", _block(weights, "context.far.0", narrow + near))


def _within_its_step(weights: Weights, values: Array, grid: Grid) -> Array:
    """Add to the MLP what a token's neighbours and its step's mean say of it."""
    hidden = _gelu(_linear(weights, "mlp.2", _gelu(_linear(weights, "mlp.0", values))))
    by_step = hidden.reshape(len(values), grid.steps, grid.area, -1)
    means = (by_step.mean(axis=2, keepdims=True) + 0 * by_step).reshape(hidden.shape)
    both = library_of(values).concatenate([hidden, means], axis=-1)
    around = _gelu(_convolved(weights, "around.0", both, grid))
    return _linear(weights, "mlp.4", hidden) + _convolved(weights, "around.2", around, grid)


def _block(weights: Weights, name: str, values: Array) -> Array:
    clips, count, width = values.shape
    heads = width // _HEAD_WIDTH if width % _HEAD_WIDTH == 0 else 1
    parts = _linear(weights, f"{name}.qkv.1", _normed(weights, f"{name}.qkv.0", values))
    parts = parts.reshape(clips, count, 3, heads, -1)
    query, key, value = (parts[:, :, number].swapaxes(1, 2) for number in range(3))
    shares = softmax(product(query / (width // heads) ** 0.5, key.swapaxes(2, 3)))
    attended = product(shares, value).swapaxes(1, 2).reshape(values.shape)
    values = values + _linear(weights, f"{name}.out", attended)
    return values + _mlp(weights, f"{name}.mlp", 1, _normed(weights, f"{name}.mlp.0", values))


def _mlp(weights: Weights, name: str, number: int, values: Array) -> Array:
    """Its layers have every other number, from `number` on."""
    values = _linear(weights, f"{name}.{number}", values)
    while f"{name}.{(number := number + 2)}.weight" in weights:
        values = _linear(weights, f"{name}.{number}", _gelu(values))
    return values


def _convolved(weights: Weights, name: str, values: Array, grid: Grid) -> Array:
    """A convolution is a linear layer over each token's neighbours, with zeros outside."""
    kernel = tuple(weights[f"{name}.weight"].shape[2:])
    margins = [(side // 2, side // 2) for side in kernel]
    places = np.pad(np.arange(grid.size).reshape(grid), margins, constant_values=grid.size)
    around = np.lib.stride_tricks.sliding_window_view(places, kernel).reshape(grid.size, -1)
    padded = library_of(values).concatenate([values, 0 * values[:, :1]], axis=1)
    neighbours = padded[:, around.copy()].swapaxes(2, 3)
    return _linear(weights, name, neighbours.reshape(len(values), grid.size, -1))


def _linear(weights: Weights, name: str, values: Array) -> Array:
    weight = weights[f"{name}.weight"]
    return product(values, weight.reshape(len(weight), -1).T) + weights[f"{name}.bias"]


def _normed(weights: Weights, name: str, values: Array) -> Array:
    centred = values - values.mean(axis=-1, keepdims=True)
    unit = centred / ((centred**2).mean(axis=-1, keepdims=True) + 1e-5) ** 0.5
    return unit * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _gelu(values: Array) -> Array:
    erf = getattr(library_of(values), "erf", _erf)  # NumPy has none
    return values * (1 + erf(values * 0.5**0.5)) / 2


def _erf(values: Floats) -> Floats:
    base, series = 1 / (1 + _ERF_SCALE * np.abs(values)), np.zeros_like(values)
    for term in _ERF_TERMS:
        series = (series + term) * base
    erf: Floats = np.copysign(1 - series * np.exp(-(values**2)), values)
    return erf
