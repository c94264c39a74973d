"""The notes of one video, and the forms in which people and models take them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from vidsift.documents import MODEL_SIDE, markdown, pdf, saving
from vidsift.documents.budget import picture_tokens, pictures_that_fit, text_tokens, words_that_fit
from vidsift.documents.excerpt import excerpt
from vidsift.documents.page import Page, Visit, visits
from vidsift.documents.pictures import size_of
from vidsift.frames.selection import image_part
from vidsift.times import parse_time, time_in_name
from vidsift.urls import is_url
from vidsift.video.about import Chapter, link_at
from vidsift.words.cue import one_line
from vidsift.words.transcript import Origin

_STATUS_TOKENS = 25  # kept for the line that says what was left out
_PICTURE_LINK_TOKENS = 50
_TITLE_PAGES = 3  # A talk may open with its speaker, or with a desktop.


@dataclass(frozen=True)
class Notes:
    source: str
    duration: float  # of the whole video
    pages: tuple[Page, ...]
    language: str | None  # of the speech
    origin: Origin  # where the speech came from
    origin_name: str | None
    warnings: tuple[str, ...]
    given_title: str = ""  # by the web page or the sound file
    chapters: tuple[Chapter, ...] = ()
    lead: float = 0.0  # the time that a player shows at the first frame
    max_tokens: int | None = None  # the budget that they were fitted into
    next_start: float | None = None  # from where to go on, if not all their words fitted

    @property
    def title(self) -> str:
        """The web page's title, or the first slide's, or else the first words."""
        first = self.pages[:_TITLE_PAGES]
        titles = [self.given_title, *(page.printed_title for page in first)]
        titles += [page.title for page in first if page.speech or page.text]
        return next(filter(None, titles), self._name)

    @property
    def _name(self) -> str:
        return one_line(self.source if is_url(self.source) else PurePath(self.source).name)

    def to_markdown(
        self, pictures: Mapping[float, str] | None = None, *, video: str | None = None
    ) -> str:
        """Return the text that `save` writes.

        Args:
            pictures: A path to link for a page's time. `save` writes and links them all.
            video: The path or the URL that times link to. With `""` they are no links.
        """
        # A model has no use for links or contents, and would pay for them.
        link = None if self.max_tokens else self._link(video)
        parts = [markdown.heading(self.title)]
        if not self.max_tokens:
            parts.append(markdown.table_of_contents(self.pages, self.chapters, link))
        parts += [markdown.section(visit, pictures or {}, link) for visit in visits(self.pages)]
        if self.next_start is not None:
            parts.append(f"The notes stop here. For the rest, use --start {self.next_start:.10g}")
        return "".join(parts).rstrip("\n") + "\n"

    def to_pdf(self, *, video: str | None = None) -> bytes:
        """`video` is as for `to_markdown`."""
        link = self._link(video)
        return pdf.to_pdf(self.title, self._name, self.pages, self.chapters, self.language, link)

    def to_openai(
        self,
        max_side: int | None = MODEL_SIDE,
        *,
        max_tokens: int | None = None,
        start: float | str = 0,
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
            parts.append(f"The notes stop here. For the rest, use start={fitted.next_start:.10g}")
        elif fitted.left_out:
            parts.append(f"Pictures left out to fit the budget: {len(fitted.left_out)}.")
        return [
            {"type": "text", "text": part} if isinstance(part, str) else image_part(part)
            for part in parts
        ]

    def within(self, max_tokens: int) -> Notes:
        """Return the notes whose Markdown, with the pictures that they keep, fits a budget."""

        def cost(visit: Visit) -> int:
            return text_tokens(markdown.section(visit, {}, None))

        room = max_tokens - text_tokens(markdown.heading(self.title)) - _STATUS_TOKENS
        kept, next_start = words_that_fit(visits(self.pages), room, cost)
        pages = [visit.page for visit in kept if not visit.is_return]
        shown = pictures_that_fit(
            pages,
            room - sum(map(cost, kept)),
            lambda page: picture_tokens(size_of(page)) + _PICTURE_LINK_TOKENS,
        )
        said = {paragraph for visit in kept for paragraph in visit.paragraphs}
        pages = [
            replace(
                page,
                paragraphs=tuple(each for each in page.paragraphs if each in said),
                picture=page.picture if page.time in shown else None,
            )
            for page in pages
        ]
        fitted = replace(self, pages=tuple(pages), given_title=self.title)
        return replace(fitted, max_tokens=max_tokens, next_start=next_start)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a `.pdf`, or a `.md` with a folder of pictures beside it.

        Earlier notes are replaced, but edited ones only with `overwrite`, and other files never.
        """
        saving.check_destination(path := Path(path), overwrite)
        video = self.video_from(path.parent)
        if path.suffix.lower() == ".pdf":
            saving.save_pdf(path, self.to_pdf(video=video))
            return
        paths = {
            page.time: saving.save_picture(path, time_in_name(page.time), page.jpeg)
            for page in self.pages
            if page.picture
        }
        saving.save_markdown(path, self.to_markdown(paths, video=video))

    def video_from(self, folder: str | os.PathLike[str]) -> str | None:
        """Return the path from a folder to the video, if that is a file."""
        if not os.path.isfile(self.source):
            return None
        video = Path(self.source).parent.resolve() / PurePath(self.source).name
        with suppress(ValueError):  # On Windows, no path leads to another drive.
            return os.path.relpath(video, os.path.realpath(folder))
        return str(video)

    def _link(self, video: str | None) -> markdown.Link:
        if video is None and (is_url(self.source) or os.path.isfile(self.source)):
            video = self.source
        return (lambda time: link_at(video, time + self.lead)) if video else None

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `vidsift notes --json` prints."""
        budget = {"max_tokens": self.max_tokens, "next_start": self.next_start}
        return {
            "source": self.source,
            "title": self.title,
            "duration": self.duration,
            "lead": self.lead,
            "language": self.language,
            "origin": self.origin,
            "origin_name": self.origin_name,
            "chapters": [chapter._asdict() for chapter in self.chapters],
            "pages": [page.to_dict() for page in self.pages],
            **(budget if self.max_tokens else {}),
            "warnings": list(self.warnings),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Notes:
        """Return the words of a record. Its pages have no pictures."""
        names = ["source", "duration", "language", "origin", "origin_name"]
        names += ["lead", "max_tokens", "next_start"]  # 0.3.0 has none of these
        return cls(
            **{name: record[name] for name in names if name in record},
            pages=tuple(map(Page.from_dict, record["pages"])),
            warnings=tuple(record["warnings"]),
            given_title=record.get("title", ""),
            chapters=tuple(Chapter(**each) for each in record.get("chapters", ())),
        )
