"""Caption a clip from each selector's picks, whole and pruned, by way of the cache."""

from __future__ import annotations

import json
import os
import platform
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from vidsift import __version__
from vidsift.cache import Cache, key_of
from vidsift.captions.answer import Answer, Frames, Question, Ranking
from vidsift.captions.captioner import Captioner
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.datasets.records import Clip
from vidsift.errors import VidsiftError
from vidsift.evaluation.captions.truth import Fit
from vidsift.evaluation.footage import Footage, Grid
from vidsift.evaluation.frames.evaluate import ORACLE, UNIFORM
from vidsift.evaluation.picks import Picks, Times, cached_picks, fresh_picks
from vidsift.evaluation.teacher import Teacher
from vidsift.frames.picking import stratified
from vidsift.frames.selector import Selector
from vidsift.system import core_count


class RowSettings(NamedTuple):
    selector: str
    k: int
    pruning: Pruning = UNPRUNED


class _ModelInput(NamedTuple):
    times: Times
    pruning: Pruning
    ranking: Ranking

    @classmethod
    def of(cls, picks: Picks, pruning: Pruning) -> _ModelInput:
        """Unpruned, equal frames get equal captions however they rank."""
        return cls(picks.times, pruning, picks.ranking if pruning.drops else ())


@dataclass(frozen=True)
class RowCaption:
    selector: str
    k: int
    times: Times
    caption: str
    select_seconds: float | None  # None for the oracle, whose scores are cached
    caption_seconds: float | None  # None where the work was shared with other captions
    keep: float = 1.0
    scorer: str | None = None
    token_share: float = 1.0  # what really stayed: pictures and frames come in whole sizes
    fit: float | None = None


@dataclass(frozen=True)
class CaptionedClip:
    clip: Clip
    origin: str
    captions: list[RowCaption]  # in the order of the settings
    seconds: dict[RowSettings, float]  # to select and caption, if this clip was timed


def rows_to_compare(
    selectors: Sequence[str],
    budgets: Sequence[int],
    prunings: Sequence[Pruning],
    with_oracle: bool,
    reference: int | None,
) -> list[RowSettings]:
    """Each pruned setting brings along the number of whole frames that costs as much."""
    fewer = {round(k * pruning.keep) for k in budgets for pruning in prunings} - {0}
    names = dict.fromkeys([UNIFORM, *selectors, *[ORACLE] * with_oracle])
    settings = [RowSettings(name, k) for k in sorted({*budgets, *fewer}) for name in names]
    settings += [RowSettings(name, k, p) for k in budgets for name in selectors for p in prunings]
    settings += [RowSettings(UNIFORM, reference)] if reference else []
    return sorted(dict.fromkeys(settings), key=lambda setting: setting.k)


