"""Caption a clip from each selector's picks, by way of the cache."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift import __version__
from vidsift.captions.answer import Answer, or_error
from vidsift.captions.captioner import Captioner
from vidsift.corpus.cache import Cache, key_of
from vidsift.datasets.records import Clip
from vidsift.errors import VidsiftError
from vidsift.evaluation.footage import Footage, Grid
from vidsift.evaluation.frames import ORACLE, UNIFORM
from vidsift.evaluation.teacher import Teacher
from vidsift.frames.picking import stratified
from vidsift.frames.selector import Selector

Times: TypeAlias = tuple[float, ...]


@dataclass(frozen=True)
class Attempt:
    selector: str
    k: int
    times: Times
    caption: str
    select_seconds: float | None  # None for the oracle, whose scores are cached
    caption_seconds: float | None  # None where the work was shared with other captions


@dataclass(frozen=True)
class CaptionedClip:
    clip: Clip
    origin: str
    attempts: list[Attempt]


@dataclass(frozen=True)
class Captioning:
    captioner: Captioner
    selectors: Sequence[Selector]
    budgets: Sequence[int]
    teacher: Teacher | None
    cache: Cache
    grid: Grid
    candidates: int | str | None
    timed: Collection[Clip]  # their uniform frames are captioned alone, as `caption` would

    def __call__(self, footage: Footage) -> CaptionedClip:
        picks = {
            (s.name, k): self._select(s, k, footage) for k in self.budgets for s in self.selectors
        }
        if self.teacher:
            times = footage.grid_times(self.grid)
            scores = self.teacher.scores(footage, times)
            for k in self.budgets:
                picks[ORACLE, k] = tuple(times[i] for i in stratified(scores, k)), None
        timed = {picks[UNIFORM, k][0] for k in self.budgets if footage.clip in self.timed}
        said = self._captions(footage, list(dict.fromkeys(t for t, _ in picks.values())), timed)
        attempts = [
            Attempt(name, k, times, said[times][0], seconds, said[times][1])
            for (name, k), (times, seconds) in picks.items()
        ]
        return CaptionedClip(footage.clip, footage.origin, attempts)

    def _select(self, selector: Selector, k: int, footage: Footage) -> tuple[Times, float | None]:
        clip = footage.clip

        def select() -> NDArray[np.float64]:
            began = time.perf_counter()
            times = selector.select(
                clip.video, k, start=clip.start, end=clip.end, candidates=self.candidates
            ).times
            return np.array([*times, time.perf_counter() - began])

        who = __version__, selector.name, selector.scorer.identity, k, self.candidates
        key = key_of("picks", who, footage.digest, clip.start, clip.end)
        *times, seconds = self.cache.remember(key, select).tolist()
        return tuple(times), seconds

    def _captions(
        self, footage: Footage, picks: list[Times], timed: set[Times]
    ) -> dict[Times, tuple[str, float | None]]:
        keys = {p: key_of("caption", self.captioner.settings, footage.digest, p) for p in picks}
        missing = [times for times in picks if keys[times] not in self.cache]
        failures = []
        for times, outcome, seconds in self._describe(footage, missing, timed) if missing else ():
            if isinstance(outcome, VidsiftError):  # the clip's other answers are still of use
                failures.append(outcome)
            else:
                stored = json.dumps([outcome.text, seconds]).encode()
                self.cache.put({keys[times]: np.array(stored)})
        if failures:
            raise failures[0]
        return {times: tuple(json.loads(self.cache[key].item())) for times, key in keys.items()}

    def _describe(
        self, footage: Footage, picks: list[Times], timed: set[Times]
    ) -> Iterator[tuple[Times, Answer | VidsiftError, float | None]]:
        wanted = sorted({time for times in picks for time in times})
        images = dict(zip(wanted, footage.map(wanted, lambda p: p.image()), strict=True))
        self.captioner.model.load()
        for times in filter(timed.__contains__, picks):
            began = time.perf_counter()
            answer = or_error(self.captioner.describe, [images[time] for time in times])
            yield times, answer, time.perf_counter() - began
        for _, group in groupby(sorted(set(picks) - timed, key=lambda p: (len(p), p)), len):
            alike = list(group)
            answers = self.captioner.describe_all(
                [[images[time] for time in times] for times in alike],
                lambda key, compute: self.cache.remember(key_of(key), compute),
            )
            yield from zip(alike, answers, repeat(None))
