"""The frame whose embedding is nearest the video's mean."""

from __future__ import annotations

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.scorers.base import Options, Scorer, unit
from vidsift.models.encoder import Encoder
from vidsift.models.selector_folder import shipped_folder


class Central(Scorer):
    has_shipped_encoder = True

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def score(self, candidates: Candidates) -> Scores:
        directions = unit(candidates.embeddings)
        return directions @ unit(directions[candidates.usable].mean(axis=0))


def load(name: str, options: Options) -> Scorer:
    return Central(shipped_folder().encoder(options.device))
