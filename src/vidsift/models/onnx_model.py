"""An ONNX file with one input and one output, on a GPU where a provider is installed."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import ModelError, first_line

# Not Core ML or TensorRT: they compile for longer than a selection takes.
_GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider")


class OnnxModel:
    """Loads on the first call, so that decoding need not wait. Each call uses one core."""

    def __init__(self, file: Path | bytes, device: str = "auto") -> None:
        self.file, self._device = file, device
        self._name = file if isinstance(file, Path) else "the ONNX model"
        self._session: Any = None
        self._loading = threading.Lock()

    def load(self) -> None:
        with self._loading:
            if self._session is None:
                self._session = self._open()

    def run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        self.load()
        try:
            feed = {self._session.get_inputs()[0].name: batch}
            output: NDArray[np.float32] = self._session.run(None, feed)[0]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"cannot run {self._name}: {first_line(error)}") from None
        if not np.isfinite(output).all():
            raise ModelError(f"{self._name} gave values that are not numbers")
        return output

    def _open(self) -> Any:
        onnxruntime = import_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        providers = choose_providers(onnxruntime.get_available_providers(), self._device)
        try:
            return onnxruntime.InferenceSession(self.file, options, providers=providers)
        except Exception as error:
            raise ModelError(f"cannot load {self._name}: {first_line(error)}") from None


def import_runtime() -> Any:
    # Otherwise it stores a device id, reports to Microsoft, and delays the exit by 0.1 s.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def choose_providers(installed: list[str], device: str) -> list[str]:
    gpus = [name for name in _GPU_PROVIDERS if name in installed and device in ("auto", "cuda")]
    if device == "cuda" and not gpus:
        raise ModelError("ONNX Runtime has no GPU provider: replace onnxruntime by onnxruntime-gpu")
    return [*gpus, "CPUExecutionProvider"]
