"""A selector that `vidsift train frames` wrote: the default, a folder or a hub id."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.scorers.base import Options, Scorer
from vidsift.models import SHIPPED
from vidsift.models.selector_folder import SelectorFolder, open_folder, shipped_folder


class Trained(Scorer):
    def __init__(self, folder: SelectorFolder, device: str) -> None:
        self.encoder = folder.encoder(device)
        self.has_shipped_encoder = folder.path == SHIPPED
        self.identity = folder.fingerprint
        self._folder, self._scorer = folder, folder.scorer()

    def score(self, candidates: Candidates) -> Scores:
        seen = candidates.usable | self._folder.sees_blank_frames
        parts = self._parts(candidates)
        scores = np.zeros(len(seen), np.float32)
        for part in set(parts[seen].tolist()):
            inside = seen & (parts == part)
            embeddings = candidates.embeddings[inside]
            scores[inside] = score_in_batches(
                self._scorer.run, embeddings, self._folder.most_candidates
            )
        return np.where(seen, scores, scores[seen].min())

    def _parts(self, candidates: Candidates) -> NDArray[np.intp]:
        """Group whole bins into stretches like the clips that the scorer learnt from."""
        bins, context = candidates.bins.max() + 1, self._folder.context_seconds or math.inf
        count = min(bins, max(1, int(np.ptp(candidates.times) / context)))
        parts: NDArray[np.intp] = candidates.bins * count // bins
        return parts


def score_in_batches(
    model: Callable[[NDArray[np.float32]], NDArray[np.float32]],
    embeddings: NDArray[np.float32],
    most: int,
) -> Scores:
    """Deal the candidates out like cards, so that each batch spans the whole video."""
    hands = math.ceil(len(embeddings) / most)
    scores = np.empty(len(embeddings), np.float32)
    for hand in range(hands):
        scores[hand::hands] = model(np.ascontiguousarray(embeddings[None, hand::hands]))[0]
    return scores


def load(name: str, options: Options) -> Scorer:
    if name == "default":
        return Trained(shipped_folder(), options.device)
    return Trained(open_folder(name), options.device)
