"""Read SRT, WebVTT and ASS as people and tools really save them.

The strict parsers (FFmpeg's and pysubs2) refuse times as people type them, such as `00:0:05`.
"""

from __future__ import annotations

import html
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from vidsift.words.cue import Cue, one_line

_TIME = r"\d{1,4}(?: ?: ?\d{1,4}){1,3}(?: ?[.,] ?\d{1,9})?"
_ARROW = r"(?:[-\u2010-\u2015]{1,3} ?(?:>|&gt;)|→)"
_TIMING = re.compile(rf"(\d+\s+)?({_TIME})\s*{_ARROW}\s*({_TIME})(?![\d:])(.*)")
_BROKEN_TIMING = re.compile(r"-?\d+:\S* ?--> ?\S*|\S* ?--> ?\d+:\d\S*")
_CUE_SETTINGS = re.compile(r"(?:^|\s)(?:align|line|position|region|size|vertical|[XY][12]):\S+")
_VTT_BLOCK = re.compile(r"NOTE(\s|$)|(STYLE|REGION)$|WEBVTT")

# Only the tags that subtitles use, so that `#include <stdio.h>` and `a < b` stay.
_TAGS = re.compile(
    r"<rt>[^<]*</rt>|</?(?:[ibus]|em|strong|ruby|rt)>"
    r"|</?(?:font|span|c|v|lang)(?:[ .][^<>]{0,200})?>"
    r"|<[ibu]\.[\w.-]+>|<\d[\d:.]+>|\{\\[^{}]*\}|\{/?[ibu]\}|\x1b\[[\d;]*m",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"\n|<br ?/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_NOT_SPEECH = re.compile(
    r"(?:\[[^\[\]\d]{1,60}\]|\((?:music|applause|laughter|laughs|silence)\)|[♪♫\s>-])*",
    re.IGNORECASE,
)
_ASS_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
_ASS_DRAWING = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}[^{]*")

_ROLLING_SHARE = 0.25  # of the cues; with fewer, a repeated line was really said twice
_ROLLING_PAUSE = 0.5
_LETTERS_A_SECOND = 15


class Subtitle(NamedTuple):
    """What is on the screen for a while, as plain lines."""

    start: float
    end: float
    lines: tuple[str, ...]


class Parsed(NamedTuple):
    subtitles: list[Subtitle]
    bad_lines: list[int]  # the numbers of those whose times cannot be read


def parse_subtitles(text: str) -> Parsed:
    """The content tells the format, as files are often misnamed."""
    lines = [line.strip(" \t\ufeff\x00\x1a") for line in text.split("\n")]
    if any(line.lower() == "[events]" for line in lines):
        return _parse_ass(lines)
    return _parse_blocks(lines, is_vtt=text.lstrip("\ufeff \n").startswith("WEBVTT"))


def plain_lines(text: str) -> tuple[str, ...]:
    """Strip an SRT or WebVTT cue of its markup."""
    lines = _LINE_BREAK.split(_TAGS.sub("", text))
    return _tidied(_ENTITY.sub(lambda found: html.unescape(found[0]), line) for line in lines)


def plain_ass_lines(text: str) -> tuple[str, ...]:
    text = re.sub(r"(?<!\\)\{[^{}]*\}", "", _ASS_DRAWING.sub("", text))
    return _tidied(re.split(r"\\[Nn]", re.sub(r"\\([{}])", r"\1", text.replace(r"\h", " "))))


def to_cues(subtitles: Iterable[Subtitle]) -> list[Cue]:
    """Put them in order, with each line once and without notes such as `[Music]`."""
    distinct = dict.fromkeys(each for each in subtitles if each.lines)  # ASS draws text in layers
    ordered = sorted(distinct, key=lambda each: each.start)
    cues = [cue for cue in _without_rolling(ordered) if not _NOT_SPEECH.fullmatch(cue.text)]
    next_starts = [*(cue.start for cue in cues[1:]), math.inf]
    return list(map(_with_length, cues, next_starts))


def _with_length(cue: Cue, next_start: float) -> Cue:
    """A cue whose end is mistyped or missing lasts as long as it takes to say."""
    if cue.end > cue.start:
        return cue
    return replace(cue, end=min(next_start, cue.start + len(cue.text) / _LETTERS_A_SECOND))


def _tidied(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (one_line(_INVISIBLE.sub("", line)) for line in lines)))


