"""The MaxInfo baseline, which scores no frame alone: its picker compares the embeddings."""

from __future__ import annotations

from vidsift.frames.pickers.max_volume import pick_largest_volume
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.models.encoder import Encoder
from vidsift.models.selector_folder import shipped_folder


class MaxInfo(Scorer):
    has_shipped_encoder = True

    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.set_picker = encoder, pick_largest_volume


def load(name: str, options: Options) -> Scorer:
    return MaxInfo(shipped_folder().encoder(options.device))
