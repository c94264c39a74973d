"""SRT, WebVTT and SBV, where each cue is a line with its times, followed by its text."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from vidsift.words.subtitle_formats.markup import tagged_subtitles
from vidsift.words.subtitle_formats.subtitle import TIME, Parsed, typed_seconds

_ARROW = r"(?:(?:[-=\u2010-\u2015] ?){1,4}(?:>+|&gt;)|→)"
_FULL_TIME = r"\d{1,4}[:.]\d\d?[:.]\d\d?[.,:;]\d{1,3}"
_WITH_ARROW = re.compile(rf"(?:\d+\s+)?({TIME})\s*{_ARROW}\s*({TIME})(\s.*|(?<=[.,]\d{{3}})\D.*|)")
_WITHOUT_ARROW = re.compile(rf"({_FULL_TIME})\W{{1,9}}({_FULL_TIME})")
_ANY_SIDES = re.compile(rf"(.{{0,24}}?)\s*{_ARROW}\s*(.{{0,24}})")
_CUE_SETTINGS = re.compile(
    r"(?:^|\s)(?:align|line|position|region|size|vertical|[XY][12]|[ADLST]):\S+"
)
_WORD = re.compile(r"[^\W\d]{2}")
_REST_OF_A_TIME = re.compile(r"\s*\S*[:,.]\d\d")
_VTT_BLOCK = re.compile(r"NOTE(\s|$)|(STYLE|REGION)$|WEBVTT")
_LONGEST_TIMING = 1000  # letters, with the text that some files put on the same line


class _Timing(NamedTuple):
    start: float | None
    end: float | None
    text: str = ""


def is_vtt(text: str) -> bool:
    return text.lstrip("\ufeff \r\n").startswith("WEBVTT")


def has_timing(lines: list[str]) -> bool:
    return any(_timing(line) for line in lines)


def parse_srt(lines: list[str], *, is_vtt: bool) -> Parsed:
    """Go by the timing lines alone, as numbers and blank lines are often missing or doubled."""
    timings: dict[int, _Timing] = {}
    for at, line in enumerate(lines):
        is_text = at - 1 in timings and "-->" not in line
        if timing := _timing(line) or (None if is_text else _mistyped_timing(line)):
            timings[at] = timing
    parsed = Parsed()
    is_numbered = any(line.isdecimal() for line in lines[: min(timings, default=0)])
    for count, (at, following) in enumerate(pairwise([*timings, len(lines)]), 1):
        body = lines[at + 1 : following]
        if following < len(lines):
            body = _without_identifier(body, is_numbered=is_numbered, is_vtt=is_vtt)
        first, *others = re.split("\n\n+", "\n".join(["", *body]))
        if is_vtt:
            others = [block for block in others if not _VTT_BLOCK.match(block)]
        if is_numbered and first:  # A cue that has lost its timing line still has its number.
            others = [re.sub(rf"^{count + 1}(\n|$)", "", block) for block in others]
        start, end, text = timings[at]
        times = parsed.times(start, end, at + 1)
        parsed.subtitles += tagged_subtitles(*times, "\n".join([text, first, *others]))
    return parsed


def _timing(line: str) -> _Timing | None:
    if len(line) > _LONGEST_TIMING or not line.lstrip("-")[:1].isdecimal():
        return None
    if found := _WITH_ARROW.fullmatch(line):
        text = _CUE_SETTINGS.sub("", found[3])
        if not text or (_WORD.search(text) and not _REST_OF_A_TIME.match(text)):
            return _Timing(typed_seconds(found[1]), typed_seconds(found[2]), text)
    # Keyboards for Chinese and Japanese type wide colons and commas.
    if found := _WITHOUT_ARROW.fullmatch(unicodedata.normalize("NFKC", line)):
        return _Timing(typed_seconds(found[1]), typed_seconds(found[2]))
    return None


def _mistyped_timing(line: str) -> _Timing | None:
    """Recognise what is left of a timing line, so that it is not taken for speech."""
    if len(line) > _LONGEST_TIMING or not re.search(r"\d[:.\uff1a]\d", line):
        return None
    line = _CUE_SETTINGS.sub("", unicodedata.normalize("NFKC", line)).strip()
    has_full_time = re.search(rf"{_FULL_TIME}|\d\d:\d\d\.\d{{3}}", line)
    if sides := _ANY_SIDES.fullmatch(line):
        if has_full_time or re.fullmatch(r"\d+:\S* ?--> ?\S*|\S* ?--> ?\d+:\d\S*", line):
            return _Timing(typed_seconds(sides[1]), typed_seconds(sides[2]))
    elif has_full_time and (not re.search(r"[^\W\d]{3}", line) or re.match(r"\d\S* ?--> ", line)):
        start = re.match(_FULL_TIME, line)
        return _Timing(typed_seconds(start[0]) if start else None, None)
    return None


def _without_identifier(body: list[str], *, is_numbered: bool, is_vtt: bool) -> list[str]:
    """Drop the number or name of the next cue, which stands before its timing."""
    last = max((at for at, line in enumerate(body) if line), default=0)
    stands_alone = last > 0 and last == len(body) - 1 and not body[last - 1]
    is_number = bool(body) and body[last].rstrip(".").isdecimal()
    if (is_number and is_numbered) or (stands_alone and (is_vtt or is_number)):
        return body[:last]
    return body
