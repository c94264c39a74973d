"""What a search returns."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, get_args

from PIL import Image

from vidsift.corpus.stamps import UNKNOWN_URL, stamp_of, url_stamps
from vidsift.errors import UsageError, VideoError
from vidsift.frames.choice import Spans
from vidsift.retrieval.merge import WEAK, Evidence
from vidsift.video.reader import Video
from vidsift.video.sources.source import VideoInput

Kind: TypeAlias = Literal["seen", "said", "written"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Reason: TypeAlias = Literal["words", "meaning", "picture", "name", "title", "chapter"]
LABELS = frozenset(["name", "title", "chapter"])  # They are written, but on no frame.

MAX_TOP = 1000
WEAK_WARNING = "nothing matches well: these are only the nearest moments"
_STALE = "the file has changed since it was indexed: index it again"


@dataclass(frozen=True)
class Hit:
    source: str
    time: float  # of the frame that matched, or where the words begin
    start: float  # of the stretch around it that shows the same, or of the words
    end: float
    score: float  # from 0 to 1, and below 0.5 weak; in a search for a picture, the cosine
    probability: float | None  # SigLIP's own, that the text fits the frame; None for other hits
    spans: Spans  # that stretch, and those where the same picture comes back
    video: VideoInput = field(default="", repr=False, compare=False)  # what opens the source
    match: Kind = "seen"
    words: str = ""  # the cues or lines that matched
    highlights: tuple[tuple[int, int], ...] = ()  # the matching stretches of `words`
    is_weak: bool = False  # it is probably not what was asked for
    video_id: str = ""
    places: tuple[str, ...] = ()  # the names of all files that hold the video
    is_stale: bool = False  # its file has changed since it was indexed
    is_away: bool = False  # its file cannot be found
    thumbnail: bytes | None = field(default=None, repr=False, compare=False)  # an index's JPEG
    why: tuple[Reason, ...] = ("picture",)  # what matched, the strongest first
    evidence: Evidence | None = field(default=None, repr=False, compare=False)  # for its score
    _remote_stamp: str = field(default="", repr=False, compare=False)

    def image(self, max_side: int | None = None) -> Image.Image:
        """Decode the frame. The video must still be there, unchanged."""
        if self.is_stale or self._has_changed_remotely():
            raise VideoError(_STALE, "stale")
        with Video(self.video) as video:
            if self.match != "said" and LABELS.isdisjoint(self.why):
                return video.map_again([self.time], lambda picture: picture.image(max_side))[0]
            for image in video.map([self.time], lambda picture: picture.image(max_side)):
                return image
        raise VideoError("the frame cannot be decoded", "damaged")

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift search --json` prints."""
        names = "source", "time", "start", "end", "score", "probability", "match", "words"
        return {name: getattr(self, name) for name in names} | {
            "highlights": [list(each) for each in self.highlights],
            "why": list(self.why),
            "weak": self.is_weak,
            "spans": [list(span) for span in self.spans],
            "places": list(self.places),
            "stale": self.is_stale,
            "away": self.is_away,
        }

    def judged(self, evidence: Evidence) -> Hit:
        """Round the score as it is printed, so that no two equal scores differ in weakness."""
        score = round(evidence.score, 6)
        return replace(self, score=score, is_weak=round(score, 3) < WEAK, evidence=evidence)

    def _has_changed_remotely(self) -> bool:
        """A search does not wait for servers, so they are asked only when a frame is wanted."""
        if self._remote_stamp in ("", UNKNOWN_URL):
            return False
        if (stamp := stamp_of(url := str(self.video))) == UNKNOWN_URL:
            stamp = url_stamps([url])[url]
        return stamp not in (None, UNKNOWN_URL, self._remote_stamp)


def best_of(hits: Iterable[Hit], top: int) -> list[Hit]:
    """Rank the hits of several videos. Copies of a video give one hit, with all their places."""
    distinct: dict[tuple[object, ...], Hit] = {}
    for hit in hits:
        key = hit.video_id or hit.source, hit.match, hit.time, hit.words
        first = distinct.setdefault(key, hit)
        if first is not hit:
            better = hit if hit.score > first.score else first  # as by its file's name
            distinct[key] = replace(better, places=tuple(dict.fromkeys(first.places + hit.places)))
    return sorted(distinct.values(), key=lambda hit: (-hit.score, hit.source, hit.time))[:top]


def nothing_matches_well(hits: Iterable[Hit]) -> bool:
    return all(hit.is_weak for hit in hits)


def span_around(time: float, spans: Spans) -> tuple[float, float]:
    start, end = next((span for span in spans if time < span[1]), spans[-1])
    return min(start, time), end


def read_kinds(kinds: str | Collection[str] | None) -> frozenset[Kind]:
    """Take a collection, or names with commas between them. None stands for all."""
    names = KINDS if kinds is None else kinds.split(",") if isinstance(kinds, str) else kinds
    asked = {str(name).strip().lower() for name in names}
    if not asked or not asked <= set(KINDS):
        raise UsageError(f"the kinds of match are seen, said and written, not {kinds!r}")
    return frozenset(kind for kind in KINDS if kind in asked)
