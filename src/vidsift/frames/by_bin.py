"""Choose among candidates that are spread evenly over time bins."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Candidates, Scores
from vidsift.frames.choice import Choice, curve_of, spans_of, stacked
from vidsift.frames.pickers import PICKERS, STRATIFIED, load_picker
from vidsift.frames.request import Request
from vidsift.frames.scorers.base import Scorer
from vidsift.progress import Progress
from vidsift.scenes.blank import usable_frames
from vidsift.scenes.pool import Pool, bin_numbers
from vidsift.scenes.thumbnail import Thumbnail, thumbnail_of
from vidsift.video.pictures.picture import Picture
from vidsift.video.reader import Video
from vidsift.video.span import Span


def choose_by_bin(
    video: Video, span: Span, scorer: Scorer, request: Request, progress: Progress | None
) -> Choice:
    k, picker = request.most_frames, request.pick or STRATIFIED
    wanted = scorer.spread_over_bins(video, span, k, request.candidates)
    embeddings: dict[float, NDArray[np.float32]] = {}

    def examine(picture: Picture) -> Thumbnail:
        if scorer.encoder:
            embeddings[picture.time] = scorer.encoder.embed(picture)
        return thumbnail_of(picture)

    pool = Pool(video, span, examine, progress)
    pool.add(wanted.times)
    if not scorer.is_blind:
        pool.search_dim_bins(wanted.bins)
    pool.fill_to(k, wanted.bins)
    found = pool.require_candidates()

    times = [each.time for each in found]
    candidates = as_candidates(
        times,
        [each.thumbnail for each in found],
        stacked([embeddings.get(time) for time in times]),
        bin_numbers(times, wanted.bins if PICKERS[picker].by_bin else [span]),
        k,
    )
    if scorer.is_blind:  # it takes its frames whatever they show
        candidates, picker = replace(candidates, usable=np.ones(len(found), bool)), STRATIFIED
    picked, scores = score_and_pick(scorer, candidates, picker)
    picks = [times[number] for number in picked]

    bins = bin_numbers(picks, wanted.bins).tolist()
    if PICKERS[picker].by_bin and bins == list(range(k)):
        edges = [each.start for each in wanted.bins[1:]]
    else:
        edges = [(before + after) / 2 for before, after in pairwise(picks)]
    spans = spans_of(range(len(picks)), [span.start, *edges, span.end])
    curve = () if scorer.is_blind else curve_of(candidates.times, scores)
    shipped = candidates.embeddings[picked] if scorer.has_shipped_encoder else None
    return Choice(pool, picks, spans, curve, embeddings=shipped)


def score_and_pick(scorer: Scorer, candidates: Candidates, picker: str) -> tuple[list[int], Scores]:
    if scorer.set_picker:
        return scorer.set_picker(candidates)
    scores = scorer.score(candidates)
    return load_picker(picker)(candidates, scores), scores


def as_candidates(
    times: list[float],
    thumbnails: list[Thumbnail],
    embeddings: NDArray[np.float32],
    bins: NDArray[np.intp],
    k: int,
) -> Candidates:
    usable = usable_frames(thumbnails, bins, None if bins.any() else np.array(times))
    return Candidates(np.array(times), embeddings, bins, usable, k)
