"""Run a backbone on a clip with several scorers and shares, by way of the cache."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache as once
from functools import cached_property, partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Cache, key_of
from vidsift.classification.adaptive import ConfidencePass
from vidsift.classification.loaded_model import LoadedModel
from vidsift.classification.model_settings import ModelSettings
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.tokens.targets import Targets
from vidsift.tokens.arrays import Array, as_numpy
from vidsift.tokens.cost import PARTS, counting
from vidsift.tokens.embedding_cache import EmbeddingCache
from vidsift.tokens.names import FEWER_FRAMES
from vidsift.tokens.pruner import Pruner
from vidsift.video.span import span_of


class Run(NamedTuple):
    scorer: str
    keep: float
    block: int | None = None
    is_confidence_pass: bool = False  # over a clip whose budget is `keep`


FULL = Run(FEWER_FRAMES, 1.0)


@dataclass(frozen=True)
class ClipOutputs:
    clip: Clip
    origin: str
    by_run: dict[Run, NDArray[np.float32]]


@dataclass(frozen=True)
class Cost:
    gflops: dict[str, float]  # by part, for all of a clip's views
    seconds: float  # without decoding


@dataclass(frozen=True)
class ClipWork:
    """Work on a data set's clips with one model, which each process loads for itself."""

    setup: ModelSettings
    targets: Targets
    cache: Cache

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if name in self.__dataclass_fields__}

    @cached_property
    def loaded(self) -> LoadedModel:
        return self.setup.load()

    @cached_property
    def identity(self) -> tuple[object, ...]:
        return self.loaded.identity, self.loaded.sampling.frames, str(self.setup.views)

    def key(self, footage: Footage, *details: object) -> str:
        return key_of(self.identity, footage.digest, footage.clip.start, footage.clip.end, details)

    def pixels(self, footage: Footage) -> Array:
        span = span_of(footage.video, footage.clip.start or 0, footage.clip.end)
        return self.loaded.sample(footage.video, span).pixels


@dataclass(frozen=True)
class TokenRuns(ClipWork):
    runs: Sequence[Run] = field(default=())
    confidence: str | None = None

    @cached_property
    def pruners(self) -> dict[Run, Pruner]:
        made = once(partial(Pruner, self.loaded.backbone, seed=self.setup.seed))
        # The baselines get a trained scorer's aids too, or they would be unfairly weak.
        aids = next(filter(None, (made(run.scorer, run.block).aids for run in self.runs)), None)
        return {run: made(run.scorer, run.block, aids=aids) for run in self.runs}

    @cached_property
    def confidence_passes(self) -> dict[Run, ConfidencePass]:
        passes = (run for run in self.runs if run.is_confidence_pass)
        device = self.setup.device
        return {
            run: ConfidencePass(self.loaded, self.pruners[run], self.confidence, device)
            for run in passes
        }

    def __call__(self, footage: Footage) -> ClipOutputs:
        pixels, by_run = once(partial(self.pixels, footage)), {}
        self.loaded.backbone.frame_cache = EmbeddingCache(self.cache, self.loaded.identity)
        for run, pruner in self.pruners.items():
            answer = self.targets.objective_key(footage.clip) if pruner.sees_answer else None
            confidence_model = (
                self.confidence_passes[run].identity if run.is_confidence_pass else None
            )
            key = self.key(footage, "outputs", pruner.identity, run.keep, answer, confidence_model)
            if key not in self.cache:
                self.cache.put({key: self._run(run, pixels(), footage.clip)})
            by_run[run] = self.cache[key]
        return ClipOutputs(footage.clip, footage.origin, by_run)

    def costs(self, clips: Sequence[Clip]) -> dict[Run, Cost]:
        """Run each clip afresh, one run at a time, and count and time what happens."""
        self.loaded.backbone.frame_cache = None
        counts: dict[Run, Counter[str]] = {run: Counter() for run in self.runs}
        seconds: dict[Run, list[float]] = {run: [] for run in self.runs}
        for number, clip in enumerate(clips):
            with Footage(clip, self.cache) as footage:
                pixels = self.pixels(footage)
            if number == 0:  # the first pass also reads the weights from the disk
                self._run(min(self.runs, key=lambda run: run.keep), pixels, clip)
            for run in self.runs:
                began = time.perf_counter()
                self._run(run, pixels, clip, counts[run])
                seconds[run].append(time.perf_counter() - began)
        return {
            run: Cost(
                {part: counts[run][part] / 1e9 / len(clips) for part in PARTS}, median(seconds[run])
            )
            for run in self.runs
        }

    def _run(
        self, run: Run, pixels: Array, clip: Clip, tally: Counter[str] | None = None
    ) -> NDArray[np.float32]:
        objective = partial(self.targets.objective, clip)
        with self.loaded.backbone.inferring(), counting() as counted:
            if run.is_confidence_pass:
                outputs = self.confidence_passes[run](pixels, run.keep, objective)
            else:
                outputs = self.pruners[run](pixels, run.keep, objective)
        if tally is not None:
            tally.update(counted)
        return as_numpy(outputs)
