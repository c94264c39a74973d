"""From PyTorch to ONNX, checked against the original."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import onnxscript  # noqa: F401  the exporter needs it; missed here, not after hours of work
import torch
from numpy.typing import NDArray

from vidsift.errors import ModelError, first_line
from vidsift.models.onnx_model import OnnxModel

_Batch = NDArray[np.float32]
_TOLERANCE = 2e-3  # of the output's largest value


def to_onnx(
    model: torch.nn.Module, examples: Sequence[_Batch], *, any_length: bool = False
) -> bytes:
    """Trace on the first example and check on all. `any_length` frees the second axis."""
    model = model.cpu().eval()
    shapes = ({1: torch.export.Dim.DYNAMIC},) if any_length else None
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                model, (torch.from_numpy(examples[0]),), dynamic_shapes=shapes, verbose=False
            )
    except Exception as error:
        raise ModelError(f"cannot export the model to ONNX: {first_line(error)}") from None
    exported = without_notes(program.model_proto)
    runtime = OnnxModel(exported, "cpu")
    for example in examples:
        with torch.inference_mode():
            expected = model(torch.from_numpy(example)).numpy()
        difference = abs(runtime.run(example) - expected).max()
        if not difference <= _TOLERANCE * max(1.0, abs(expected).max()):
            raise ModelError(f"the ONNX export differs from PyTorch by {difference:.2g}")
    return exported


def without_notes(model: onnx.ModelProto) -> bytes:
    """The exporter's notes hold stack traces, with the paths of the machine that it ran on."""
    graph = model.graph
    values = *graph.input, *graph.output, *graph.value_info, *graph.initializer
    parts: list[Any] = [model, graph, *graph.node, *values]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    serialised: bytes = model.SerializeToString()
    return serialised


@contextmanager
def _quietly() -> Iterator[None]:
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
