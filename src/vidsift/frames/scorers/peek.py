"""The PEEK authors' released scorer, on MobileCLIP2-S0."""

from __future__ import annotations

import logging
from functools import cache

from vidsift.errors import needs_extra
from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.frames.scorers.trained import score_in_batches
from vidsift.models import MOBILECLIP
from vidsift.models.hub import fetch

with needs_extra("torch", "the peek selector"):
    from vidsift.models.peek_transformer import PeekTransformer
    from vidsift.models.timm_encoder import load_timm_encoder
    from vidsift.models.torch_runtime import load_weights, numpy_call, torch_device

REPOSITORY, WEIGHTS = "momentslab/peek", "peek_base.safetensors"


class Peek(Scorer):
    def __init__(self, device: str) -> None:
        self._scorer = PeekTransformer().eval()
        load_weights(self._scorer, fetch(REPOSITORY, [WEIGHTS], required=[WEIGHTS]) / WEIGHTS)
        self.encoder = encoder = load_timm_encoder(MOBILECLIP)
        encoder.model.to(torch_device(device))

    def score(self, candidates: Candidates) -> Scores:
        return score_in_batches(
            numpy_call(self._scorer), candidates.embeddings, self._scorer.most_candidates
        )


@cache
def _state_terms() -> None:
    logging.getLogger("vidsift").warning(
        "PEEK's weights (CC-BY-NC-SA-4.0) and MobileCLIP2's (Apple's research licence) "
        "are for non-commercial use only"
    )


def load(name: str, options: Options) -> Scorer:
    scorer = Peek(options.device)
    _state_terms()
    return scorer
