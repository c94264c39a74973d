"""A backbone with the facts that travel with its weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image

from vidsift.tokens.arrays import Floats
from vidsift.tokens.backbones.base import Backbone


@dataclass(frozen=True)
class TextTower:
    embed: Callable[[Sequence[str]], Floats]  # to (texts, width) at unit length
    width: int
    logit_scale: float  # times a cosine is a label's logit


@dataclass(frozen=True)
class Pretrained:
    backbone: Backbone
    prepare: Callable[[Image.Image], Floats]  # to (3, height, width), not cropped yet
    size: tuple[int, int]  # of a crop
    frames: int
    stride: int | None = None  # between its frames, in the video's own frames
    rate: float | None = None  # or else the frames that it sees a second
    has_fixed_frames: bool = False
    takes_crops: bool = True
    classes: tuple[str, ...] = ()
    text_tower: TextTower | None = None  # in place of classes
    conversion: str | None = None  # names the converted weights, where those are what runs
