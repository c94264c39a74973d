"""Subtitles that are not speech: what `vidsift caption --every` writes, and a drone's log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from vidsift.words.subtitle_parser import Subtitle
from vidsift.words.subtitle_writer import DESCRIPTIONS_NOTE

_MILLISECOND = 0.0015  # with room for rounding
_DESCRIBING = re.compile(
    r"(an?|the|two|three|several|some|someone|people|there (is|are)|(in )?th(is|e) "
    r"(image|video|picture|frame|scene)|this is an?)\b",
    re.IGNORECASE,
)
_ADDRESSING = re.compile(r"\b(I|[Ww]e|[Yy]ou|[Ll]et's)\b|\?")
_TELEMETRY = re.compile(r"(Frame|Srt)Cnt ?:|\bGPS ?\(-?\d|\[(iso|latitude) ?: ?-?\d")


def is_telemetry(subtitles: Sequence[Subtitle]) -> bool:
    return bool(subtitles) and all(_TELEMETRY.search(" ".join(s.lines)) for s in subtitles[:3])


def is_marked_as_descriptions(text: str) -> bool:
    return DESCRIPTIONS_NOTE in text[:200]


def looks_like_descriptions(subtitles: Sequence[Subtitle], duration: float) -> bool:
    """SRT has no place for a mark, and releases before 0.3.0 wrote none in WebVTT either.

    Descriptions are one line each and tile the video, up to its last millisecond or in windows of
    one length. Typed subtitles can do that too, so the wording decides where times are round.
    """
    if not subtitles or any(len(each.lines) != 1 for each in subtitles):
        return False
    lengths = [each.end - each.start for each in subtitles[:-1]]
    are_windows = len(lengths) > 0 and max(lengths) - min(lengths) < 2 * _MILLISECOND
    are_gapless = all(a.end == b.start for a, b in pairwise(subtitles))
    end = subtitles[-1].end
    reaches_end = abs(end - duration) < _MILLISECOND
    if not ((are_gapless or are_windows) and reaches_end) and not (are_gapless and are_windows):
        return False
    texts = [each.lines[0] for each in subtitles]
    if 4 * sum(bool(_ADDRESSING.search(text)) for text in texts) > len(texts):
        return False
    ends_on_odd_millisecond = reaches_end and round(end * 1000) % 100 != 0
    describing = sum(bool(_DESCRIBING.match(text)) for text in texts)
    return (ends_on_odd_millisecond and len(texts) > 1) or describing > 0.6 * len(texts)
