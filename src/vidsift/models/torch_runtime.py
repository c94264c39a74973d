"""What every PyTorch model here shares: the device, and strict loading."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from vidsift.errors import ModelError, UsageError, VidsiftError, first_line
from vidsift.system import core_count

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def torch_device(name: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(device for device, there in present.items() if there)
    if not present[name]:
        raise ModelError(f"PyTorch finds no {name} device on this machine")
    if os.environ.get("VIDSIFT_THREADS"):
        torch.set_num_threads(core_count())
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 only where the hardware has it. Emulated, it is several times slower."""
    if name := os.environ.get("VIDSIFT_DTYPE"):
        if name not in _DTYPES:
            raise UsageError(f"VIDSIFT_DTYPE must be {' or '.join(_DTYPES)}, not {name!r}")
        return _DTYPES[name]
    if device.type == "cuda":
        is_fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_fast = device.type == "cpu" and torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if is_fast else torch.float32


def is_out_of_memory(error: BaseException) -> bool:
    phrases = "out of memory", "can't allocate memory"  # on MPS and on the CPU it has no own class
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        phrase in str(error) for phrase in phrases
    )


def numpy_call(model: torch.nn.Module) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
    """Return a function that runs the model on an array, wherever the model is."""

    def run(batch: NDArray[np.float32]) -> NDArray[np.float32]:
        with torch.inference_mode():
            output = model(torch.from_numpy(batch).to(next(model.parameters()).device))
        array: NDArray[np.float32] = output.cpu().numpy()
        return array

    return run


@contextmanager
def loading(name: object) -> Iterator[None]:
    """Model libraries fail in many ways; say which model it was, in one line."""
    try:
        yield
    except (VidsiftError, ModuleNotFoundError):
        raise
    except Exception as error:
        raise ModelError(f"cannot load {name}: {first_line(error)}") from None


def load_weights(model: torch.nn.Module, path: Path) -> None:
    """Extra tensors in the file are allowed; missing or misshapen ones are not."""
    with loading(path):
        stored = load_file(path)
    wanted = model.state_dict()
    for key, tensor in wanted.items():
        if key not in stored:
            raise ModelError(f"{path} lacks the weight {key}")
        if stored[key].shape != tensor.shape:
            shapes = f"{list(stored[key].shape)}, not {list(tensor.shape)}"
            raise ModelError(f"{path}: the weight {key} has the shape {shapes}")
    model.load_state_dict({key: stored[key] for key in wanted})
