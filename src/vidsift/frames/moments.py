"""A moment is a frame that the large model has seen, with the stretches that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.frames.choice import Spans
from vidsift.frames.choice import joined_spans as joined_spans

Embed: TypeAlias = Callable[[Sequence[Image.Image]], NDArray[np.float32]]

MODEL_SIDE = 512  # A frame waits for the large model at this size, which is above its input's.
FRAMES_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Moment:
    time: float
    spans: Spans
    embedding: NDArray[np.floating]
    scene: int = 0  # its scene's number in the outline
