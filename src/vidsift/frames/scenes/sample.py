"""What is known of a candidate when scenes are sought, and how far two such samples lie apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from vidsift.frames.scenes.thumbnail import Thumbnail
from vidsift.models import SHIPPED

# Distances between appearances: 0 for the same picture, about 1 for unrelated ones.
CUT = 0.45  # further apart than the frames of one shot
ENTRANCE = 0.22  # somebody has come into a picture that stood still

LATER_SECONDS = 0.8  # long enough for a speaker to move, and seldom for a slide to change

_COLOUR_SHARE = 0.25


@dataclass(frozen=True)
class Sample:
    time: float
    until: float  # it is known to be still on show then, as a frame may last long
    thumbnail: Thumbnail
    embedding: NDArray[np.float32]  # by the shipped encoder
    appearance: NDArray[np.float32]  # at unit length
    later: Thumbnail | None = None  # of the frame about a second on, if that was decoded


def appearance_of(embedding: NDArray[np.float32], thumbnail: Thumbnail) -> NDArray[np.float32]:
    """Join the shipped encoder's embedding with the colours, which outlast a camera's move."""
    direction = embedding - usual_embedding()
    direction *= (1 - _COLOUR_SHARE) ** 0.5 / max(1e-12, float(np.linalg.norm(direction)))
    return np.concatenate([direction, _COLOUR_SHARE**0.5 * thumbnail.colours])


def distance(first: Sample, second: Sample) -> float:
    return 1 - float(first.appearance @ second.appearance)


def distances(samples: Sequence[Sample]) -> NDArray[np.float32]:
    appearances = np.stack([each.appearance for each in samples])
    return np.asarray(1 - appearances @ appearances.T).clip(min=0)


@cache
def usual_embedding() -> NDArray[np.float32]:
    """All of the encoder's embeddings point much the same way. What is left tells them apart."""
    return load_file(SHIPPED / "scorer.safetensors")["centre"]
