"""TTML, which is also called DFXP and iTT. An element's times count from its parent's start."""

from __future__ import annotations

import re
from contextlib import suppress
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from vidsift.errors import VideoError
from vidsift.words.subtitle_formats.markup import tidied
from vidsift.words.subtitle_formats.subtitle import Parsed, Subtitle, typed_seconds

_ROOT = re.compile(r"<(\w+:)?tt[\s>]")
_OFFSET = re.compile(r"(\d{1,18}(?:\.\d+)?)(h|ms|m|s|f|t)?")
_WITH_FRAMES = re.compile(r"(\d+:\d\d:\d\d)[:;](\d\d)(?:\.\d+)?")
_LINE = "line number"  # no attribute can have this name


def is_ttml(text: str) -> bool:
    return text.lstrip("\ufeff \t\n").startswith("<") and bool(_ROOT.search(text))


def parse_ttml(text: str) -> Parsed:
    try:
        root = _tree(text.strip("\ufeff \t\n\0"))
        reader = _Reader(root)
        for body in root.findall("body"):
            reader.read(body, 0.0, None)
    except (expat.ExpatError, RecursionError) as error:
        raise VideoError(f"its XML is broken: {error}", "bad_subtitles") from None
    return reader.parsed


def _tree(text: str) -> Element:
    """Drop the namespaces, of which there are several versions, often left undeclared."""
    parser, builder = expat.ParserCreate(), TreeBuilder()

    def start(name: str, attributes: dict[str, str]) -> None:
        named = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        builder.start(name.rpartition(":")[2], named | {_LINE: str(parser.CurrentLineNumber)})

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda name: builder.end(name.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.Parse(text, True)
    return builder.close()


class _Reader:
    def __init__(self, root: Element) -> None:
        self.parsed = Parsed()
        stated_rate = _ratio(root.get("frameRate", ""), 30)
        multiplier = _ratio(root.get("frameRateMultiplier", ""), 1)
        tick_rate = _ratio(root.get("tickRate", ""), stated_rate if root.get("frameRate") else 1)
        self._units = {"h": 3600, "m": 60, "s": 1, None: 1, "ms": 0.001, "t": 1 / tick_rate}
        self._units["f"] = 1 / (stated_rate * multiplier)
        # A time code that drops no frame numbers runs as slowly as its frames do.
        is_slow = root.get("timeBase") == "smpte" and root.get("dropMode", "nonDrop") == "nonDrop"
        self._clock_speed = multiplier if is_slow else 1
        ruby_styles = (each for each in root.iter("style") if each.get("ruby") == "text")
        self._ruby_styles = {each.get("id", "") for each in ruby_styles}

    def read(self, element: Element, origin: float, until: float | None) -> float:
        """Add the paragraphs in the element, and return when it ends."""
        begin, end = self._span(element, origin, until)
        if element.tag == "p":
            if begin is not None and not {"begin", "end", "dur"} & element.attrib.keys():
                timed = (each for each in element.iter("span") if "begin" in each.attrib)
                if spans := [self._span(each, begin, end) for each in timed]:
                    begin, end = spans[0][0], spans[-1][1]
            times = self.parsed.times(begin, end or begin, int(element.attrib[_LINE]))
            self.parsed.subtitles.append(Subtitle(*times, tidied(self._text(element).split("\n"))))
            return times[1]
        reached = start = origin if begin is None else begin
        children = [child for child in element if child.tag in ("div", "p")]
        # Some writers count all times from the video's start. Read rightly, the last child would
        # then begin after its parent has ended.
        last_begin = self._seconds(children[-1].get("begin", "")) if children else None
        if last_begin and end is not None and start + last_begin >= end:
            start = origin
        for child in children:
            is_sequence = element.get("timeContainer") == "seq"
            reached = self.read(child, reached if is_sequence else start, end)
        return end or reached

    def _span(
        self, element: Element, origin: float, until: float | None
    ) -> tuple[float | None, float | None]:
        begin, end, length = (self._seconds(element.get(n, "")) for n in ("begin", "end", "dur"))
        start = origin + (begin or 0)
        if end is not None:
            until = origin + end
        elif length is not None:
            until = start + length
        return None if begin is None and "begin" in element.attrib else start, until

    def _seconds(self, time: str) -> float | None:
        if found := _OFFSET.fullmatch(time.strip()):
            return float(found[1]) * self._units[found[2]]
        if found := _WITH_FRAMES.fullmatch(time.strip()):
            whole = typed_seconds(found[1]) or 0
            return whole / self._clock_speed + int(found[2]) * self._units["f"]
        return typed_seconds(time)

    def _text(self, element: Element) -> str:
        is_ruby = (
            element.get("ruby") in ("text", "delimiter")
            or element.get("style") in self._ruby_styles
        )
        if element.tag == "metadata" or is_ruby:
            return ""
        pieces = ["\n" if element.tag == "br" else "", (element.text or "").replace("\n", " ")]
        for child in element:
            pieces += [self._text(child), (child.tail or "").replace("\n", " ")]
        return "".join(pieces)


def _ratio(text: str, default: float) -> float:
    """Read `25`, or `1000 1001`."""
    with suppress(ValueError, ZeroDivisionError):
        above, below, *_ = map(float, [*text.split(), "1"])
        if 0 < above / below < 1e12:
            return above / below
    return default
