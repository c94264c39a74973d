"""What a search returns, and how scored moments become hits that differ from each other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from vidsift.frames.choice import Spans
from vidsift.frames.moments import Moment, joined_spans
from vidsift.frames.query import Query
from vidsift.video.reader import Video
from vidsift.video.source import VideoInput

MAX_TOP = 1000
WEAK_PROBABILITY = 0.002
WEAK_WARNING = "nothing matches well: these are only the nearest frames"

_ALIKE = 0.8  # the cosine between two frames of one shot is seldom lower
_SAME = 0.97  # the cosine above which a frame is a return of the same picture
_NEARLY_AS_GOOD = 0.025  # in score


@dataclass(frozen=True)
class Hit:
    source: str
    time: float  # of the frame that matched
    start: float  # of the stretch around it that shows the same
    end: float
    score: float  # higher is better; for a picture's hits, the cosine
    probability: float | None  # that the text fits the frame; None for a picture's hits
    spans: Spans  # that stretch, and those where the same picture comes back
    video: VideoInput = field(repr=False, compare=False)  # what opens the source

    @property
    def is_weak(self) -> bool:
        """Tell whether the frame is probably not what the text describes."""
        return self.probability is not None and self.probability < WEAK_PROBABILITY

    def image(self, max_side: int | None = None) -> Image.Image:
        """Decode the frame. The video must still be there."""
        with Video(self.video) as video:
            return video.map_again([self.time], lambda picture: picture.image(max_side))[0]

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift search --json` prints."""
        names = "source", "time", "start", "end", "score", "probability"
        spans = [list(span) for span in self.spans]
        return {name: getattr(self, name) for name in names} | {
            "weak": self.is_weak,
            "spans": spans,
        }


def distinct_hits(
    source: str, video: VideoInput, moments: Sequence[Moment], query: Query
) -> Iterator[Hit]:
    """Yield one video's hits, the best first. A hit takes in its neighbours and its returns."""
    scores = [float(moment.embedding @ query.direction) for moment in moments]
    touching = _touching(moments)
    free = set(range(len(moments)))

    def likeness(first: int, second: int) -> float:
        return float(moments[first].embedding @ moments[second].embedding)

    for best in sorted(free, key=lambda number: (-scores[number], moments[number].time)):
        if best not in free:
            continue
        floor = scores[best] - _NEARLY_AS_GOOD
        members = [n for n in free if scores[n] >= floor and likeness(best, n) >= _SAME] or [best]
        free -= {best, *members}
        waiting = list(members)
        while waiting:
            here = waiting.pop()
            for beside in touching[here] & free:
                # Past a dip in the scores, a rise is another moment even if the view is the same.
                is_good = scores[here] >= floor and scores[beside] >= floor
                if (is_good or scores[beside] <= scores[here]) and likeness(best, beside) >= _ALIKE:
                    free.remove(beside)
                    waiting.append(beside)
                    members += [beside] * is_good
        spans = joined_spans([span for number in members for span in moments[number].spans])
        time, score = moments[best].time, round(scores[best], 6)
        start, end = next((span for span in spans if time < span[1]), spans[-1])
        probability = query.probability(moments[best].embedding)
        yield Hit(source, time, min(start, time), end, score, probability, spans, video)


def best_of(hits: Iterable[Hit], top: int) -> list[Hit]:
    """A video that was named twice counts once."""
    return sorted(dict.fromkeys(hits), key=lambda hit: (-hit.score, hit.source, hit.time))[:top]


def _touching(moments: Sequence[Moment]) -> list[set[int]]:
    starting = {start: n for n, moment in enumerate(moments) for start, _ in moment.spans}
    touching: list[set[int]] = [set() for _ in moments]
    for number, moment in enumerate(moments):
        for after in (starting[end] for _, end in moment.spans if end in starting):
            touching[number].add(after)
            touching[after].add(number)
    return touching
