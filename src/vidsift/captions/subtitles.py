"""WebVTT and SRT. A caption stays one line of plain text, whatever a model put in it."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

FORMATS = ("vtt", "srt", "json")


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def to_vtt(cues: Iterable[Cue]) -> str:
    blocks = (f"{_times(cue, '.')}\n{html.escape(_line(cue), quote=False)}\n" for cue in cues)
    return "\n".join(["WEBVTT\n", *blocks])


def to_srt(cues: Iterable[Cue]) -> str:
    blocks = []
    for number, cue in enumerate(cues, 1):
        # SRT has no escapes. An invisible joiner keeps players from reading a tag or a timing.
        text = re.sub(r"<(?=[\w/])|\{(?=\\)|--(?=>)", "\\g<0>\N{WORD JOINER}", _line(cue))
        blocks.append(f"{number}\n{_times(cue, ',')}\n{text}\n")
    return "\n".join(blocks)


def from_record(record: dict[str, Any], subtitle_format: str) -> str:
    cues = [Cue(each["start"], each["end"], each["caption"]) for each in record["windows"]]
    if subtitle_format == "json":
        rows = [{"start": start, "end": end, "caption": text} for start, end, text in cues]
        return json.dumps(rows, indent=1) + "\n"
    return to_vtt(cues) if subtitle_format == "vtt" else to_srt(cues)


def _line(cue: Cue) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", cue.text).split())


def _times(cue: Cue, point: str) -> str:
    def clock(time: float) -> str:
        seconds, milliseconds = divmod(round(time * 1000), 1000)
        minutes, seconds = divmod(seconds, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{point}{milliseconds:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"
