"""The notes of one video, and the forms in which people and models take them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from vidsift.documents import markdown, pdf, saving
from vidsift.documents.page import Page, visits
from vidsift.frames.selection import image_part, shrunk
from vidsift.times import format_time, time_in_name
from vidsift.urls import is_url
from vidsift.words.cue import one_line
from vidsift.words.transcript import Origin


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

    def to_openai(self, max_side: int | None = 768) -> list[dict[str, Any]]:
        """Return content parts for an OpenAI-style chat message: pictures and words, in time."""
        parts: list[dict[str, Any]] = []
        for visit in visits(self.pages):
            page, start = visit.page, format_time(visit.page.start, 0)
            lines = [f"Said at {format_time(p.start, 0)}: {p.text}" for p in visit.paragraphs]
            if visit.is_return:
                lines.insert(0, f"The scene of {start} is on show again.")
            else:
                parts.append({"type": "text", "text": f"The scene of {start}:"})
                parts.append(image_part(shrunk(page.image, max_side)))
                lines[:0] = [f"Text in the picture:\n{page.text}\n"] if page.text else []
            if lines:
                parts.append({"type": "text", "text": "\n".join(lines)})
        return parts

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
