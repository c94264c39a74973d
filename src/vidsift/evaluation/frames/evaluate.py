"""Judge selectors by the frames that they pick: each by the teacher's score, and as a set."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Cache
from vidsift.corpus.engine import Engine
from vidsift.datasets.records import Dataset, Problem
from vidsift.evaluation.footage import Footage, Grid
from vidsift.evaluation.frames.ranking import ndcg_at, recall_at, spearman
from vidsift.evaluation.frames.sets import SetFigures, SetRow, covering, set_figures, set_row
from vidsift.evaluation.intervals import Bootstrap, Estimate
from vidsift.evaluation.passes import Passes, Report
from vidsift.evaluation.teacher import Teacher
from vidsift.frames.by_bin import as_candidates, score_and_pick
from vidsift.frames.choice import stacked
from vidsift.frames.pickers import STRATIFIED
from vidsift.frames.picking import stratified
from vidsift.frames.selector import Selector
from vidsift.models.encoder import Encoder, OnnxEncoder
from vidsift.scenes.thumbnail import thumbnail_of
from vidsift.video.pictures.picture import Picture
from vidsift.video.sources.digest import content_id

FORMAT, FORMAT_VERSION = "vidsift-frame-evaluation", 1
ORACLE, UNIFORM = "oracle", "uniform"


@dataclass(frozen=True)
class Row:
    selector: str
    k: int
    teacher_score: Estimate | None
    gain: Estimate | None  # over uniform
    gap_closed: Estimate | None
    spearman: Estimate | None
    recall: Estimate | None
    ndcg: Estimate | None


@dataclass(frozen=True)
class Evaluation:
    clips: int
    videos: int
    rows: list[Row]
    problems: list[Problem]
    picks: list[dict[str, Any]]  # a clip each: its picks' times and teacher scores
    sets: list[SetRow]


@dataclass(frozen=True)
class _Judged:
    video: str
    teacher: NDArray[np.float32]  # on the grid
    rankings: dict[str, NDArray[np.float64]]  # on the grid
    picked: dict[tuple[str, int], float]  # the mean teacher score of a selector's k picks
    sets: dict[tuple[str, int], SetFigures]
    record: dict[str, Any]


def evaluate_frames(
    dataset: Dataset,
    selectors: Sequence[Selector],
    budgets: Sequence[int],
    teacher: Teacher,
    cache: Cache,
    *,
    grid: Grid = 11,
    candidates: int | str | None = None,
    pick: str = STRATIFIED,
    seed: int = 0,
    report: Report = lambda *_: None,
    engine: Engine | None = None,
) -> Evaluation:
    """Picks come from `Selector.select`, as users get them. The oracle picks among the grid."""
    judge = _Judge([Selector(UNIFORM), *selectors], budgets, teacher, cache, grid, candidates, pick)
    names = [*dict.fromkeys(selector.name for selector in judge.selectors), ORACLE]
    judged, problems = Passes(cache, engine or Engine(), report).over(
        dataset, judge, "scoring clips"
    )
    videos = [each.video for each in judged]
    bootstrap = Bootstrap(videos, seed)
    rows = [_row(name, k, judged, bootstrap) for k in budgets for name in names]
    figures = {k: {name: [j.sets[name, k] for j in judged] for name in names} for k in budgets}
    sets = [set_row(name, k, figures[k], bootstrap) for k in budgets for name in names]
    records = [each.record for each in judged]
    return Evaluation(len(judged), len(set(videos)), rows, problems, records, sets)


@dataclass(frozen=True)
class _Judge:
    selectors: Sequence[Selector]
    budgets: Sequence[int]
    teacher: Teacher
    cache: Cache
    grid: Grid
    candidates: int | str | None
    pick: str
    remembered: dict[object, NDArray[np.float32]] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, Selector]:
        return {s.name: _remembering(s, self.remembered, self.cache) for s in self.selectors}

    def __call__(self, footage: Footage) -> _Judged:
        self.remembered.clear()
        clip, times = footage.clip, footage.grid_times(self.grid)
        on_grid = self.teacher.scores(footage, times)
        picks = {(ORACLE, k): [times[i] for i in stratified(on_grid, k)] for k in self.budgets}
        rankings = {ORACLE: on_grid.astype(np.float64)}
        for name, selector in self.by_name.items():
            for k in self.budgets:
                picks[name, k] = selector.select(
                    clip.video,
                    k,
                    start=clip.start,
                    end=clip.end,
                    candidates=self.candidates,
                    pick=self.pick,
                    max_side=16,
                ).times
            if not selector.scorer.is_blind:
                rankings[name] = _ranking(selector, footage, times)
        picked = sorted({time for some in picks.values() for time in some})
        score_at = dict(zip(picked, self.teacher.scores(footage, picked).tolist(), strict=True))
        means = {key: float(np.mean([score_at[t] for t in some])) for key, some in picks.items()}
        record = {"video": clip.video, "start": clip.start, "end": clip.end} | {
            "picks": [
                {"selector": name, "k": k, "times": some, "teacher_score": means[name, k]}
                for (name, k), some in picks.items()
            ]
        }
        references = self.teacher.frame_embeddings(footage, times)
        # A set has an oracle of its own, as the best frames one by one may all be alike.
        picks |= {(ORACLE, k): [times[i] for i in covering(references, k)] for k in self.budgets}
        sets = {
            key: set_figures(references, self.teacher.frame_embeddings(footage, some))
            for key, some in picks.items()
        }
        return _Judged(footage.origin, on_grid, rankings, means, sets, record)


@dataclass(frozen=True)
class _RememberingEncoder:
    encoder: Encoder
    identity: str
    remembered: dict[object, NDArray[np.float32]]

    def embed(self, picture: Picture) -> NDArray[np.float32]:
        key = self.identity, picture.time
        if key not in self.remembered:
            self.remembered[key] = self.encoder.embed(picture)
        return self.remembered[key]


def _remembering(
    selector: Selector, remembered: dict[object, NDArray[np.float32]], cache: Cache
) -> Selector:
    """Return a copy that embeds a clip's frame once for every k and every alike encoder."""
    if (encoder := selector.scorer.encoder) is None:
        return selector
    identity = selector.name
    if isinstance(encoder, OnnxEncoder) and isinstance(encoder.model.file, Path):
        identity = f"{content_id(encoder.model.file)} {encoder.preprocessing}"
    selector = copy(selector)
    selector.scorer.encoder = _RememberingEncoder(encoder, identity, remembered)
    return selector


