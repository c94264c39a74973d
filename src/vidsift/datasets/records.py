"""What reading a data set gives."""

from __future__ import annotations

import hashlib
import json
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from vidsift.urls import public_name, without_secrets

PATTERN_FORMAT = "a pattern, with a folder a class"


@dataclass(frozen=True)
class Clip:
    video: str  # a path or a URL; in a `ListedClip`, as the file names it
    start: float | None = None
    end: float | None = None
    captions: tuple[str, ...] = ()
    label: str | None = None
    split: str | None = None
    origin: str | None = None  # the footage that it was cut from, where the format says so
    line: int | None = None


def name_key(name: str) -> str:
    """Classes or splits that differ only by case or by Unicode spelling are one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


class ListedClip(NamedTuple):
    """A clip whose video has yet to be found."""

    clip: Clip
    other_names: tuple[str, ...] = ()
    cut_names: tuple[str, ...] = ()  # names of a file that holds only the segment


@dataclass(frozen=True)
class Problem:
    """Why a clip was left out."""

    kind: str  # bad_row, bad_segment, missing_video, unreadable_video or no_caption
    message: str
    line: int | None = None
    video: str | None = None  # as listed, where the row names one

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", without_secrets(self.message))
        object.__setattr__(self, "video", self.video and public_name(self.video))

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


class BadRow(Exception):  # noqa: N818
    def __init__(self, message: str, kind: str = "bad_row", video: str | None = None) -> None:
        super().__init__(message)
        self.kind, self.video = kind, video


@dataclass
class Listing:
    format: str
    entries: list[ListedClip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def row(self, line: int | None, name: str = "") -> Iterator[None]:
        """Record a bad row and go on."""
        try:
            yield
        except BadRow as error:
            message = f"{name}: {error}" if name else str(error)
            self.problems.append(Problem(error.kind, message, line, error.video))


@dataclass(frozen=True)
class Dataset:
    path: str
    format: str
    clips: tuple[Clip, ...]
    problems: tuple[Problem, ...]
    notes: tuple[str, ...] = ()
    listed: tuple[Clip, ...] = ()  # every well-formed clip, whether its video was found or not

    @property
    def digest(self) -> str:
        """Names the rows as listed, wherever the videos are and however their URLs are signed."""
        root = ""
        if self.format == PATTERN_FORMAT:  # Its matches are listed by their absolute paths.
            root = os.path.commonpath([os.path.dirname(clip.video) for clip in self.listed])
        rows = [
            (public_name(c.video.removeprefix(root)), c.start, c.end, c.captions, c.label)
            for c in self.listed
        ]
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


def count_problems(problems: Iterable[Problem]) -> dict[str, int]:
    return dict(Counter(problem.kind for problem in problems))
