"""Choose the frames from which a model can answer a question."""

from __future__ import annotations

import re
from dataclasses import replace

from vidsift.frames.pool import Progress
from vidsift.frames.request import Request
from vidsift.frames.scorers.base import Options
from vidsift.frames.scorers.query import Query
from vidsift.frames.selection import Selection
from vidsift.frames.selector import shared_selector
from vidsift.retrieval.hits import WEAK_PROBABILITY
from vidsift.video.reader import Video

_VIDEO = r"(video|clip|film|movie|footage|recording|talk|lecture)"
_ABOUT_THE_WHOLE = re.compile(
    rf"\b(summar\w+|overview|recap|synopsis|gist|tl;?dr|timeline|plot|storyline"
    rf"|(whole|entire) {_VIDEO}|throughout|(start|beginning) to (end|finish)"
    rf"|main (topic|point|event|idea|theme)s?|(kind|type|sort|genre) of {_VIDEO}"
    rf"|(this|it|{_VIDEO}) about\W*$"
    rf"|(describe|explain|happens|happened|happening|going on)"
    rf"( here| it| (in )?(this|the)( {_VIDEO})?)?\W*$)",
    re.IGNORECASE,
)


def is_about_the_whole(question: str) -> bool:
    return _ABOUT_THE_WHOLE.search(question) is not None


def frames_for(
    video: Video, request: Request, question: Options, progress: Progress | None = None
) -> Selection:
    """Return frames that fit the question, or frames from all over if it names nothing to see.

    Only English is known by its words. So where no frame fits well, half are of each kind.
    """

    def from_all_over() -> Selection:
        return shared_selector("default", Options()).select_from(video, request, progress)

    if is_about_the_whole(question.query or ""):
        return from_all_over()
    selector = shared_selector("default", question)
    assert isinstance(selector.scorer, Query)
    fitting = selector.select_from(video, request, progress)
    best_first = sorted(fitting.frames, key=lambda frame: -(frame.score or 0))
    if selector.scorer.embedder.probability(best_first[0].score or 0) >= WEAK_PROBABILITY:
        return fitting
    others, kept = list(from_all_over().frames), best_first[: (len(best_first) + 1) // 2]
    for frame in kept[: len(others)]:  # Each takes the place of the one that is nearest in time.
        others.remove(min(others, key=lambda other: abs(other.time - frame.time)))
    frames = {frame.time: replace(frame, spans=()) for frame in (*others, *kept)}
    return replace(fitting, frames=tuple(frames[time] for time in sorted(frames)), _embedded=None)
