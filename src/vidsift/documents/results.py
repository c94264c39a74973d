"""The notes of one video, and the forms in which people and models take them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from vidsift.documents import markdown, pdf, saving
from vidsift.documents.excerpt import excerpt
from vidsift.documents.page import Page
from vidsift.frames.selection import image_part
from vidsift.times import parse_time, time_in_name
from vidsift.urls import is_url
from vidsift.words.cue import one_line
from vidsift.words.transcript import Origin

_STATUS_TOKENS = 20  # kept for the line that says what was left out


@dataclass(frozen=True)
class Notes:
    source: str
    duration: float  # of the whole video
    pages: tuple[Page, ...]
    language: str | None  # of the speech
    origin: Origin  # where the speech came from
    origin_name: str | None
    warnings: tuple[str, ...]

    @property
    def title(self) -> str:
        return one_line(self.source if is_url(self.source) else PurePath(self.source).name)

    def to_markdown(self, pictures: Mapping[float, str] | None = None) -> str:
        """`pictures` gives a path to link for a page's time. `save` writes and links them all."""
        return markdown.to_markdown(self.title, self.pages, pictures or {})

    def to_pdf(self) -> bytes:
        return pdf.to_pdf(self.title, self.pages, self.language)

    def to_openai(
        self, max_side: int | None = 768, *, max_tokens: int | None = None, start: float | str = 0
    ) -> list[dict[str, Any]]:
        """Return content parts for an OpenAI-style chat message: pictures and words, in time.

        Args:
            max_tokens: A budget, which goes to the words first and then to the pictures that add
                the most. If the words alone do not fit, the last part says from where to go on.
            start: Leave out what comes before this time.
        """
        room = None if max_tokens is None else max_tokens - _STATUS_TOKENS
        fitted = excerpt(self.pages, room, start=parse_time(start), max_side=max_side)
        parts = list(fitted.parts)
        if fitted.next_start is not None:
            parts.append(f"The notes stop here. The rest is from start={fitted.next_start:.10g}.")
        elif fitted.left_out:
            parts.append(f"Pictures left out to fit the budget: {len(fitted.left_out)}.")
        return [
            {"type": "text", "text": part} if isinstance(part, str) else image_part(part)
            for part in parts
        ]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a `.pdf`, or a `.md` with a folder of pictures beside it.

        Earlier notes are replaced, but edited ones only with `overwrite`, and other files never.
        """
        saving.check_destination(path := Path(path), overwrite)
        if path.suffix.lower() == ".pdf":
            saving.save_pdf(path, self.to_pdf())
            return
        paths = {
            p.time: saving.picture_path(path, time_in_name(p.time), p.jpeg) for p in self.pages
        }
        pictures = {paths[page.time]: page.jpeg for page in self.pages}
        saving.save_markdown(path, self.to_markdown(paths), pictures)

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift notes --json` prints."""
        return {
            "source": self.source,
            "duration": self.duration,
            "language": self.language,
            "origin": self.origin,
            "origin_name": self.origin_name,
            "pages": [page.to_dict() for page in self.pages],
            "warnings": list(self.warnings),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Notes:
        """Return the words of a record. Its pages have no pictures."""
        pages = tuple(map(Page.from_dict, record["pages"]))
        names = "source", "duration", "language", "origin", "origin_name"
        plain = {name: record[name] for name in names}
        return cls(**plain, pages=pages, warnings=tuple(record["warnings"]))
