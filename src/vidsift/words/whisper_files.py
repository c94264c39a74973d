"""Find a Whisper model by its name, in the layout of transformers or of CTranslate2."""

from __future__ import annotations

import os
import re
from pathlib import Path

from vidsift.errors import ModelError
from vidsift.models.hub import fetch, is_hub_id, local_state
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.store import Converted

_SIZES = r"(tiny|base|small|medium)(\.en)?|large-v[23]|large-v3-turbo"
_NICKNAMES = {"large": "large-v3", "turbo": "large-v3-turbo"}
# Not `*.safetensors`: the large models' repositories also hold a second copy in 32 bits.
_TRANSFORMERS_FILES = "*.json", "merges.txt", "model.safetensors", "model-*.safetensors"
_CTRANSLATE2_WEIGHTS = "model.bin"
_LAYOUTS = "a Whisper model in safetensors, or one converted for faster-whisper"


def full_name(model: str | os.PathLike[str]) -> str:
    """Turn a size, such as `small`, into OpenAI's hub id. Refuse what can be no model."""
    name = os.fspath(model)
    if os.path.isdir(name):
        return name
    if os.path.isfile(name):
        raise ModelError(f"{name} is a file: give the folder of {_LAYOUTS}", "unsupported_model")
    if re.fullmatch(_SIZES, size := _NICKNAMES.get(name, name)):
        return f"openai/whisper-{size}"
    if not is_hub_id(name):
        cause = f"{name!r} is not a folder, a hub id (owner/name) or a size of Whisper (small)"
        raise ModelError(cause, "unknown_model")
    return name


def published_folder(name: str) -> Path:
    """Download the model if need be. Another kind of model is refused before its weights come."""
    folder = fetch(name, ["config.json"], required=["config.json"])
    config = Published(folder).settings("config.json")
    if "suppress_ids" in config:
        files = "*.json", "vocabulary.*", _CTRANSLATE2_WEIGHTS
        return fetch(name, files, required=files[1:])
    if config.get("model_type") != "whisper":
        raise ModelError(f"{name} is not {_LAYOUTS}", "unsupported_model")
    return fetch(name, _TRANSFORMERS_FILES, required=["*.safetensors"])


def state_of(name: str) -> str | None:
    """Tell when the weights in a folder have changed."""
    weights = Path(name, _CTRANSLATE2_WEIGHTS)
    return local_state(weights if weights.exists() else name)


def runnable_folder(name: str) -> Path:
    """Download and convert the model, as far as that has not been done."""
    published = published_folder(name)
    if (published / _CTRANSLATE2_WEIGHTS).exists():
        return published
    return Converted(published, "whisper").file("")
