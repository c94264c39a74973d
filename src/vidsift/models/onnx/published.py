"""A model's folder as its publisher wrote it: settings in JSON, and weights in safetensors."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from vidsift.errors import ModelError, first_line
from vidsift.models.onnx import Floats, Integers

_SAMPLED_WEIGHTS = 24


class Published:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def settings(self, name: str) -> dict[str, Any]:
        """Return what a JSON file holds, or nothing if the publisher left that file out."""
        path = self.folder / name
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"cannot read {path}: {first_line(error)}") from None

    def tensor(self, name: str) -> Floats:
        with self._file_with(name) as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def under(self, prefix: str) -> Callable[[str], Floats]:
        """Return what reads the weights of one module."""
        return lambda name: self.tensor(prefix + name)

    def rows(self, name: str, ids: Integers) -> Floats:
        """Look up a table. The file is mapped, so only the rows that are asked for are read."""
        distinct, places = np.unique(ids, return_inverse=True)
        with self._file_with(name) as file:
            table = file.get_slice(name)
            found = np.concatenate([table[row : row + 1] for row in distinct.tolist()])
        return np.asarray(found[places], np.float32)

    def signature(self, *names: str) -> list[float]:
        """Return the sample of float weights by which a trained scorer knows its backbone."""
        steps = np.arange(_SAMPLED_WEIGHTS)
        flat = (self.tensor(name).ravel() for name in names)
        sampled = (values[steps * len(values) // _SAMPLED_WEIGHTS] for values in flat)
        return [float(f"{value:.4g}") for values in sampled for value in values.tolist()]

    @contextmanager
    def _file_with(self, name: str) -> Iterator[Any]:
        """Files are opened anew each time, so that the pages that were read leave the memory."""
        for path in sorted(self.folder.glob("*.safetensors")):
            try:
                with safe_open(path, "numpy") as file:
                    if name in file.keys():  # noqa: SIM118
                        if file.get_slice(name).get_dtype() == "BF16":
                            import ml_dtypes  # noqa: F401  (it teaches NumPy this type)
                        yield file
                        return
            except (OSError, SafetensorError) as error:
                raise ModelError(f"cannot read {path}: {first_line(error)}") from None
        raise ModelError(f"{self.folder} lacks the weights {name}")
