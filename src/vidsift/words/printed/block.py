"""A piece of a page's text that is of one kind."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import reduce
from typing import Literal, NamedTuple

Kind = Literal["title", "prose", "list", "code", "table"]

NUMBERED = re.compile(r"(\d{1,2})[.)]+ +(?=\S)")
_UNSPACED = re.compile(r"[\u3000-\u9fff\uff00-\uffef]{2}|\w-")


class Block(NamedTuple):
    """An item is a table's row with its cells, or else a paragraph or a point with its lines.

    Lines of code, and the first line of a subordinate point, begin with their indentation.
    """

    kind: Kind
    items: tuple[tuple[str, ...], ...]

    @property
    def lines(self) -> list[str]:
        if self.kind == "table":
            return [" | ".join(cells).strip() for cells in self.items]
        return [line for item in self.items for line in item]

    @property
    def points(self) -> list[tuple[int, str]]:
        """The depth and the text of each point of a list."""
        return [((len(i[0]) - len(i[0].lstrip())) // 2, unwrapped(i)) for i in self.items]


def text_of(blocks: Iterable[Block]) -> str:
    return "\n".join(line for block in blocks for line in block.lines)


def unwrapped(lines: Iterable[str]) -> str:
    """Join the lines of a paragraph. Chinese and Japanese get no space, nor does a hyphen."""

    def join(text: str, line: str) -> str:
        is_unspaced = _UNSPACED.fullmatch(text[-2:]) and (text[-1] == "-" or not line[0].isascii())
        return f"{text}{line}" if is_unspaced else f"{text} {line}"

    return reduce(join, filter(None, map(str.strip, lines)), "").lstrip()
