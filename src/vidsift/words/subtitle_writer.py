"""Write WebVTT and SRT. A cue stays one line of plain text, whatever is in it."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable

from vidsift.words.cue import Cue, one_line

DESCRIPTIONS_NOTE = "NOTE vidsift descriptions: what is seen, not what is said"


def to_vtt(cues: Iterable[Cue], *, descriptions: bool = False) -> str:
    """`descriptions` marks the file, so that it is never read back as speech."""
    header = ["WEBVTT\n", *[f"{DESCRIPTIONS_NOTE}\n"] * descriptions]
    blocks = (
        f"{_times(cue, '.')}\n{html.escape(one_line(cue.text), quote=False)}\n" for cue in cues
    )
    return "\n".join([*header, *blocks])


def to_srt(cues: Iterable[Cue]) -> str:
    blocks = []
    for number, cue in enumerate(cues, 1):
        # SRT has no escapes. An invisible joiner keeps players from reading a tag or a timing.
        text = re.sub(r"<(?=[\w/])|\{(?=\\)|--(?=>)", "\\g<0>\N{WORD JOINER}", one_line(cue.text))
        blocks.append(f"{number}\n{_times(cue, ',')}\n{text}\n")
    return "\n".join(blocks)


def _times(cue: Cue, point: str) -> str:
    def clock(time: float) -> str:
        seconds, milliseconds = divmod(round(time * 1000), 1000)
        minutes, seconds = divmod(seconds, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}{point}{milliseconds:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"
