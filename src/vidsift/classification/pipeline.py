"""Classify one open video: sample, confidence_pass, prune, and read the labels."""

from __future__ import annotations

import threading
import time

import torch
from torch import Tensor

from vidsift.classification.adaptive import ConfidencePass, load_calibration
from vidsift.classification.budget import Budget
from vidsift.classification.heads import make_head
from vidsift.classification.model_settings import ModelSettings
from vidsift.classification.results import Classification, Label
from vidsift.errors import AnswerError, ModelError
from vidsift.models.torch_runtime import is_out_of_memory
from vidsift.tokens.picture import SHARES, draw_strip, draw_tokens
from vidsift.tokens.pruner import Pruner
from vidsift.video.reader import Video
from vidsift.video.span import Span

_RUNNING = threading.Lock()  # pipelines share a model, and an oracle hooks into it


class Pipeline:
    def __init__(self, setup: ModelSettings, budget: Budget) -> None:
        self._setup, self._keep = setup, budget.keep
        self._loaded = model = setup.load()
        self._pruner = Pruner(model.backbone, budget.scorer, budget.block, setup.seed)
        self._adaptive = None
        if budget.adaptive:
            confidence_pass = ConfidencePass(model, self._pruner, budget.confidence, setup.device)
            self._adaptive = (
                confidence_pass,
                load_calibration(budget.calibration, confidence_pass, budget.keep),
            )
        self._head = make_head(model, setup.labels, setup.template)

    def classify(self, video: Video, span: Span, top: int, show: bool) -> Classification:
        began, model = time.perf_counter(), self._loaded
        sample = model.sample(video, span, self._setup.views)
        pixels, decoded = sample.pixels, time.perf_counter()
        middle = pixels[len(pixels) // 2]
        with _RUNNING, torch.no_grad():
            try:
                outputs, keep, confidence = self._run(pixels)
            except (RuntimeError, MemoryError) as error:
                if is_out_of_memory(error):
                    raise AnswerError(
                        "the model ran out of memory: use fewer views", "out_of_memory"
                    ) from None
                raise
            scores = self._head.probabilities(outputs).cpu()
            spent = {"decode": decoded - began, "classify": time.perf_counter() - decoded}
            rows = [
                self._pruner.choose(middle[None], s, self._head.best_logit) for s in SHARES if show
            ]
        if not scores.isfinite().all():
            raise ModelError(f"{self._setup.model} gave values that are not numbers")
        best = scores.argsort(descending=True, stable=True)[:top].tolist()
        grid = model.backbone.grid_of(pixels)
        guessed = self._adaptive and self._adaptive[1].warning
        return Classification(
            source=video.name,
            duration=video.duration,
            labels=tuple(Label(self._head.labels[i], float(f"{scores[i]:.5g}")) for i in best),
            tokens_kept=self._pruner.plan(pixels, keep).tokens * len(pixels),
            tokens=grid.size * len(pixels),
            keep=keep,
            scorer=self._pruner.name,
            model=self._setup.model,
            confidence=confidence,
            warnings=(*sample.warnings, *filter(None, [guessed])),
            timings={stage: round(seconds, 3) for stage, seconds in spent.items()},
            thumbnail=draw_strip(model.as_rgb(middle).numpy()),
            picture=draw_tokens(rows, lambda p: model.as_rgb(torch.from_numpy(p)).numpy())
            if show
            else None,
        )

    def _run(self, pixels: Tensor) -> tuple[Tensor, float, float | None]:
        """Return the outputs, the share that the clip was given, and the confidence."""
        keep, objective = self._keep, self._head.best_logit
        if not self._adaptive:
            return self._pruner(pixels, keep, objective), keep, None
        confidence_pass, rule = self._adaptive
        seen = confidence_pass.look(pixels, keep, objective)
        confidence = confidence_pass.confidence(seen, self._head).item()
        share = rule.easy_share if confidence >= rule.threshold else 1
        outputs = (
            seen
            if confidence_pass.answers(share)
            else self._pruner(pixels, keep * share, objective)
        )
        return outputs, keep * share, round(confidence, 5)
