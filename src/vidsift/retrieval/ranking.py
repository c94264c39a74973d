"""One ranking of pictures, words and meaning, for files and for an index alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from vidsift.frames.moments import Moment
from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.hits import LABELS, Hit, best_of
from vidsift.retrieval.passage_hits import passage_hits
from vidsift.retrieval.passages import Passage
from vidsift.retrieval.picture_hits import seen_hits


def candidates(
    criteria: Criteria, moments: Sequence[Moment], passages: Iterable[Passage], top: int
) -> list[Hit]:
    """Return enough of one video's hits to find the `top` best. They do not name it yet."""
    # Twice as many, since `ranked` joins some, and every good slide, which may join a picture.
    hits = list(islice(seen_hits(moments, criteria.query), 2 * top)) if criteria.query else []
    for number, hit in enumerate(passage_hits(passages, criteria)):
        if number >= 2 * top and hit.is_weak:
            break
        hits.append(hit)
    return hits


def ranked(hits: Iterable[Hit], top: int) -> list[Hit]:
    """Return the best of the candidates of any number of videos."""
    by_video = defaultdict(list)
    for hit in hits:
        by_video[hit.video_id, hit.source].append(hit)
    return best_of((hit for own in by_video.values() for hit in _merged(own)), top)


def _merged(hits: list[Hit]) -> list[Hit]:
    """Join the hits of one video that lead to the same thing."""
    hits = sorted(hits, key=lambda hit: (-hit.score, hit.time))
    # A slide whose text matches often looks right too.
    for slide in [hit for hit in hits if hit.match == "written" and not _is_label(hit)]:
        same = [h for h in hits if h.match == "seen" and _lies_in(h.time, slide.spans)]
        if same and slide.is_weak and same[0].score > slide.score:
            hits.remove(slide)
        elif same:
            hits = [hit for hit in hits if hit is not slide and hit not in same]
            hits.append(_with(slide, same[0]))
    # A name or a title leads to the video's best moment, and to its start only if none is good.
    whole = [hit for hit in hits if hit.why[0] in ("name", "title")]
    moments = sorted((h for h in hits if h not in whole), key=lambda hit: (-hit.score, hit.time))
    if whole and moments and not moments[0].is_weak:
        return [_with(moments[0], whole[0]), *moments[1:]]
    return whole[:1] + moments


def _with(hit: Hit, other: Hit) -> Hit:
    """Return the first, with the other's score if that is higher, and its reason if it is good."""
    if other.is_weak:
        return hit
    is_better = other.score > hit.score
    why = (other.why[0], *hit.why) if is_better else (*hit.why, other.why[0])
    hit = replace(hit, why=why)
    return hit.judged(other.evidence) if is_better and other.evidence else hit


def _is_label(hit: Hit) -> bool:
    return hit.why[0] in LABELS


def _lies_in(time: float, spans: Sequence[tuple[float, float]]) -> bool:
    return any(start <= time < end for start, end in spans)
