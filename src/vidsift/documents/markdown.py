"""Notes as Markdown, in which the video's words cannot become markup."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias
from urllib.parse import quote

from vidsift.documents.contents import contents
from vidsift.documents.page import Page, Visit
from vidsift.documents.pictures import region_name
from vidsift.times import format_time
from vidsift.video.about import Chapter
from vidsift.words.printed.block import NUMBERED, Block, unwrapped

Link: TypeAlias = Callable[[float], str] | None  # gives the address that plays from a time

# An underscore inside a word and a lone dollar sign mean nothing, and are left readable.
_MARKUP = re.compile(r"[\\`*\[\]~#|]|(?<![^\W_])_|_(?![^\W_])|\$(?=.*\$)")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_STARTS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+>=:]))")


def heading(title: str) -> str:
    return f"# {_escaped(title)}\n\n"


def table_of_contents(pages: Sequence[Page], chapters: Sequence[Chapter], link: Link) -> str:
    lines = []
    for entry in contents(pages, chapters):
        title = _escaped(entry.title)
        if entry.page:  # This is how GitHub and most editors name a heading.
            name = re.sub(r"[^\w -]", "", f"{format_time(entry.start, 0)} {entry.title}".lower())
            title = f"[{title}](#{name.replace(' ', '-')})"
        lines.append(f"{'  ' * entry.depth}- {_time(entry.start, link)} {title}\n")
    return f"## Contents\n\n{''.join(lines)}\n" if lines else ""


def section(visit: Visit, pictures: Mapping[float, str], link: Link) -> str:
    """`pictures` has the relative path of each saved frame, by its time."""
    return "".join(f"{block}\n\n" for block in _section(visit, pictures, link))


def _section(visit: Visit, pictures: Mapping[float, str], link: Link) -> Iterator[str]:
    page = visit.page
    if visit.is_return:
        yield f"### Back to {_time(page.start, link)} {_escaped(page.title)}"
    else:
        yield f"## {_time(page.start, link)} {_escaped(page.title)}"
        if path := pictures.get(page.time):
            address = quote(path, errors="surrogateescape")
            yield f"![The frame at {format_time(page.time, 0)}]({address})"
        if page.changed:
            yield f"*The screen changed {region_name(page.changed)}.*"
    yield from (_block(block) for block in visit.blocks if block.kind != "title")
    for said in visit.paragraphs:
        speaker = f" {_escaped(said.speaker)}:" if said.speaker else ""
        yield f"**{_time(said.start, link)}**{speaker} {_escaped(said.text)}"


def _block(block: Block) -> str:
    if block.kind == "code":
        text = "\n".join(block.lines)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}text\n{text}\n{fence}"
    if block.kind == "table":
        head, *rows = (list(map(_escaped, cells)) for cells in block.items)
        return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
    if block.kind == "list":
        return "\n".join(_points(block))
    return "  \n".join(_at_line_start(unwrapped(item)) for item in block.items)


def _points(block: Block) -> Iterator[str]:
    widths: list[int] = []  # of the markers of the points that the current one is under
    for depth, text in block.points:
        number = NUMBERED.match(text)
        marker, text = (f"{number[1]}. ", text[number.end() :]) if number else ("- ", text)
        yield " " * sum(widths[:depth]) + marker + _at_line_start(text)
        widths[depth:] = [len(marker)]


def _time(seconds: float, link: Link) -> str:
    time = format_time(seconds, 0)
    return f"[{time}]({link(round(seconds))})" if link else time


def _escaped(line: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _ENTITY.sub("&amp;", line).replace("<", "&lt;"))


def _at_line_start(line: str) -> str:
    return _STARTS_A_BLOCK.sub(r"\1\\", _escaped(line))
