"""Write an ONNX graph node by node. Weights go straight to a file beside it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

OPSET, _IR_VERSION = 18, 8
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators
_INLINE_BYTES, _ALIGNMENT = 4096, 64
_Shape = Sequence[int | None] | None


class Graph:
    """Values are passed around by their names."""

    def __init__(self, folder: Path, name: str) -> None:
        self._path, self._weights = folder / f"{name}.onnx", folder / f"{name}.weights"
        self._names = (f"v{number}" for number in count())
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []
        self._shared: dict[tuple[Any, ...], str] = {}

    def input(self, name: str, dtype: DTypeLike = np.float32, shape: _Shape = None) -> str:
        self._inputs.append(_described(name, dtype, shape))
        return name

    def output(self, name: str, values: str = "", dtype: DTypeLike = np.float32) -> str:
        """Without `values`, a node that is added later must have an output of this name."""
        if values:
            self._nodes.append(helper.make_node("Identity", [values], [name]))
        self._outputs.append(_described(name, dtype))
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        array, name = np.asarray(values, dtype), next(self._names)
        if array.nbytes <= _INLINE_BYTES:
            key = array.dtype, array.shape, array.tobytes()
            if self._shared.setdefault(key, name) == name:
                self._constants.append(numpy_helper.from_array(array, name))
            return self._shared[key]
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, data_type=kind, dims=array.shape)
        tensor.data_location = TensorProto.EXTERNAL
        with self._weights.open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            place = {"location": self._weights.name, "offset": file.tell(), "length": array.nbytes}
            file.write(array.tobytes())
        for key_name, value in place.items():
            tensor.external_data.add(key=key_name, value=str(value))
        self._constants.append(tensor)
        return name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = next(self._names)
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def fused(self, kind: str, *inputs: str, also: tuple[str, ...] = (), **attributes: Any) -> str:
        """Add one of ONNX Runtime's own operators. `also` names its further outputs."""
        name = self.node(kind, *inputs, domain=_FUSED, **attributes)
        self._nodes[-1].output.extend(also)
        return name

    def reshape(self, values: str, *shape: int) -> str:
        return self.node("Reshape", values, self.constant(shape, np.int64))

    def several(self, kind: str, outputs: int, *inputs: str, **attributes: Any) -> list[str]:
        """Add a node that has several outputs."""
        self.node(kind, *inputs, **attributes)
        self._nodes[-1].output.extend(next(self._names) for _ in range(outputs - 1))
        return list(self._nodes[-1].output)

    def split(self, values: str, *widths: int) -> list[str]:
        return self.several("Split", len(widths), values, self.constant(widths, np.int64), axis=-1)

    def only_if(self, condition: str, values: str, step: Callable[[str], str]) -> str:
        """Apply `step` to the values where the condition holds, and pass them on otherwise."""

        def branch(build: Callable[[str], str]) -> Any:
            outer, self._nodes = self._nodes, []
            result = build(values)
            inner, self._nodes = self._nodes, outer
            return helper.make_graph(inner, result, [], [_described(result)])

        unchanged = branch(lambda same: self.node("Identity", same))
        return self.node("If", condition, then_branch=branch(step), else_branch=unchanged)

    def save(self, result: str, name: str = "output") -> Path:
        self._nodes.append(helper.make_node("Identity", [result], [name]))
        outputs = [_described(name), *self._outputs]
        graph = helper.make_graph(
            self._nodes, self._path.stem, self._inputs, outputs, self._constants
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        self._path.write_bytes(model.SerializeToString())
        return self._path


def _described(name: str, dtype: DTypeLike = np.float32, shape: _Shape = None) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape)
