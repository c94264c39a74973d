"""The 8-bit matrix product. docs/runtimes.md gives the reason for each step."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from vidsift.models.onnx import Floats
from vidsift.models.onnx.convert.graph import Graph

_GELU_FLOOR = 0.1701  # GELU never gives less than the negative of this
_GELU_ZERO = 16  # the byte that stands for zero after GELU, whose values are nearly all above it
_TINY = 1e-20
_PRODUCT = "MatMulIntegerToFloat"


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


class Factor:
    """(tokens, inputs) values, rounded to bytes once for any number of products.

    Rotating both the values and the weight in blocks of `rotation` leaves the product as it is,
    and evens out the few huge channels. `source` is the kind of node that made the values.
    """

    def __init__(
        self, graph: Graph, values: str, width: int, rotation: int, source: str = ""
    ) -> None:
        self._graph, is_gelu = graph, source.endswith("Gelu")
        self._block = 1 if is_gelu else math.gcd(rotation, width)  # it would undo GELU's floor
        if self._block > 1:
            blocks = graph.reshape(values, -1, self._block)
            blocks = graph.node("MatMul", blocks, graph.constant(hadamard(self._block)))
            values = graph.reshape(blocks, -1, width)
        # After a layer norm, tokens are about equally long. One scale for all takes fewer passes.
        if source == "LayerNormalization":
            self._bytes, self._step, self._zero = graph.several("DynamicQuantizeLinear", 3, values)
            self._token_steps = None
            return
        if is_gelu:
            zero, levels, sizes = _GELU_ZERO, 255 - _GELU_ZERO, values
            least = _GELU_FLOOR / zero
        else:
            zero, levels, sizes, least = 128, 127, graph.node("Abs", values), _TINY
        largest = graph.node("ReduceMax", sizes, graph.constant([1], np.int64))
        steps = graph.node("Div", largest, graph.constant(levels))
        self._token_steps = graph.node("Max", steps, graph.constant(least))
        self._step, self._zero = graph.constant(1), graph.constant(zero, np.uint8)
        flat = graph.reshape(self._token_steps, -1)
        zeros = graph.node("Expand", self._zero, graph.node("Shape", flat))
        self._bytes = graph.node("QuantizeLinear", values, flat, zeros, axis=0)

    def times(self, weight: Floats, bias: Floats | None = None) -> str:
        """Multiply by an (outputs, inputs) weight."""
        graph = self._graph
        whole, scales = quantised(rotated(weight, self._block) if self._block > 1 else weight)
        operands = self._bytes, graph.constant(whole.T, np.int8), self._step, graph.constant(scales)
        if self._token_steps is None:
            added = () if bias is None else ("", graph.constant(bias))
            return graph.fused(_PRODUCT, *operands, self._zero, *added)
        result = graph.node("Mul", graph.fused(_PRODUCT, *operands, self._zero), self._token_steps)
        return result if bias is None else graph.node("Add", result, graph.constant(bias))


def product(graph: Graph, values: str, weight: Floats, *, rotation: int = 1) -> str:
    return Factor(graph, values, weight.shape[1], rotation).times(weight)


def float_product(graph: Graph, values: str, weight: Floats, bias: Floats | None = None) -> str:
    result = graph.node("MatMul", values, graph.constant(weight.T))
    return result if bias is None else graph.node("Add", result, graph.constant(bias))


def write_for_gpu(source: Path, target: Path) -> None:
    """Copy a graph with its products in floats, as only the CPU has ours. They share weights."""
    model = onnx.load(source, load_external_data=False)
    nodes = []
    for node in model.graph.node:
        if node.op_type != _PRODUCT:
            nodes.append(node)
            continue
        values, weight, step, scales, zero, *added = node.input
        (result,) = node.output
        left, right, exact = (f"{result}.{part}" for part in ("left", "right", "exact"))
        nodes += [
            helper.make_node("DequantizeLinear", [values, step, zero], [left]),
            # Unlike DequantizeLinear, these two are computed once, when the graph is loaded.
            helper.make_node("Cast", [weight], [f"{right}.whole"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{right}.whole", scales], [right]),
            helper.make_node("MatMul", [left, right], [exact]),
            helper.make_node("Sum", [exact, *added[1:]], [result]),
        ]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    target.write_bytes(model.SerializeToString())
