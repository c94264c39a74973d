"""Turn one video's moments into hits that differ from each other."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vidsift.frames.moments import Moment, joined_spans
from vidsift.frames.query import Query
from vidsift.retrieval.hits import Hit, span_around
from vidsift.retrieval.merge import Evidence, is_weak_likeness

_ALIKE = 0.8  # the cosine between two frames of one shot is seldom lower
_SAME = 0.97  # the cosine above which a frame is a return of the same picture
_NEARLY_AS_GOOD = 0.025  # in a frame's fit to the query
_MOST_WORDS = 10  # A longer text fits the right frame no better.


def seen_hits(moments: Sequence[Moment], query: Query) -> Iterator[Hit]:
    """Yield the best first. A hit takes in its neighbours and the returns of its picture."""
    if not moments:
        return
    embeddings = np.stack([moment.embedding for moment in moments], dtype=np.float32)
    fits, touching = query.fits(embeddings).tolist(), _touching(moments)
    free = set(range(len(moments)))
    for best in sorted(free, key=lambda number: (-fits[number], moments[number].time)):
        if best not in free:
            continue
        floor, likeness = fits[best] - _NEARLY_AS_GOOD, (embeddings @ embeddings[best]).tolist()
        members = [n for n in free if fits[n] >= floor and likeness[n] >= _SAME] or [best]
        free -= {best, *members}
        waiting = list(members)
        while waiting:
            here = waiting.pop()
            for beside in touching[here] & free:
                # Past a dip in the fit, a rise is another moment even if the view is the same.
                is_good = fits[here] >= floor and fits[beside] >= floor
                if (is_good or fits[beside] <= fits[here]) and likeness[beside] >= _ALIKE:
                    free.remove(beside)
                    waiting.append(beside)
                    members += [beside] * is_good
        spans = joined_spans([span for number in members for span in moments[number].spans])
        time, probability = moments[best].time, query.probability(embeddings[best])
        hit = Hit("", time, *span_around(time, spans), round(fits[best], 6), probability, spans)
        if isinstance(query.wanted, str):
            yield hit.judged(picture_evidence(query, fits[best]))
        else:
            yield replace(hit, is_weak=is_weak_likeness(hit.score))


def picture_evidence(query: Query, fit: float) -> Evidence:
    words = min(max(1, len(str(query.wanted).split())), _MOST_WORDS)
    of_text = {"log_words": math.log(words), "abstractness": query.abstractness}
    return Evidence("picture", {"bias": 1, "fit": fit / query.unit} | of_text)


def _touching(moments: Sequence[Moment]) -> list[set[int]]:
    starting = {start: n for n, moment in enumerate(moments) for start, _ in moment.spans}
    touching: list[set[int]] = [set() for _ in moments]
    for number, moment in enumerate(moments):
        for after in (starting[end] for _, end in moment.spans if end in starting):
            touching[number].add(after)
            touching[after].add(number)
    return touching