def _ranking(selector: Selector, footage: Footage, times: list[float]) -> NDArray[np.float64]:
    encoder = selector.scorer.encoder
    found = footage.video.map_again(
        times, lambda picture: (thumbnail_of(picture), encoder.embed(picture) if encoder else None)
    )
    thumbnails, embeddings = map(list, zip(*found, strict=True))
    seen = as_candidates(times, thumbnails, stacked(embeddings), np.zeros(len(times), np.intp), 1)
    scores = score_and_pick(selector.scorer, seen, STRATIFIED)[1].astype(np.float64)
    return np.where(seen.usable, scores, scores - np.ptp(scores) - 1)


def _row(name: str, k: int, judged: list[_Judged], bootstrap: Bootstrap) -> Row:
    ours, uniform, oracle = (
        np.array([each.picked[who, k] for each in judged]) for who in (name, UNIFORM, ORACLE)
    )
    pairs = [(each.rankings[name], each.teacher) for each in judged if name in each.rankings]
    return Row(
        name,
        k,
        bootstrap.mean(ours),
        bootstrap.mean(ours - uniform),
        bootstrap.ratio(ours - uniform, oracle - uniform),
        bootstrap.mean([spearman(*pair) for pair in pairs]) if pairs else None,
        bootstrap.mean([recall_at(*pair, k) for pair in pairs]) if pairs else None,
        bootstrap.mean([ndcg_at(*pair, k) for pair in pairs]) if pairs else None,
    )
