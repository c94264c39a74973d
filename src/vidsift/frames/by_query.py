"""Choose frames for a query from coarse to fine: every moment first, then more of the best ones."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vidsift.frames.candidate_times import DENSE_RATE, centres
from vidsift.frames.choice import Choice, Spans, cap_warnings, curve_of, spans_of
from vidsift.frames.every_scene import MAX_SECONDS, every_scene
from vidsift.frames.moments import FRAMES_AT_ONCE, MODEL_SIDE, Embed, Moment
from vidsift.frames.pickers.cover import best_matches, relevant_and_unlike
from vidsift.frames.request import AUTO, Request
from vidsift.frames.scorers.base import Scorer
from vidsift.frames.scorers.query import QueryScorer
from vidsift.progress import Progress, Steps
from vidsift.scenes.blank import is_blank
from vidsift.scenes.pool import Pool
from vidsift.scenes.thumbnail import thumbnail_of
from vidsift.video.reader import Video
from vidsift.video.span import Span

_FEWEST_REFINED, _MOST_REFINED = 3, 8  # moments, unless k is higher
_FINE_FRAMES, _FINE_FRAMES_A_PICK = 12, 2
_SAME_PICTURE = 0.985  # cosine; a scene that comes back much later is found anew, and is no news


def choose_by_query(
    video: Video, span: Span, query: Scorer, request: Request, progress: Progress | None
) -> Choice | None:
    """Return None if the caller names the candidates, or the span is too short or too long."""
    is_auto, k = request.k == AUTO, request.most_frames
    if not isinstance(query, QueryScorer) or request.candidates is not None:
        return None
    if not (0 if is_auto else k) <= span.length <= MAX_SECONDS:
        return None
    embed = query.embedder.cached_images
    coarse = _moments(video, span, embed, progress)
    if not coarse:
        return None
    best = sorted(coarse, key=lambda each: -float(each.embedding @ query.direction))
    fine = _finer(video, best, _MOST_REFINED if is_auto else k, embed)
    by_time = {each.time: each for each in (*fine, *coarse) if each.time >= span.start}
    if len(by_time) < (1 if is_auto else k):
        return None
    found = [by_time[time] for time in sorted(by_time)]
    scores = np.array([each.embedding @ query.direction for each in found])

    embeddings = np.stack([each.embedding for each in found])
    usable, wanted = np.ones(len(found), bool), k
    if is_auto:
        matches: list[int] = []
        for number in best_matches(np.array([each.scene for each in found]), scores):
            if (embeddings[matches] @ embeddings[number] < _SAME_PICTURE).all():
                matches.append(number)
        usable, wanted = np.isin(np.arange(len(found)), matches), len(matches)
    places = relevant_and_unlike(
        lambda number: 1 - embeddings @ embeddings[number], usable, scores, min(k, wanted)
    )
    picks = [found[number] for number in places]
    return Choice(
        Pool(video, span),
        [each.time for each in picks],
        _spans(coarse, picks),
        curve_of(np.array(sorted(by_time)), scores),
        cap_warnings(wanted, k),
    )


def _moments(video: Video, span: Span, embed: Embed, progress: Progress | None) -> list[Moment]:
    """Frames in memory have no record, so `embed` caches by their pixels."""
    steps = Steps(progress, span.length, 2)
    scenes = enumerate(every_scene(video, span, steps.next()))
    samples = sorted((*sample, number) for number, scene in scenes for sample in scene.samples)
    moments, report = [], steps.next()
    for first in range(0, len(samples), FRAMES_AT_ONCE):
        some = samples[first : first + FRAMES_AT_ONCE]
        images = video.map_again([time for time, *_ in some], lambda p: p.image(MODEL_SIDE))
        for (time, spans, scene), embedding in zip(some, embed(images), strict=True):
            moments.append(Moment(time, spans, embedding, scene))
        report(len(moments), len(samples))
    return moments


def _finer(video: Video, best_first: Sequence[Moment], k: int, embed: Embed) -> list[Moment]:
    """Embed more frames of the best moments. They have no spans of their own."""
    refined = best_first[: max(_FEWEST_REFINED, k)]
    each = math.ceil(max(_FINE_FRAMES, _FINE_FRAMES_A_PICK * k) / len(refined))
    found = []
    for moment in sorted(refined, key=lambda moment: moment.time):
        own = Span(*next((s for s in moment.spans if moment.time < s[1]), moment.spans[-1]))
        times = centres(own, max(1, min(each, int(own.length * DENSE_RATE))))
        for first in range(0, len(times), FRAMES_AT_ONCE):
            frames = video.map(
                times[first : first + FRAMES_AT_ONCE],
                lambda p: (p.time, p.image(MODEL_SIDE), not is_blank(thumbnail_of(p))),
            )
            if new := {t: image for t, image, shows in frames if shows and t != moment.time}:
                embedded = zip(new, embed(list(new.values())), strict=True)
                found += [Moment(time, (), row, moment.scene) for time, row in embedded]
    return found


def _spans(moments: Sequence[Moment], picks: Sequence[Moment]) -> list[Spans]:
    """A stretch goes to the picks that lie in it, or else to the one that is most like it."""
    times, embeddings = [p.time for p in picks], np.stack([p.embedding for p in picks])
    stretches = sorted((span, n) for n, moment in enumerate(moments) for span in moment.spans)
    owners: list[int] = []
    edges = [stretches[0][0][0]]
    for (_, end), number in stretches:
        inside = range(bisect_left(times, edges[-1]), bisect_left(times, end))
        owners += inside or [int((embeddings @ moments[number].embedding).argmax())]
        edges += [*((times[a] + times[b]) / 2 for a, b in pairwise(inside)), end]
    return spans_of(owners, edges)
