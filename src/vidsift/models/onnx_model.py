"""An ONNX file with one input and one output, on a GPU where a provider is installed."""

from __future__ import annotations

import logging
import os
import sys
import threading
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import ModelError, first_line

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# Not Core ML or TensorRT: they compile for longer than a selection takes. So does MIGraphX, but it
# is all that AMD's GPUs have from ONNX Runtime 1.23 on, so it serves when a GPU is demanded.
_GPU_PROVIDERS = {
    "auto": (_CUDA, "ROCMExecutionProvider"),
    "cuda": (_CUDA, "ROCMExecutionProvider", "MIGraphXExecutionProvider"),
}
_redirecting = threading.Lock()  # two threads would restore standard output in the wrong order


class OnnxModel:
    """Loads on the first call, so that decoding need not wait. Each call uses one core."""

    def __init__(self, file: Path | bytes, device: str = "auto") -> None:
        self.file, self._device = file, device
        self._name = file if isinstance(file, Path) else "the ONNX model"
        self._session: Any = None
        self._refusal = ""  # kept, so that not every frame tries the GPU again
        self._loading = threading.Lock()

    def load(self) -> None:
        with self._loading:
            if self._session is None:
                self._session = self._open()
            if self._refusal:
                raise ModelError(self._refusal)

    def start_loading(self) -> None:
        """Load on another core, beside imports or decoding. A failure is raised by `run`."""

        def load() -> None:
            with suppress(ModelError):
                self.load()

        if self._session is None and not self._loading.locked():
            import_runtime()  # This holds the interpreter's lock, so a thread would gain nothing.
            threading.Thread(target=load).start()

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
            if providers == [_CPU]:
                return onnxruntime.InferenceSession(self.file, options, providers=providers)
            session = open_on_gpu(onnxruntime, self.file, options, providers)
        except Exception as error:
            raise ModelError(f"cannot load {self._name}: {first_line(error)}") from None
        if session.get_providers() == [_CPU]:
            cause = f"ONNX Runtime cannot start its {providers[0]}: check the GPU's libraries"
            if self._device == "cuda":
                self._refusal = cause
            else:
                logging.getLogger("vidsift").warning(f"{cause}; the CPU is used instead")
        return session


def open_on_gpu(onnxruntime: Any, file: Path | bytes, options: Any, providers: list[str]) -> Any:
    """Without the GPU's libraries, ONNX Runtime prints on standard output and takes the CPU."""
    with _redirecting, redirect_stdout(sys.stderr):
        if _CUDA in providers and hasattr(onnxruntime, "preload_dlls"):  # from version 1.21 on
            onnxruntime.preload_dlls()  # otherwise it misses the libraries that pip installed
        session = onnxruntime.InferenceSession(file, options, providers=providers)
    session.disable_fallback()  # a run that fails would print there too
    return session


def import_runtime() -> Any:
    # Otherwise it stores a device id, reports to Microsoft, and delays the exit by 0.1 s.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def choose_providers(installed: list[str], device: str) -> list[str]:
    gpus = [name for name in _GPU_PROVIDERS.get(device, ()) if name in installed]
    if device == "cuda" and not gpus:
        raise ModelError("ONNX Runtime has no GPU provider: replace onnxruntime by onnxruntime-gpu")
    return [*gpus, _CPU]


def helper_device(device: str) -> str:
    """Return the device for a small model that serves a large one on `device`.

    Only the large one needs the GPU, so the small one takes it if it can.
    """
    return "auto" if device == "cuda" else device
