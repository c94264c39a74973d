"""ASS and SSA, whose `Format` line gives the order of an event's fields."""

from __future__ import annotations

import re

from vidsift.words.subtitle_formats.markup import plain_ass_lines
from vidsift.words.subtitle_formats.subtitle import Parsed, Subtitle, typed_seconds

_USUAL_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"


def is_ass(lines: list[str]) -> bool:
    return any(re.match(r"\[script info\]|\[events\]|dialogue:.*,", line, re.I) for line in lines)


def parse_ass(lines: list[str]) -> Parsed:
    parsed, fields = Parsed(), _USUAL_FIELDS.split(",")
    for number, line in enumerate(lines, 1):
        kind, _, rest = line.partition(":")
        if kind.lower() == "format" and "text" in (named := re.findall(r"\w+", rest.lower())):
            fields = named
        elif kind.lower() == "dialogue":
            event = dict(zip(fields, rest.split(",", len(fields) - 1), strict=False))
            start, end = (typed_seconds(event.get(name, "")) for name in ("start", "end"))
            times = parsed.times(start, end if "text" in event else None, number)
            parsed.subtitles.append(Subtitle(*times, plain_ass_lines(event.get("text", ""))))
    return parsed
