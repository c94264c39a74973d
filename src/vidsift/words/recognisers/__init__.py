"""Recognisers by family. A new one is a file with a `load` function, and a line in `FAMILIES`."""

from __future__ import annotations

import os
import re
import threading
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

from vidsift.errors import ModelError
from vidsift.models import PARAKEET
from vidsift.models.hub import fetch, is_hub_id, local_state
from vidsift.models.onnx.published import Published

if TYPE_CHECKING:
    from pathlib import Path

    from vidsift.video.sound import Samples
    from vidsift.words.sentences import Word

FAMILIES = {"parakeet_tdt": "parakeet", "whisper": "whisper"}  # each file, by `model_type`

_WHISPER_SIZES = r"(tiny|base|small|medium)(\.en)?|large-v[23]|large-v3-turbo"
_NICKNAMES = {"large": "large-v3", "turbo": "large-v3-turbo", "parakeet": PARAKEET}
_LAYOUTS = "a Whisper or Parakeet model in safetensors, or one converted for faster-whisper"


class Heard(NamedTuple):
    language: str | None
    words: list[Word]


class Recogniser(Protocol):
    """Any number of threads may call it at once."""

    def hear(self, samples: Samples, language: str | None, *, is_guess: bool) -> Heard:
        """Time the words of up to 30 s. A model that knows better may replace a guess."""


class Family(Protocol):
    """What a family's file holds."""

    def download(self, name: str) -> Path: ...

    def load(self, name: str, threads: int) -> Recogniser: ...


def full_name(model: str | os.PathLike[str]) -> str:
    """Turn a short name, such as `small`, into a hub id. Refuse what can be no model."""
    name = os.fspath(model)
    if os.path.isdir(name):
        return name
    if os.path.isfile(name):
        raise ModelError(f"{name} is a file: give the folder of {_LAYOUTS}", "unsupported_model")
    name = _NICKNAMES.get(name, name)
    if re.fullmatch(_WHISPER_SIZES, name):
        return f"openai/whisper-{name}"
    if not is_hub_id(name):
        kinds = "a folder, a hub id (owner/name), parakeet or a size of Whisper (small)"
        raise ModelError(f"{name!r} is not {kinds}", "unknown_model")
    return name


def state_of(name: str) -> str | None:
    """Tell when the weights in a folder have changed."""
    weights = os.path.join(name, "model.bin")
    return local_state(weights if os.path.exists(weights) else name)


def family_of(name: str) -> Family:
    """Another kind of model is refused before its weights are downloaded."""
    folder = fetch(name, ["config.json"], required=["config.json"])
    config = Published(folder).settings("config.json")
    model_type = "whisper" if "suppress_ids" in config else str(config.get("model_type"))
    if model_type not in FAMILIES:
        raise ModelError(f"{name} is not {_LAYOUTS}", "unsupported_model")
    return import_module(f"{__name__}.{FAMILIES[model_type]}")


class Slot:
    """Keeps the last model loaded, and lets it go before it loads another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: dict[tuple[str, str | None, int], Recogniser] = {}

    def load(self, name: str, threads: int) -> Recogniser:
        with self._lock:
            if (key := (name, state_of(name), threads)) not in self._loaded:
                self._loaded.clear()
                self._loaded[key] = family_of(name).load(name, threads)
            return self._loaded[key]


def windows_at_once(threads: int) -> int:
    """Two windows use two cores better than one window does. More would fill the memory."""
    return min(2, threads)
