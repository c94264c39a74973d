"""Choose among candidates that are spread evenly over time bins."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.blank import usable_frames
from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.choice import Choice, candidates_in, curve_of, spans_of, stacked
from vidsift.frames.pickers import PICKERS, STRATIFIED, load_picker
from vidsift.frames.pool import Candidate, Pool, Progress, bin_numbers, examine
from vidsift.frames.request import Request
from vidsift.frames.scorers.base import Scorer
from vidsift.video.reader import Video
from vidsift.video.span import Span


def choose_by_bin(
    video: Video, span: Span, scorer: Scorer, request: Request, progress: Progress | None
) -> Choice:
    k, picker = request.most_frames, request.pick or STRATIFIED
    wanted = scorer.spread_over_bins(video, span, k, request.candidates)
    pool = Pool(video, span, partial(examine, encoder=scorer.encoder), progress)
    pool.add(wanted.times)
    if not scorer.is_blind:
        pool.search_dim_bins(wanted.bins)
    pool.fill_to(k, wanted.bins)
    found = candidates_in(pool, video)

    times = [each.time for each in found]
    candidates = as_candidates(
        found, bin_numbers(times, wanted.bins if PICKERS[picker].by_bin else [span]), k
    )
    if scorer.is_blind:  # it takes its frames whatever they show
        candidates, picker = replace(candidates, usable=np.ones(len(found), bool)), STRATIFIED
    picked, scores = score_and_pick(scorer, candidates, picker)
    picks = [found[number] for number in picked]

    bins = bin_numbers([each.time for each in picks], wanted.bins).tolist()
    if PICKERS[picker].by_bin and bins == list(range(k)):
        edges = [each.start for each in wanted.bins[1:]]
    else:
        edges = [(before.time + after.time) / 2 for before, after in pairwise(picks)]
    spans = spans_of(range(len(picks)), [span.start, *edges, span.end])
    return Choice(pool, picks, spans, () if scorer.is_blind else curve_of(candidates.times, scores))


def score_and_pick(scorer: Scorer, candidates: Candidates, picker: str) -> tuple[list[int], Scores]:
    if scorer.set_picker:
        return scorer.set_picker(candidates)
    scores = scorer.score(candidates)
    return load_picker(picker)(candidates, scores), scores


def as_candidates(found: list[Candidate], bins: NDArray[np.intp], k: int) -> Candidates:
    times = np.array([each.time for each in found])
    usable = usable_frames([each.sketch for each in found], bins, None if bins.any() else times)
    return Candidates(times, stacked([each.embedding for each in found]), bins, usable, k)
