"""The 8-bit matrix product. docs/results/runtimes.md gives the reason for each step."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from vidsift.models.onnx import Floats
from vidsift.models.onnx.convert.graph import Graph

_GELU_FLOOR = 0.1701  # GELU never gives less than the negative of this
_GELU_ZERO = 16  # the byte that stands for zero after GELU, whose values are nearly all above it
_TINY = 1e-20


def hadamard(size: int) -> Floats:
    """Return an orthogonal matrix that spreads each value evenly. `size` is a power of two."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return matrix / np.float32(math.sqrt(size))


def rotated(weight: Floats, block: int) -> Floats:
    """Rotate the last axis in blocks."""
    return (weight.reshape(-1, block) @ hadamard(block)).reshape(weight.shape)


def rotate_heads(value: Floats, output: Floats, head_width: int) -> tuple[Floats, Floats]:
    """Rotate what each head passes from the value weights to the output weights, at no cost."""
    block = math.gcd(head_width, 64)
    return rotated(value.T, block).T, rotated(output, block)


def quantised(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return an (outputs, inputs) weight in whole numbers, and a scale for each output.

    AVX2 multiplies two neighbouring weights by bytes, and adds the products in 16 bits. That
    cannot overflow while the two add up to 128 at most, for 255 * 128 is below 2 ** 15.
    """
    pairs = np.abs(weight[:, :-1:2] + weight[:, 1::2]).max(axis=1, initial=_TINY)
    scales = np.maximum(np.abs(weight).max(axis=1), pairs) / 127  # rounding can add 1 to a pair
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


def product(
    graph: Graph, values: str, weight: Floats, *, rotation: int = 1, after_gelu: bool = False
) -> str:
    """Multiply (tokens, inputs) values by an (outputs, inputs) weight, with a scale a token."""
    values, (weight,) = _both_rotated(graph, values, [weight], rotation)
    if after_gelu:
        zero, levels, sizes = _GELU_ZERO, 255 - _GELU_ZERO, values
        least = _GELU_FLOOR / zero
    else:
        zero, levels, sizes, least = 128, 127, graph.node("Abs", values), _TINY
    steps = graph.node("Div", graph.node("ReduceMax", sizes, axes=[1]), graph.constant(levels))
    steps = graph.node("Max", steps, graph.constant(least))
    flat, zero_byte = graph.reshape(steps, -1), graph.constant(zero, np.uint8)
    zeros = graph.node("Expand", zero_byte, graph.node("Shape", flat))
    as_bytes = graph.node("QuantizeLinear", values, flat, zeros, axis=0)
    whole, scales = _constants(graph, weight)
    result = graph.fused(
        "MatMulIntegerToFloat", as_bytes, whole, graph.constant(1), scales, zero_byte
    )
    return graph.node("Mul", result, steps)


def products_of_normed(
    graph: Graph, values: str, weights: list[Floats], biases: list[Floats | None], rotation: int
) -> list[str]:
    """Multiply by several weights with one scale for all tokens, which takes fewer passes.

    That suits only tokens of about equal length, as they are after a layer norm.
    """
    values, weights = _both_rotated(graph, values, weights, rotation)
    as_bytes, step, zero = graph.several("DynamicQuantizeLinear", 3, values)
    results = []
    for weight, bias in zip(weights, biases, strict=True):
        whole, scales = _constants(graph, weight)
        added = () if bias is None else ("", graph.constant(bias))
        results.append(
            graph.fused("MatMulIntegerToFloat", as_bytes, whole, step, scales, zero, *added)
        )
    return results


def _both_rotated(
    graph: Graph, values: str, weights: list[Floats], rotation: int
) -> tuple[str, list[Floats]]:
    """Rotating both sides leaves the product as it is, and evens out the few huge channels."""
    width = weights[0].shape[1]
    if (block := math.gcd(rotation, width)) == 1:
        return values, weights
    blocks = graph.node("MatMul", graph.reshape(values, -1, block), graph.constant(hadamard(block)))
    return graph.reshape(blocks, -1, width), [rotated(weight, block) for weight in weights]


def _constants(graph: Graph, weight: Floats) -> tuple[str, str]:
    whole, scales = quantised(weight)
    return graph.constant(whole.T, np.int8), graph.constant(scales)
