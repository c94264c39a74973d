"""Write WebVTT and SRT. A cue stays one line of plain text, whatever is in it."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable

from vidsift.words.cue import Cue, one_line
from vidsift.words.subtitle_marks import DESCRIPTIONS_NOTE, END_NOTE, SRT_DESCRIPTIONS, Coverage


def to_vtt(
    cues: Iterable[Cue], *, descriptions: bool = False, coverage: Coverage | None = None
) -> str:
    """`descriptions` marks a file that is not speech, and `coverage` a transcript."""
    blocks = [f"{_times(cue, '.')}\n{_voice(cue)}{_escaped(cue.text)}" for cue in cues]
    if descriptions:
        blocks = [DESCRIPTIONS_NOTE, *blocks]
    if coverage:
        blocks = [coverage.note(), *blocks, END_NOTE]
    return "\n\n".join(["WEBVTT", *blocks]) + "\n"


def to_srt(
    cues: Iterable[Cue], *, descriptions: bool = False, coverage: Coverage | None = None
) -> str:
    cues, blocks = list(cues), []
    for number, cue in enumerate(cues, 1):
        mark = coverage.srt_mark(number, len(cues)) if coverage else ""
        if descriptions and number == 1:
            mark = SRT_DESCRIPTIONS
        # SRT has no escapes. An invisible joiner keeps players from reading a tag or a timing.
        text = re.sub(r"<(?=[\w/])|\{(?=\\)|--(?=>)", "\\g<0>\N{WORD JOINER}", one_line(cue.line))
        blocks.append(f"{number}\n{_times(cue, ',')}{mark}\n{text}\n")
    return "\n".join(blocks)


def _voice(cue: Cue) -> str:
    return f"<v {_escaped(cue.speaker)}>" if cue.speaker else ""


def _escaped(text: str) -> str:
    return html.escape(one_line(text), quote=False)


def _times(cue: Cue, point: str) -> str:
    def clock(time: float) -> str:
        seconds, milliseconds = divmod(round(time * 1000), 1000)
        minutes, seconds = divmod(seconds, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{point}{milliseconds:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"
