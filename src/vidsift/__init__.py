"""Decide what a video model gets to see."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vidsift.errors import ModelError, UsageError, VideoError, VidsiftError

if TYPE_CHECKING:
    from vidsift.captions.captioner import Captioner, caption
    from vidsift.captions.endpoint.settings import Endpoint
    from vidsift.captions.results import Caption, Captions
    from vidsift.classification.classifier import Classifier, classify
    from vidsift.classification.results import Classification, Label
    from vidsift.documents.note_taker import NoteTaker, notes
    from vidsift.documents.page import Page
    from vidsift.documents.results import Notes
    from vidsift.frames.frame import Frame
    from vidsift.frames.selection import Selection
    from vidsift.frames.selector import Selector, select
    from vidsift.retrieval.hits import Hit
    from vidsift.retrieval.index import Index
    from vidsift.retrieval.searching import search
    from vidsift.tokens.wrapper import wrap
    from vidsift.words.transcriber import Transcriber, transcribe
    from vidsift.words.transcript import Cue, Transcript

__version__ = "0.4.0"
__all__ = [
    "Caption",
    "Captioner",
    "Captions",
    "Classification",
    "Classifier",
    "Cue",
    "Endpoint",
    "Frame",
    "Hit",
    "Index",
    "Label",
    "ModelError",
    "NoteTaker",
    "Notes",
    "Page",
    "Selection",
    "Selector",
    "Transcriber",
    "Transcript",
    "UsageError",
    "VideoError",
    "VidsiftError",
    "caption",
    "classify",
    "notes",
    "search",
    "select",
    "transcribe",
    "wrap",
]

# Loaded on first use, so that `vidsift --help` waits for no decoder.
_LAZY = {
    "Classification": "vidsift.classification.results",
    "Classifier": "vidsift.classification.classifier",
    "Label": "vidsift.classification.results",
    "classify": "vidsift.classification.classifier",
    "wrap": "vidsift.tokens.wrapper",
    "Caption": "vidsift.captions.results",
    "Captioner": "vidsift.captions.captioner",
    "Captions": "vidsift.captions.results",
    "Endpoint": "vidsift.captions.endpoint.settings",
    "caption": "vidsift.captions.captioner",
    "Frame": "vidsift.frames.frame",
    "Selection": "vidsift.frames.selection",
    "Selector": "vidsift.frames.selector",
    "select": "vidsift.frames.selector",
    "Hit": "vidsift.retrieval.hits",
    "Index": "vidsift.retrieval.index",
    "search": "vidsift.retrieval.searching",
    "NoteTaker": "vidsift.documents.note_taker",
    "notes": "vidsift.documents.note_taker",
    "Notes": "vidsift.documents.results",
    "Page": "vidsift.documents.page",
    "Cue": "vidsift.words.transcript",
    "Transcript": "vidsift.words.transcript",
    "Transcriber": "vidsift.words.transcriber",
    "transcribe": "vidsift.words.transcriber",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vidsift' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