@dataclass(frozen=True)
class Captioning:
    captioner: Captioner
    selectors: dict[str, Selector]
    settings: Sequence[RowSettings]
    teacher: Teacher | None
    fit: Fit | None
    cache: Cache
    grid: Grid
    candidates: int | str | None
    pick: str
    timed: Collection[Clip]  # they are also captioned one setting at a time, as `caption` would
    device: str

    def __call__(self, footage: Footage) -> CaptionedClip:
        picks = {pick: self._pick(*pick, footage) for pick in {each[:2] for each in self.settings}}
        inputs = {each: _ModelInput.of(picks[each[:2]], each.pruning) for each in self.settings}
        timed = self._timings(footage, inputs) if footage.clip in self.timed else {}
        self._caption_together(footage, list(dict.fromkeys(inputs.values())))
        captions = []
        for setting, (times, pruning, _) in inputs.items():
            text, *share = json.loads(self.cache[self._key(footage, inputs[setting])].item())
            seconds = picks[setting[:2]].seconds, timed.get(setting, (None, None))[1]
            caption = RowCaption(setting.selector, setting.k, times, text, *seconds)
            if pruning.drops:
                keep, scorer = pruning.keep, pruning.scorer
                caption = replace(caption, keep=keep, scorer=scorer, token_share=share[0])
            captions.append(caption)
        if self.fit:
            fits = self.fit(footage, [each.caption for each in captions])
            captions = [replace(each, fit=fit) for each, fit in zip(captions, fits, strict=True)]
        totals = {setting: sum(seconds) for setting, seconds in timed.items()}
        return CaptionedClip(footage.clip, footage.origin, captions, totals)

    def _pick(self, name: str, k: int, footage: Footage) -> Picks:
        if name == ORACLE and self.teacher:
            times = footage.grid_times(self.grid)
            return Picks(
                tuple(times[i] for i in stratified(self.teacher.scores(footage, times), k))
            )
        return cached_picks(
            self.selectors[name], k, self.candidates, footage, self.cache, self.pick
        )

    def _key(self, footage: Footage, given: _ModelInput) -> str:
        settings = self.captioner.cache_settings | given.pruning.settings
        settings |= {"ranking": given.ranking} if given.ranking else {}
        return key_of("answer", settings, footage.digest, given.times)

    def _store(self, footage: Footage, given: _ModelInput, answer: Answer) -> None:
        share = [answer.seen.tokens_kept / answer.seen.tokens] if answer.seen else []
        stored = json.dumps([answer.text, *share]).encode()
        self.cache.remember(self._key(footage, given), lambda: np.array(stored))

    def _caption_together(self, footage: Footage, inputs: list[_ModelInput]) -> None:
        missing = [given for given in inputs if self._key(footage, given) not in self.cache]
        images, failures = _images(footage, missing), []
        for _, group in groupby(missing, lambda given: len(given.times)):
            alike = list(group)
            questions = [
                Question(images[given.times], given.pruning, given.ranking) for given in alike
            ]
            answers = self.captioner.describe_all(questions, self.cache.remember_named)
            for given, answer in zip(alike, answers, strict=True):
                if isinstance(answer, VidsiftError):  # the clip's other answers are still of use
                    failures.append(answer)
                else:
                    self._store(footage, given, answer)
        if failures:
            raise failures[0]

    def _timings(
        self, footage: Footage, inputs: dict[RowSettings, _ModelInput]
    ) -> dict[RowSettings, tuple[float, float]]:
        """Return the seconds to select and to caption. They compare only if they were taken side
        by side, so they are cached as one entry, for one machine."""
        settings = [each for each in inputs if each.selector != ORACLE]
        machine = platform.node(), core_count(), self.device, os.environ.get("VIDSIFT_DTYPE")
        rows = [(each.selector, self._key(footage, inputs[each])) for each in settings]
        key = key_of("caption seconds", __version__, machine, rows, self.pick)
        if key not in self.cache:
            seconds = self._time(footage, {each: inputs[each] for each in settings})
            self.cache.put({key: np.array(seconds)})
        return dict(zip(settings, map(tuple, self.cache[key].tolist()), strict=True))

    def _time(
        self, footage: Footage, inputs: dict[RowSettings, _ModelInput]
    ) -> list[tuple[float, float]]:
        """Whole frames cost the same whoever picked them, so only uniform's are captioned."""
        images, captioning, seconds = _images(footage, inputs.values()), {}, []
        for (name, k, pruning), given in inputs.items():
            if pruning.drops or name == UNIFORM:
                (captioner := self.captioner.pruned(pruning)).load()
                began = time.perf_counter()
                answer = captioner.describe(images[given.times], ranking=given.ranking)
                captioning[k, pruning] = time.perf_counter() - began
                self._store(footage, given, answer)
            picks = fresh_picks(self.selectors[name], k, self.candidates, footage.clip, self.pick)
            seconds.append((picks.seconds or 0, captioning[k, pruning]))
        return seconds


def _images(footage: Footage, inputs: Collection[_ModelInput]) -> dict[Times, Frames]:
    wanted = sorted({time for given in inputs for time in given.times})
    decoded = footage.video.map_again(wanted, lambda picture: picture.image()) if wanted else []
    by_time = dict(zip(wanted, decoded, strict=True))
    return {given.times: [by_time[time] for time in given.times] for given in inputs}
