"""A local captioner before it is loaded: its folder, its runtime, and what its files tell."""

from __future__ import annotations

from pathlib import Path

from vidsift.captions.presets import Preset
from vidsift.captions.pruning import Pruning
from vidsift.errors import UsageError
from vidsift.models.hub import read_config
from vidsift.models.onnx.store import Converted, require_family
from vidsift.models.runtimes import AUTO, ONNX, TORCH, choose_runtime
from vidsift.tokens.towers import require_tower

PURPOSE = "a local captioner"
# These bytes are for the libraries, the decoder, the frame selector and a prompt.
_ONNX_BESIDES_WEIGHTS, _TORCH_BESIDES_WEIGHTS = 400 * 2**20, 2**30


def runtime_for(name: str, preset: Preset, device: str, asked: str) -> str:
    """Only transformers' processors can split a frame into tiles, or limit its pixels."""
    if preset.tiles or preset.max_pixels:
        if asked == ONNX:
            raise UsageError(
                "--runtime onnx shows SmolVLM each frame as one picture, which this preset "
                "does not: use --preset generic, or --runtime torch"
            )
        asked = TORCH if asked == AUTO else asked
    if (runtime := choose_runtime(asked, name, device, PURPOSE)) == ONNX:
        require_family(name, "smolvlm")
    return runtime


def require_prunable(name: str, pruning: Pruning) -> None:
    if pruning.drops:
        require_tower(name, read_config(name)["model_type"])


def process_memory(folder: Path, runtime: str | None) -> int:
    """Estimate the bytes that a process needs to caption with this model on the CPU."""
    if runtime == ONNX:
        return Converted(folder).bytes + _ONNX_BESIDES_WEIGHTS
    stored = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    return 2 * stored + _TORCH_BESIDES_WEIGHTS  # 16-bit weights may be run in 32 bits
