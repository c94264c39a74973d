"""Notes as Markdown, in which the video's words cannot become markup."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from vidsift.documents.page import Page, visits
from vidsift.times import format_time

# An underscore inside a word and a lone dollar sign mean nothing, and are left readable.
_MARKUP = re.compile(r"[\\`*\[\]~#]|(?<![^\W_])_|_(?![^\W_])|\$(?=.*\$)")
_ENTITY = re.compile(r"&(?=#?\w+;)")


def to_markdown(title: str, pages: Sequence[Page], pictures: Mapping[float, str]) -> str:
    """`pictures` has the relative path of each saved frame, by its time."""
    blocks = [f"# {_escaped(title)}"]
    for visit in visits(pages):
        page, start = visit.page, format_time(visit.page.start, 0)
        if visit.is_return:
            blocks.append(f"### Back to the scene of {start}")
        else:
            blocks.append(f"## {start}")
            if path := pictures.get(page.time):
                link = quote(path, errors="surrogateescape")
                blocks.append(f"![The frame at {format_time(page.time, 0)}]({link})")
            if page.text:
                blocks.append(_fenced(page.text))
        blocks += [
            f"**{format_time(each.start, 0)}** {_escaped(each.text)}" for each in visit.paragraphs
        ]
    return "\n\n".join(blocks) + "\n"


def _escaped(line: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _ENTITY.sub("&amp;", line).replace("<", "&lt;"))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
