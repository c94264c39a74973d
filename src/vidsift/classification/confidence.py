"""A cheap classifier whose confidence tells an easy clip: an ONNX file or a transformers model."""

from __future__ import annotations

import math
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from vidsift.errors import ModelError, first_line, needs_extra, require_extra
from vidsift.models.hub import fetch_classifier, fingerprint
from vidsift.models.onnx.pictures import shrink
from vidsift.models.onnx_model import OnnxModel, helper_device
from vidsift.spacing import even_indices
from vidsift.tokens.arrays import Floats, softmax
from vidsift.tokens.cost import charge

_FREE_FRAMES, _FREE_SIDE = 8, 172  # where an ONNX file leaves them open; MoViNet-A0's side


class ConfidenceModel(Protocol):
    identity: str

    def probabilities(self, clip: Floats) -> Floats:
        """`clip` is (frames, 3, height, width) RGB from 0 to 1."""


def load_confidence(name: str, device: str) -> ConfidenceModel:
    if name.lower().endswith(".onnx"):
        if not Path(name).is_file():
            raise ModelError(f"{name}: no such file", "unknown_model")
        return OnnxConfidence(Path(name), device)
    purpose = "a confidence model that is no ONNX file"
    require_extra("torch", purpose, "torch", "transformers")  # before a long download
    with needs_extra("torch", purpose):
        from vidsift.classification.torch_confidence import TorchConfidence

    return TorchConfidence(fetch_classifier(name), device)


class OnnxConfidence:
    def __init__(self, path: Path, device: str) -> None:
        import onnx

        self._model, self.identity = OnnxModel(path, helper_device(device)), fingerprint(path)
        try:
            self._proto = onnx.load(path)
            dimensions = self._proto.graph.input[0].type.tensor_type.shape.dim
        except Exception as error:  # the errors of onnx and protobuf share no base class
            raise ModelError(f"cannot load {path}: {first_line(error)}") from None
        sides = [each.dim_value for each in dimensions][1:]
        if len(sides) not in (3, 4) or 3 not in (sides[0], sides[1], sides[-1]):
            raise ModelError(
                f"{path} must take a batch of RGB pictures or clips, not the shape {sides}"
            )
        self._colours = next(n for n in (len(sides) - 1, 0, 1) if sides[n] == 3)
        *frames, height, width = (side for n, side in enumerate(sides) if n != self._colours)
        self._frames = (frames[0] or _FREE_FRAMES) if frames else None
        self._size = height or _FREE_SIDE, width or _FREE_SIDE

    def probabilities(self, clip: Floats) -> Floats:
        frames = clip[even_indices(len(clip), self._frames or 1)]
        frames = shrink(frames, *self._size)
        batch = np.moveaxis(frames if self._frames else frames[0], -3, self._colours)[None]
        self._shape = batch.shape
        output = self._model.run(np.ascontiguousarray(batch)).ravel().astype(np.float32)
        charge(self._cost)
        is_softmaxed = output.min() >= 0 and abs(output.sum() - 1) < 1e-3
        return output if is_softmaxed else np.asarray(softmax(output))

    @cached_property
    def _cost(self) -> int:
        """Count the convolutions and matrix products whose shapes can be inferred."""
        import onnx

        for dimension, side in zip(
            self._proto.graph.input[0].type.tensor_type.shape.dim, self._shape, strict=True
        ):
            dimension.dim_value = side
        del self._proto.graph.value_info[:]
        graph = onnx.shape_inference.infer_shapes(self._proto, data_prop=True).graph
        shapes = {each.name: list(each.dims) for each in graph.initializer}
        for each in (*graph.input, *graph.value_info, *graph.output):
            shapes[each.name] = [side.dim_value or 1 for side in each.type.tensor_type.shape.dim]
        total = 0
        for node in graph.node:
            if node.op_type in ("Conv", "Gemm", "MatMul"):
                first, second, result = (
                    shapes.get(n) or [0] for n in (*node.input[:2], node.output[0])
                )
                total += math.prod(result) * (
                    math.prod(second[1:]) if node.op_type == "Conv" else first[-1]
                )
        return total
