"""Which library runs a large model: ONNX Runtime in 8 bits, or PyTorch."""

from __future__ import annotations

import platform
import sys
from importlib.util import find_spec
from pathlib import Path

from vidsift.errors import UsageError, require_extra
from vidsift.models import SIGLIP_BASE, SMOLVLM_MEDIUM, SMOLVLM_SMALL

AUTO, ONNX, TORCH = RUNTIMES = "auto", "onnx", "torch"

_CHECKED_ON_ONNX = SIGLIP_BASE, SMOLVLM_SMALL, SMOLVLM_MEDIUM  # Their quality in 8 bits is known.
_ROOT = Path("/")
_GPU_FILES = "dev/nvidiactl", "dev/kfd", "dev/dxg"  # NVIDIA, AMD, and any under WSL
_WINDOWS_GPU_DRIVERS = "nvcuda", "amdhip64_6", "amdhip64_7"


def check_runtime(runtime: str) -> None:
    if runtime not in RUNTIMES:
        raise UsageError(f"runtime must be one of {', '.join(RUNTIMES)}, not {runtime!r}")


def choose_runtime(asked: str, model: str, device: str, purpose: str) -> str:
    """Return `ONNX` or `TORCH`. If that one cannot serve, fail before anything is downloaded."""
    check_runtime(asked)
    if asked == ONNX:
        if device not in ("auto", "cpu"):
            raise UsageError(f"--runtime onnx runs on the CPU: for {device}, use --runtime torch")
        return ONNX
    if asked == AUTO and model.partition("@")[0] in _CHECKED_ON_ONNX and not _wants_gpu(device):
        return ONNX
    require_extra("torch", f"{purpose} on PyTorch", "torch", "transformers")
    return TORCH


def may_use_gpu(device: str) -> bool:
    """Go by the machine's drivers, since asking PyTorch would take seconds."""
    if device != "auto":
        return device != "cpu"
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    if sys.platform == "win32":
        from ctypes.util import find_library

        return any(map(find_library, _WINDOWS_GPU_DRIVERS))
    return any((_ROOT / name).exists() for name in _GPU_FILES)


def _wants_gpu(device: str) -> bool:
    if device != "auto":
        return device != "cpu"
    if not (may_use_gpu(device) and find_spec("torch") and find_spec("transformers")):
        return False
    from vidsift.models.torch_runtime import torch_device

    return torch_device(device).type != "cpu"
