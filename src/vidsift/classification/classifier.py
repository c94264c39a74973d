"""Classify videos on a fraction of their tokens."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

from vidsift.classification.budget import Budget
from vidsift.classification.labels import MAX_LABELS, TEMPLATE, TOP, LabelInput, read_labels
from vidsift.classification.model_settings import ModelSettings
from vidsift.classification.pipeline import Pipeline
from vidsift.classification.results import Classification
from vidsift.classification.views import parse_views
from vidsift.models import SIGLIP_BASE
from vidsift.models.runtimes import AUTO
from vidsift.system import whole_number
from vidsift.times import parse_stretch
from vidsift.tokens.names import DEFAULT, runtime_for
from vidsift.video.reader import Video
from vidsift.video.sources.source import VideoInput
from vidsift.video.sources.web_pages import needing
from vidsift.video.span import span_of

Name: TypeAlias = str | os.PathLike[str]
_ENOUGH_HEIGHT = 360  # in pixels, where a web page offers a choice; the models see less


class Classifier:
    """Loads a model once, at the first video. Threads may share it.

    Args:
        model: SigLIP, VideoMAE or ViViT as a hub id or a folder, or a Video Swin.
        labels: A list, a file or `"a,b,c"`. A model with classes of its own needs none.
        keep: The share of tokens that stays.
        scorer: Who chooses them: a name, several joined by `+`, a trained folder or a hub id.
        block: Drop them before this block.
        template: The sentence around each label, for SigLIP.
        frames: Frames a view, for SigLIP and Swin.
        views: Stretches in time by crops, such as `"2x3"`.
        adaptive: Give easy clips a smaller share.
        calibration: What `vidsift train adaptive` wrote.
        confidence: The ONNX or transformers classifier that tells easy clips.
        seed: For `random`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        runtime: `onnx` runs SigLIP on the CPU in 8 bits, and `torch` runs any model. `auto`
            takes `onnx` for the default model, unless PyTorch has a GPU.
    """

    def __init__(
        self,
        model: Name = SIGLIP_BASE,
        *,
        labels: LabelInput | None = None,
        keep: float = 0.5,
        scorer: Name = DEFAULT,
        block: int | None = None,
        template: str = TEMPLATE,
        frames: int | None = None,
        views: str = "1x1",
        adaptive: bool = False,
        calibration: Name | None = None,
        confidence: Name | None = None,
        seed: int = 0,
        device: str = "auto",
        runtime: str = AUTO,
    ) -> None:
        files = (None if name is None else os.fspath(name) for name in (calibration, confidence))
        self.budget = Budget(keep, os.fspath(scorer), block, adaptive, *files)
        typed = None if labels is None else read_labels(labels)
        runtime = runtime_for([self.budget.scorer], runtime)
        self.setup = ModelSettings(
            os.fspath(model), typed, template, frames, parse_views(views), seed, device, runtime
        )
        self.setup.require_labels()
        self._pipeline: Pipeline | None = None

    def __repr__(self) -> str:
        return f"Classifier({self.setup.model!r}, keep={self.budget.keep})"

    def __getstate__(self) -> dict[str, Any]:
        """Another process loads the weights itself."""
        return vars(self) | {"_pipeline": None}

    def load(self) -> Pipeline:
        if self._pipeline is None:
            self._pipeline = Pipeline(self.setup, self.budget)
        return self._pipeline

    def classify(
        self,
        video: VideoInput,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
        top: int = TOP,
        show: bool = False,
        strict: bool = False,
    ) -> Classification:
        """Return the `top` labels. `show` also draws the tokens; the rest is as in `select`."""
        stretch, count = parse_stretch(start, end), whole_number("top", top, MAX_LABELS)
        with Video(needing(_ENOUGH_HEIGHT, video)) as opened:
            span = span_of(opened, *stretch)
            opened.check(*span, strict=strict)
            return self.load().classify(opened, span, count, show)


def classify(
    video: VideoInput,
    labels: LabelInput | None = None,
    *,
    start: float | str | None = None,
    end: float | str | None = None,
    top: int = TOP,
    show: bool = False,
    strict: bool = False,
    **options: Any,
) -> Classification:
    """Classify one video. `options` are those of `Classifier`. The last model stays loaded."""
    return Classifier(labels=labels, **options).classify(
        video, start=start, end=end, top=top, show=show, strict=strict
    )
