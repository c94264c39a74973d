"""What classifying a video gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from vidsift.models.runtimes import TORCH

if TYPE_CHECKING:
    from PIL import Image


class Label(NamedTuple):
    label: str
    score: float  # a probability among all the labels


@dataclass(frozen=True)
class Classification:
    source: str
    duration: float
    labels: tuple[Label, ...]  # best first
    tokens_kept: int  # over all views
    tokens: int
    keep: float  # with `adaptive`, the share that this clip was given
    scorer: str
    model: str
    confidence: float | None  # with `adaptive`
    warnings: tuple[str, ...]
    timings: dict[str, float]  # seconds: decode and classify
    thumbnail: Image.Image = field(repr=False)
    picture: Image.Image | None = field(repr=False)  # with `show`
    runtime: str = TORCH

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift classify --json` prints."""
        record = {name: v for name, v in vars(self).items() if name not in ("thumbnail", "picture")}
        return record | {
            "labels": [each._asdict() for each in self.labels],
            "warnings": list(self.warnings),
        }
