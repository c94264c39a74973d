"""One scene of the notes, and the order in which a reader meets the scenes."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any, SupportsBytes

from PIL import Image

from vidsift.times import format_time
from vidsift.words.cue import Cue
from vidsift.words.printed.block import Block, unwrapped

TITLE_LETTERS = 50  # of a title that is made of a page's first words
_PHRASE = re.compile(r"[^\W\d]{3} [^\W\d]{3}")

Region = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the frame


@dataclass(frozen=True)
class Page:
    time: float  # of its frame, in seconds
    spans: tuple[tuple[float, float], ...]  # when the scene was on show
    text: str  # printed or written in the frame: a line for each line, or for a table's row
    paragraphs: tuple[Cue, ...]  # what was said meanwhile
    picture: SupportsBytes | None = field(repr=False, compare=False)  # a JPEG, maybe on the disk
    blocks: tuple[Block, ...] = ()  # the same text with its structure
    changed: Region | None = None  # where it differs from the page before, if in one region only
    unread: float = 0.0  # the share of the picture that shows something new which `text` lacks
    has_chart: bool = False

    @property
    def jpeg(self) -> bytes:
        return bytes(self.picture or b"")

    @property
    def image(self) -> Image.Image | None:
        """The frame. The pages of a sound file have none."""
        return Image.open(io.BytesIO(self.jpeg)).convert("RGB") if self.picture else None

    @property
    def speech(self) -> str:
        return "\n\n".join(paragraph.text for paragraph in self.paragraphs)

    @property
    def start(self) -> float:
        """When the scene first appeared."""
        return self.spans[0][0] if self.spans else self.time

    @property
    def printed_title(self) -> str:
        titles = (block for block in self.blocks if block.kind == "title")
        return next((unwrapped(title.lines) for title in titles), "")

    @property
    def title(self) -> str:
        """The slide's title, or else the first words that are printed or said."""
        first = self.blocks[0] if self.blocks else Block("code", ())
        # A slide may open with a sentence. A screen opens with anything, so its speech says more.
        sentence = unwrapped(first.items[0]) if first.kind in ("prose", "list") else ""
        phrase = next(filter(_PHRASE.search, self.text.split("\n")), self.text).replace(" |", "")
        words = sentence if len(sentence) > TITLE_LETTERS else self.speech or phrase
        return self.printed_title or _beginning(words) or f"Scene at {format_time(self.start, 0)}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "time": self.time,
            "spans": [list(span) for span in self.spans],
            "title": self.title,
            "text": self.text,
            "blocks": [
                {"kind": kind, "items": list(map(list, items))} for kind, items in self.blocks
            ],
            "changed": self.changed and list(self.changed),
            "speech": self.speech,
            "paragraphs": [asdict(paragraph) for paragraph in self.paragraphs],
            "path": None,
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Page:
        return cls(
            time=record["time"],
            spans=tuple((start, end) for start, end in record["spans"]),
            text=record["text"],
            paragraphs=tuple(Cue(**each) for each in record["paragraphs"]),
            picture=None,
            blocks=tuple(
                Block(each["kind"], tuple(map(tuple, each["items"])))
                for each in record.get("blocks", ())
            ),
            changed=tuple(record["changed"]) if record.get("changed") else None,
        )


@dataclass(frozen=True)
class Visit:
    """A page's first appearance, or a return to it during which something was said."""

    page: Page
    is_return: bool
    paragraphs: tuple[Cue, ...]
    blocks: tuple[Block, ...] = ()  # the text that the reader has not just been given

    @property
    def start(self) -> float:
        """A sentence may begin before its slide appears."""
        shown = math.inf if self.is_return else self.page.start
        return min(shown, self.paragraphs[0].start) if self.paragraphs else shown


def visits(pages: Sequence[Page], start: float = 0.0) -> list[Visit]:
    """Follow the video from `start`, so that speech stays in order where it goes back and forth."""
    events: list[tuple[float, int, Cue | None]] = [
        (page.start, number, None) for number, page in enumerate(pages) if page.start >= start
    ]
    seen = {number for number, page in enumerate(pages) if page.start < start}
    time = -math.inf
    for paragraph, number in sorted(
        (p, n) for n, page in enumerate(pages) for p in page.paragraphs if p.start >= start
    ):
        time = max(time, paragraph.start, pages[number].start)
        events.append((time, number, paragraph))
    events.sort(key=lambda event: event[0])
    found, before = [], None
    for number, run in groupby(events, key=lambda event: event[1]):
        page, said = pages[number], tuple(paragraph for _, _, paragraph in run if paragraph)
        if number in seen:
            found.append(Visit(page, True, said))
        else:
            found.append(Visit(page, False, said, _new_blocks(page, before)))
            seen.add(number)
            before = page
    return found


def _new_blocks(page: Page, before: Page | None) -> tuple[Block, ...]:
    if page.text and not page.blocks:  # Text of unknown structure keeps its lines as they are.
        return (Block("code", (tuple(page.text.split("\n")),)),)
    if not (before and page.changed):
        return page.blocks
    given = set(before.text.split("\n"))
    blocks = []
    for block in page.blocks:
        if block.kind in ("prose", "list"):  # These make sense in part, unlike code or a table.
            block = block._replace(items=tuple(i for i in block.items if not given.issuperset(i)))
        if block.kind == "title" or not given.issuperset(block.lines):
            blocks.append(block)
    return tuple(blocks)


def _beginning(text: str) -> str:
    line = " ".join(text.strip().partition("\n")[0].split())
    if len(line) <= TITLE_LETTERS:
        return line
    cut = line[: TITLE_LETTERS + 1]
    return (cut.rpartition(" ")[0] or cut).rstrip(" ,.;:") + "…"
