"""Choose among candidates that a search for the video's scenes has found."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vidsift.frames.by_query import choose_by_query
from vidsift.frames.candidate_times import spread_candidates
from vidsift.frames.candidates import Candidates
from vidsift.frames.choice import Choice, candidates_in, curve_of, spans_of, stacked
from vidsift.frames.moments import shipped_encoder
from vidsift.frames.pickers import COVER, load_picker
from vidsift.frames.pickers.cover import matching_scenes
from vidsift.frames.pool import Progress
from vidsift.frames.request import AUTO, Request, make_request
from vidsift.frames.scenes.cuts import exact_cuts
from vidsift.frames.scenes.grouping import group_scenes
from vidsift.frames.scenes.sampler import Sampler
from vidsift.frames.scenes.search import MAX_SAMPLES, Search, SearchLimits, edges_between
from vidsift.frames.scorers.base import Scorer
from vidsift.frames.scorers.query import Query
from vidsift.spacing import spread
from vidsift.video.reader import Video
from vidsift.video.span import Span

_SHORTLIST, _SHORTLIST_A_FRAME = 24, 3  # candidates for a scorer with an encoder of its own


def choose_by_scene(
    video: Video, span: Span, scorer: Scorer, request: Request, progress: Progress | None
) -> Choice:
    if isinstance(scorer, Query) and (
        choice := choose_by_query(video, span, scorer, request, progress)
    ):
        return choice
    encoder = scorer.encoder if scorer.has_shipped_encoder and scorer.encoder else shipped_encoder()
    sampler = Sampler(video, span, encoder, progress)
    search, warnings = _search(video, span, sampler, request)
    found, samples = candidates_in(sampler.pool, video), sampler.samples
    edges = edges_between(samples, span, search.hints)
    scenes = group_scenes(samples, edges)

    times = np.array([each.time for each in found])
    k = min(scenes.count, request.most_frames) if request.k == AUTO else request.k
    embeddings = stacked([each.embedding for each in found])
    # All candidates are one bin, so that their scores compare across the video.
    candidates = Candidates(
        times, embeddings, np.zeros(len(found), np.intp), scenes.shows, k, scenes
    )
    scored = list(range(len(found)))
    if scorer.encoder and not scorer.has_shipped_encoder:
        if request.candidates is None:  # a large encoder sees only what differs
            size = max(_SHORTLIST, _SHORTLIST_A_FRAME * k)
            scored = load_picker(COVER)(replace(candidates, k=size), np.zeros(len(found)))
        own = sampler.pool.map([found[number] for number in scored], scorer.encoder.embed)
        few = scenes.among(scored)
        candidates = Candidates(
            times[scored], stacked(own), candidates.bins[scored], few.shows, k, few
        )
    scores = scorer.score(candidates := replace(candidates, is_query=scorer.is_query))

    if request.k == AUTO:
        wanted = scenes.count
        if scorer.is_query:
            wanted = matching_scenes(
                scenes.scene[scored][candidates.usable], scores[candidates.usable]
            )
        candidates = replace(candidates, k=min(wanted, k))
        if wanted > k:
            warnings += (f"{wanted} scenes were found, and {k} are shown: raise --max-frames",)
    picks = [scored[number] for number in load_picker(request.pick or COVER)(candidates, scores)]
    spans = spans_of(scenes.owners(picks, times).tolist(), edges.tolist())
    curve = curve_of(candidates.times, scores)
    return Choice(sampler.pool, [found[number] for number in picks], spans, curve, warnings)


def scene_stretches(video: Video, span: Span, most_scenes: int) -> list[Span]:
    """Cut the span wherever its scene changes. A scene that comes back gets a stretch each time."""
    sampler = Sampler(video, span, shipped_encoder(), None)
    search, _ = _search(video, span, sampler, make_request(AUTO, max_frames=most_scenes))
    candidates_in(sampler.pool, video)
    samples = sampler.samples
    scene = group_scenes(samples, edges_between(samples, span, search.hints)).scene
    gaps = [Span(samples[n].until, samples[n + 1].time) for n in np.flatnonzero(np.diff(scene))]
    cuts = sorted({cut for cut in exact_cuts(video, gaps) if span.start < cut < span.end})
    return [Span(*pair) for pair in pairwise([span.start, *cuts, span.end])]


def _search(
    video: Video, span: Span, sampler: Sampler, request: Request
) -> tuple[Search, tuple[str, ...]]:
    """Fill the sampler. Also return what the user should know."""
    is_auto, warnings = request.k == AUTO, []
    k = 1 if is_auto else request.most_frames
    limits = (SearchLimits.for_every_scene if is_auto else SearchLimits.for_frames)(
        request.most_frames
    )
    search = Search(video, span, sampler, limits)
    if request.candidates is None:
        bins = span.cut(k)
        search.run()
    else:
        wanted = spread_candidates(video, span, k, request.candidates)
        bins = wanted.bins
        if len(wanted.times) > MAX_SAMPLES:
            limit = f"{MAX_SAMPLES} of the {len(wanted.times)} candidates"
            warnings.append(f"cover compares {limit}: --pick stratified scores them all")
        search.run_on(spread(wanted.times, MAX_SAMPLES))
    if request.candidates or not sampler.shows_anything:
        sampler.pool.search_dim_bins(bins)
    sampler.pool.fill_to(k, bins)
    return search, tuple(warnings)
