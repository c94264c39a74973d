"""Decide what a video model gets to see."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidsift.errors import ModelError, UsageError, VideoError, VidsiftError

if TYPE_CHECKING:
    from vidsift.frames.selection import Frame, Selection
    from vidsift.frames.selector import Selector, select

__version__ = "0.1.0"
__all__ = [
    "Frame",
    "ModelError",
    "Selection",
    "Selector",
    "UsageError",
    "VideoError",
    "VidsiftError",
    "select",
]

# Loaded on first use, so that `vidsift --help` waits for no decoder.
_LAZY = {
    "Frame": "vidsift.frames.selection",
    "Selection": "vidsift.frames.selection",
    "Selector": "vidsift.frames.selector",
    "select": "vidsift.frames.selector",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vidsift' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
