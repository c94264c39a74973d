"""Classify one open video: sample it, set its budget, prune, and read the labels."""

from __future__ import annotations

import time

import numpy as np

from vidsift.classification.adaptive import ConfidencePass, load_calibration
from vidsift.classification.budget import Budget
from vidsift.classification.heads import make_head
from vidsift.classification.model_settings import ModelSettings
from vidsift.classification.results import Classification, Label
from vidsift.errors import ModelError
from vidsift.tokens.arrays import Array, Floats, as_numpy
from vidsift.tokens.picture import SHARES, draw_strip, draw_tokens
from vidsift.tokens.pruner import Pruner
from vidsift.video.reader import Video
from vidsift.video.span import Span


class Pipeline:
    def __init__(self, settings: ModelSettings, budget: Budget) -> None:
        self._settings, self._keep = settings, budget.keep
        self._model = model = settings.load()
        self._pruner = Pruner(model.backbone, budget.scorer, budget.block, settings.seed)
        self._adaptive = None
        if budget.adaptive:
            first_pass = ConfidencePass(model, self._pruner, budget.confidence, settings.device)
            calibration = load_calibration(budget.calibration, first_pass, budget.keep)
            self._adaptive = first_pass, calibration
        self._head = make_head(model, settings.labels, settings.template)

    def classify(self, video: Video, span: Span, top: int, show: bool) -> Classification:
        began, model, head = time.perf_counter(), self._model, self._head
        with model.backbone.loading_meanwhile():
            sample = model.sample(video, span)
            pixels, decoded = sample.pixels, time.perf_counter()
        middle = pixels[len(pixels) // 2]
        with model.backbone.inferring():
            outputs, keep, confidence = self._run(pixels)
            scores = head.probabilities(outputs)
            spent = {"decode": decoded - began, "classify": time.perf_counter() - decoded}
            rows = [self._pruner.choose(middle[None], s, head.best_logit) for s in SHARES if show]
        if not np.isfinite(scores).all():
            raise ModelError(f"{self._settings.model} gave values that are not numbers")
        best = (-scores).argsort(stable=True)[:top].tolist()
        guessed = self._adaptive and self._adaptive[1].warning
        is_first_pass = self._adaptive and self._adaptive[0].gives_the_answer_for(keep / self._keep)
        plan = self._pruner.plan(pixels, keep, one_whole_frame=bool(is_first_pass))
        return Classification(
            source=video.name,
            duration=video.duration,
            labels=tuple(Label(head.labels[i], float(f"{scores[i]:.5g}")) for i in best),
            tokens_kept=plan.tokens * len(pixels),
            tokens=model.backbone.grid_of(pixels).size * len(pixels),
            keep=keep,
            scorer=self._pruner.name,
            model=self._settings.model,
            confidence=confidence,
            warnings=(*sample.warnings, *filter(None, [guessed])),
            timings={stage: round(seconds, 3) for stage, seconds in spent.items()},
            thumbnail=draw_strip(model.as_rgb(middle)),
            picture=draw_tokens(rows, model.as_rgb) if show else None,
            runtime=self._settings.runtime,
        )

    def _run(self, pixels: Array) -> tuple[Floats, float, float | None]:
        """Return the outputs, the share that the clip was given, and the confidence."""
        keep, objective = self._keep, self._head.best_logit
        if not self._adaptive:
            return as_numpy(self._pruner(pixels, keep, objective)), keep, None
        confidence_pass, calibration = self._adaptive
        outputs = confidence_pass(pixels, keep, objective)
        confidence = confidence_pass.confidence(outputs, self._head).item()
        share = calibration.easy_share if confidence >= calibration.threshold else 1
        if not confidence_pass.gives_the_answer_for(share):
            outputs = as_numpy(self._pruner(pixels, keep * share, objective))
        return outputs, keep * share, round(confidence, 5)
