"""Subtitles that are not speech: what `vidsift caption --every` writes, and a drone's log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from vidsift.words.subtitle_formats.subtitle import Subtitle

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


def looks_like_descriptions(subtitles: Sequence[Subtitle], duration: float) -> bool:
    """Recognise the descriptions that users have saved from releases that marked none.

    They are one line each and tile the video, up to its last millisecond or in windows of one
    length. Typed subtitles can do that too, so the wording has to agree.
    """
    if len(subtitles) < 2 or any(len(each.lines) != 1 for each in subtitles):
        return False
    lengths = [each.end - each.start for each in subtitles[:-1]]
    are_windows = max(lengths) - min(lengths) < 2 * _MILLISECOND
    are_gapless = all(a.end == b.start for a, b in pairwise(subtitles))
    end = subtitles[-1].end
    reaches_end = abs(end - duration) < _MILLISECOND
    if not ((are_gapless or are_windows) and reaches_end) and not (are_gapless and are_windows):
        return False
    texts = [each.lines[0] for each in subtitles]
    if 4 * sum(bool(_ADDRESSING.search(text)) for text in texts) > len(texts):
        return False
    return sum(bool(_DESCRIBING.match(text)) for text in texts) > 0.6 * len(texts)
