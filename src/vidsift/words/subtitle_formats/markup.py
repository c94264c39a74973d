"""Strip a cue of its markup, and of nothing that was said, such as `vector<S>` or `a < b`."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable

from vidsift.words.cue import one_line
from vidsift.words.subtitle_formats.subtitle import Subtitle

_NAMES = "[ibuscv]|em|strong|ruby|rt|font|span|lang"
_CERTAIN_TAGS = re.compile(
    rf"<rt(?:\.[\w.-]+)?>[^<]*(?=</r)|</ ?(?:{_NAMES})(?:\.[\w.-]+)? ?>|<(?:{_NAMES})\.[\w.-]+>"
    r"|<(?:font|span|lang)[ .][^<>]{0,200}>|<\d+:[\d:.]+>|\{\\[^{}]*\}|\{/?[ibu]\}|\x1b\[[\d;]*m",
    re.IGNORECASE,
)
_BARE_TAG = re.compile(rf"<({_NAMES}) ?>", re.IGNORECASE)
_CLOSING_TAG = re.compile(rf"</ ?({_NAMES})\b", re.IGNORECASE)
_LEADING_TAGS = re.compile(rf"^([- ]*)(?:<(?:{_NAMES})>)+", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[\w.-]+)? +([^<>]{0,200})>")
_LINE_BREAK = re.compile(r"\n|<br ?/?>|\[br\]", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_ASS_DRAWING = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}[^{]*")


def tagged_subtitles(start: float, end: float, text: str) -> list[Subtitle]:
    """Return an SRT or WebVTT cue as one subtitle for each of its voices."""
    unnamed, *voiced = _VOICE.split(text)
    turns = [("", unnamed), *zip(voiced[::2], voiced[1::2], strict=True)]
    subtitles = [
        Subtitle(start, end, _plain_lines(said), one_line(unescaped(name)) or None)
        for name, said in turns
    ]
    return [each for each in subtitles if each.lines] or subtitles[:1]


def plain_ass_lines(text: str) -> tuple[str, ...]:
    text = re.sub(r"(?<!\\)\{[^{}]*\}", "", _ASS_DRAWING.sub("", text))
    return tidied(re.split(r"\\[Nn]", re.sub(r"\\([{}])", r"\1", text.replace(r"\h", " "))))


def tidied(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, (one_line(_INVISIBLE.sub("", line)) for line in lines)))


def _plain_lines(text: str) -> tuple[str, ...]:
    """A tag such as `<s>` is markup only if the cue closes it, or if it opens a line."""
    closed = {name.lower() for name in _CLOSING_TAG.findall(text)}
    text = _CERTAIN_TAGS.sub("", text)
    text = _BARE_TAG.sub(lambda tag: "" if tag[1].lower() in closed else tag[0], text)
    return tidied(map(unescaped, _LINE_BREAK.split(_LEADING_TAGS.sub(r"\1", text))))


def unescaped(text: str) -> str:
    """Unlike `html.unescape`, leave `?x=1&copy=2` as it is."""
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text)
