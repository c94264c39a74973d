"""Turn one video's moments and passages into hits that differ from each other."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from PIL import Image

from vidsift.errors import UsageError
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import Moment, joined_spans
from vidsift.frames.query import Query
from vidsift.retrieval.hits import Hit, Kind, read_kinds
from vidsift.retrieval.passages import Passage
from vidsift.retrieval.phrases import Match, Phrase

_ALIKE = 0.8  # the cosine between two frames of one shot is seldom lower
_SAME = 0.97  # the cosine above which a frame is a return of the same picture
_NEARLY_AS_GOOD = 0.025  # in a frame's fit to the query
_AGREEMENT = 0.2  # how much a second kind of match in the same scene adds to a score
_MOST_LINES = 4  # of printed text in a hit's words


@dataclass(frozen=True)
class Criteria:
    """What a search compares with the pictures, and with the words. One of them may be None."""

    query: Query | None
    phrase: Phrase | None
    kinds: frozenset[Kind]

    @classmethod
    def of(
        cls, wanted: str | Image.Image, kinds: str | Collection[str] | None, embedder: Embedder
    ) -> Criteria:
        asked = read_kinds(kinds)
        if not isinstance(wanted, str):
            if "seen" not in asked:
                raise UsageError("a picture is not said or written: search in what is seen")
            return cls(Query(embedder, wanted), None, frozenset(["seen"]))
        phrase = Phrase(wanted) if asked != {"seen"} else None
        if phrase and phrase.is_all_quoted:
            asked -= {"seen"}
        return cls(Query(embedder, wanted) if "seen" in asked else None, phrase, asked)


def ranked_hits(
    criteria: Criteria, moments: Sequence[Moment], passages: Iterable[Passage], top: int
) -> list[Hit]:
    """Return one video's best hits, which do not name their source yet."""
    seen = list(islice(seen_hits(moments, criteria.query), top)) if criteria.query else []
    wanted = (each for each in passages if each.kind in criteria.kinds)
    return merged(seen, word_hits(wanted, criteria.phrase) if criteria.phrase else [])[:top]


def merged(seen: Sequence[Hit], worded: Iterable[Hit]) -> list[Hit]:
    """A slide whose text matches often looks right too. It is one hit, which shows the words."""
    hits = list(seen)
    for hit in worded:
        if hit.match == "written":
            same = [e for e in hits if e.match == "seen" and _lies_in(e.time, hit.spans)]
            if hit.is_weak and any(each.score > hit.score for each in same):
                continue
            if same:
                hits = [each for each in hits if each not in same]
                lower, higher = sorted((hit.score, max(each.score for each in same)))
                hit = hit.scored(higher + _AGREEMENT * lower * (1 - higher))
        hits.append(hit)
    return sorted(hits, key=lambda hit: (-hit.score, hit.time))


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
        hit = Hit("", time, *_span_around(time, spans), round(fits[best], 6), probability, spans)
        yield hit.scored(query.score(fits[best])) if isinstance(query.wanted, str) else hit


def word_hits(passages: Iterable[Passage], phrase: Phrase) -> list[Hit]:
    """Passages of speech overlap, so of the hits that share a cue only the best stays."""
    matches = ((passage, phrase.match(passage.text)) for passage in passages)
    hits: list[Hit] = []
    taken: set[tuple[float, float]] = set()
    for passage, match in sorted(
        ((passage, match) for passage, match in matches if match),
        key=lambda pair: (-pair[1].score, pair[0].time),
    ):
        lines, offset = passage.lines_between(match.highlights[0][0], match.highlights[-1][1])
        if passage.kind == "written":
            time, spans = passage.time, passage.spans
            start, end = _span_around(time, spans)
        else:
            cues = passage.spans[lines.start : lines.stop]
            if taken.intersection(cues):
                continue
            taken.update(cues)
            time, end = cues[0][0], max(end for _, end in cues)
            start, spans = time, ((time, end),)
        words, highlights = _excerpt(passage, lines, offset, match)
        hit = Hit("", time, start, end, 0, None, spans, "", passage.kind, words, highlights)
        hits.append(replace(hit, why=("words",)).scored(match.score))
    return hits


def _excerpt(
    passage: Passage, lines: range, offset: int, match: Match
) -> tuple[str, tuple[tuple[int, int], ...]]:
    """Return the matching lines as one, and the highlights' places in it."""
    words, highlights = "", []
    for number in lines:
        line = passage.lines[number]
        inside = [
            (max(0, start - offset), min(len(line), end - offset))
            for start, end in match.highlights
            if start < offset + len(line) and end > offset
        ]
        if inside or passage.kind == "said" or len(lines) <= _MOST_LINES:
            words += " " * bool(words)
            highlights += [(len(words) + start, len(words) + end) for start, end in inside]
            words += line
        offset += len(line) + 1
    return words, tuple(highlights)


def _span_around(time: float, spans: Sequence[tuple[float, float]]) -> tuple[float, float]:
    start, end = next((span for span in spans if time < span[1]), spans[-1])
    return min(start, time), end


def _lies_in(time: float, spans: Sequence[tuple[float, float]]) -> bool:
    return any(start <= time < end for start, end in spans)


def _touching(moments: Sequence[Moment]) -> list[set[int]]:
    starting = {start: n for n, moment in enumerate(moments) for start, _ in moment.spans}
    touching: list[set[int]] = [set() for _ in moments]
    for number, moment in enumerate(moments):
        for after in (starting[end] for _, end in moment.spans if end in starting):
            touching[number].add(after)
            touching[after].add(number)
    return touching