def _seconds(time: str) -> float:
    clock, _, fraction = time.replace(" ", "").replace(",", ".").partition(".")
    parts = clock.split(":")
    if len(parts) == 4:  # 00:00:05:500
        fraction = parts.pop()
    whole = sum(int(part) * 60**power for power, part in enumerate(reversed(parts)))
    return whole + float(f"0.{fraction}")


def _parse_blocks(lines: list[str], *, is_vtt: bool) -> Parsed:
    """Go by the timing lines alone, as numbers and blank lines are often missing or doubled."""
    timings = {
        at: timing
        for at, line in enumerate(lines)
        if (timing := _TIMING.match(line)) or _BROKEN_TIMING.fullmatch(line)
    }
    parsed = Parsed([], [])
    is_numbered = any(line.isdecimal() for line in lines[: min(timings, default=0)])
    for at, following in pairwise([*timings, len(lines)]):
        if (timing := timings[at]) is None:
            parsed.bad_lines.append(at + 1)
            continue
        body = lines[at + 1 : following]
        if following < len(lines):
            body = _without_identifier(body, is_numbered=is_numbered, is_vtt=is_vtt)
        blocks = [block.strip() for block in "\n".join(body).split("\n\n")]
        blocks[1:] = [block for block in blocks[1:] if not (is_vtt and _VTT_BLOCK.match(block))]
        text = "\n".join([_CUE_SETTINGS.sub("", timing[4]), *blocks])
        start, end = _seconds(timing[2]), _seconds(timing[3])
        parsed.subtitles.append(Subtitle(start, end, plain_lines(text)))
    return parsed


def _without_identifier(body: list[str], *, is_numbered: bool, is_vtt: bool) -> list[str]:
    """Drop the number or name of the next cue, which stands before its timing."""
    last = max((at for at, line in enumerate(body) if line), default=0)
    stands_alone = last > 0 and last == len(body) - 1 and not body[last - 1]
    is_number = bool(body) and body[last].rstrip(".").isdecimal()
    return (
        body[:last]
        if (is_number and is_numbered) or (stands_alone and (is_vtt or is_number))
        else body
    )


def _parse_ass(lines: list[str]) -> Parsed:
    parsed, fields = Parsed([], []), _ASS_FIELDS.split(",")
    for number, line in enumerate(lines, 1):
        kind, _, rest = line.partition(":")
        if kind.lower() == "format" and "text" in (named := re.findall(r"\w+", rest.lower())):
            fields = named
        elif kind.lower() == "dialogue":
            event = dict(zip(fields, rest.split(",", len(fields) - 1), strict=False))
            times = [event.get(name, "").strip() for name in ("start", "end")]
            if "text" in event and all(re.fullmatch(_TIME, time) for time in times):
                start, end = map(_seconds, times)
                text = plain_ass_lines(event["text"])
                parsed.subtitles.append(Subtitle(start, end, text))
            else:
                parsed.bad_lines.append(number)
    return parsed


def _without_rolling(subtitles: list[Subtitle]) -> Iterator[Cue]:
    """Automatic captions show a line again above the next one, or grow word by word."""
    fresh = [_new_text(*pair) for pair in pairwise(subtitles)]
    whole = [" ".join(each.lines) for each in subtitles]
    rolled = sum(new not in ("", text) for new, text in zip(fresh, whole[1:], strict=True))
    scrolled = sum(len(b.lines) > 1 and b.lines[0] == a.lines[-1] for a, b in pairwise(subtitles))
    is_rolling = (rolled > 1 or scrolled > 0) and rolled >= _ROLLING_SHARE * len(fresh)
    held: Cue | None = None
    for each, text in zip(subtitles, whole[:1] + fresh if is_rolling else whole, strict=True):
        if text:
            yield from [held] if held else []
            held = Cue(each.start, each.end, text)
        elif held:
            held = replace(held, end=max(held.end, each.end))
    yield from [held] if held else []


def _new_text(earlier: Subtitle, later: Subtitle) -> str:
    text = " ".join(later.lines)
    if later.start - earlier.end <= _ROLLING_PAUSE:
        for first in range(max(0, len(earlier.lines) - 4), len(earlier.lines)):
            if f"{text} ".startswith(shown := " ".join(earlier.lines[first:]) + " "):
                return text[len(shown) :]
    return text
