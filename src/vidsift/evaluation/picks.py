"""A selector's picks from a clip, by way of the cache."""

from __future__ import annotations

import json
import time
from typing import NamedTuple, TypeAlias

import numpy as np

from vidsift import __version__
from vidsift.cache import Cache, key_of
from vidsift.captions.answer import Ranking, ranking_of
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.frames.pickers import STRATIFIED
from vidsift.frames.selector import Selector

Times: TypeAlias = tuple[float, ...]


class Picks(NamedTuple):
    times: Times
    ranking: Ranking = ()
    seconds: float | None = None  # that picking them took


def pick_in_key(pick: str) -> list[str]:
    """Keys from before there was a choice are those of `stratified`."""
    return [] if pick == STRATIFIED else [pick]


def cached_picks(
    selector: Selector,
    k: int,
    candidates: int | str | None,
    footage: Footage,
    cache: Cache,
    pick: str = STRATIFIED,
) -> Picks:
    clip = footage.clip
    who = __version__, selector.name, selector.scorer.identity, k, candidates, *pick_in_key(pick)
    key = key_of("ranked picks", who, footage.digest, clip.start, clip.end)
    stored = cache.remember(
        key, lambda: np.array(json.dumps(fresh_picks(selector, k, candidates, clip, pick)))
    )
    times, ranking, seconds = json.loads(stored.item())
    return Picks(tuple(times), tuple(ranking), seconds)


def fresh_picks(
    selector: Selector, k: int, candidates: int | str | None, clip: Clip, pick: str
) -> Picks:
    began = time.perf_counter()
    picks = selector.select(
        clip.video, k, start=clip.start, end=clip.end, candidates=candidates, pick=pick
    )
    ranking = ranking_of([frame.score for frame in picks.frames])
    return Picks(tuple(picks.times), ranking, time.perf_counter() - began)
