"""Fill a weightless graph, as scripts/export_graphs.py writes it, with a checkpoint's weights."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, helper, numpy_helper

from vidsift.models.onnx import Floats
from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.products import Factor

EXPORTED = Path(__file__).with_name("exported")
_ROTATION = 32


def fill(
    graph: Graph,
    part: str,
    weights: Callable[[str], Floats],
    *inputs: str,
    has_outliers: bool = False,
    **attributes: Any,
) -> list[str]:
    """Add an exported part to `graph`, and return its outputs.

    The part's inputs after `inputs` are asked of `weights` by name, one at a time, so that little
    is in memory. `attributes`, such as `num_heads`, replace those of its nodes. A model that
    `has_outliers` gets none of the shortcuts that `Factor` takes after a norm or a GELU.
    """
    exported = _read(part)
    names = {"": ""} | {own.name: given for own, given in zip(exported.input, inputs, strict=False)}
    for tensor in exported.initializer:
        array = numpy_helper.to_array(tensor)
        names[tensor.name] = graph.constant(array, array.dtype)
    sources = {name: node.op_type for node in exported.node for name in node.output}
    factors: dict[str, Factor] = {}  # Products of the same values round them only once.

    def linear(node: NodeProto, rank: int, rotation: int = _ROTATION) -> str:
        values, (weight, *bias) = node.input[0], map(weights, node.input[1:])
        weight = weight.reshape(len(weight), -1)
        if values not in factors:
            width = weight.shape[1]
            rows = names[values] if rank == 2 else graph.reshape(names[values], -1, width)
            source = "" if has_outliers else sources.get(values, "")
            factors[values] = Factor(graph, rows, width, rotation, source)
        result = factors[values].times(weight, *bias)
        if rank == 2:
            return result
        outer = graph.node("Shape", names[values], end=-1)
        shape = graph.node("Concat", outer, graph.constant([len(weight)], np.int64), axis=0)
        return graph.node("Reshape", result, shape)

    for node in exported.node:
        own = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        own |= {name: attributes[name] for name in own.keys() & attributes.keys()}
        if node.op_type == "Linear":
            names[node.output[0]] = linear(node, **own)
            continue
        names |= {name: graph.constant(weights(name)) for name in node.input if name not in names}
        given = (names[name] for name in node.input)
        results = graph.several(node.op_type, len(node.output), *given, domain=node.domain, **own)
        names |= zip(node.output, results, strict=True)
    return [names[output.name] for output in exported.output]


@cache
def _read(part: str) -> GraphProto:
    return onnx.load(EXPORTED / f"{part}.onnx").graph
