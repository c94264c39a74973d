"""A trained selector on disk. It runs without PyTorch; docs/formats.md describes it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from vidsift.errors import ModelError, first_line
from vidsift.models import SHIPPED
from vidsift.models.encoder import OnnxEncoder, Preprocessing
from vidsift.models.hub import fetch
from vidsift.models.onnx_model import OnnxModel
from vidsift.storage import check_version

FORMAT, FORMAT_VERSION = "vidsift-frame-selector", 1
MANIFEST, ENCODER, SCORER = "selector.json", "encoder.onnx", "scorer.onnx"


@dataclass(frozen=True)
class SelectorFolder:
    path: Path
    preprocessing: Preprocessing
    encoder_name: str
    encoder_licence: str
    most_candidates: int  # the most candidates that the scorer sees at once
    context_seconds: float | None  # a longer video is scored in parts of at least this length
    sees_blank_frames: bool
    fingerprint: str  # of the two ONNX files

    def encoder(self, device: str = "auto") -> OnnxEncoder:
        is_shipped = self.path == SHIPPED
        model = (
            shipped_encoder_model(device) if is_shipped else OnnxModel(self.path / ENCODER, device)
        )
        return OnnxEncoder(model, self.preprocessing)

    def scorer(self) -> OnnxModel:
        return OnnxModel(self.path / SCORER, "cpu")  # too small to gain from a GPU


@cache
def shipped_encoder_model(device: str) -> OnnxModel:
    """One for the process. A trained folder's is not kept, as it may be trained anew."""
    return OnnxModel(SHIPPED / ENCODER, device)


def shipped_folder() -> SelectorFolder:
    return open_folder(str(SHIPPED))


def open_folder(name: str) -> SelectorFolder:
    """`name` is a path or a hub id."""
    files = MANIFEST, ENCODER, SCORER
    path = fetch(name, files, required=files)
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError(f"its format is {manifest['format']!r}")
        check_version(manifest, FORMAT_VERSION, name, ModelError)
        encoder, scorer = manifest["encoder"], manifest["scorer"]
        return SelectorFolder(
            path,
            Preprocessing(**encoder["preprocessing"]),
            str(encoder["name"]),
            str(encoder["licence"]),
            max(2, int(scorer["window"])),
            None if scorer["context_seconds"] is None else max(1.0, scorer["context_seconds"]),
            bool(scorer["sees_blank_frames"]),
            str(manifest["fingerprint"]),
        )
    except (OSError, ValueError, TypeError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise ModelError(f"{path / MANIFEST} is not a frame selector's manifest: {cause}") from None
