"""One video's result, as a task hands it back and as the journal stores it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from vidsift import __version__

Record: TypeAlias = dict[str, Any]
Curve: TypeAlias = Sequence[Sequence[float]]

VERSION_FIELD = "vidsift_version"  # in each stored result, and in `vidsift.json`


@dataclass(frozen=True)
class Done:
    """One video's result. The paths in its record start at the output folder."""

    key: str
    record: Record
    curve: Curve = field(default=(), repr=False)
    # These files are still to be saved, and until then the record has their bare names.
    unsaved: dict[str, bytes] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class JournalEntry:
    """What an output folder remembers of one video."""

    key: str
    record: Record  # its paths start at the output folder
    stamp: str | None = None
    listed_by: str | None = None
    curve: Curve = ()
    is_current: bool = True  # if not, it is kept in case its video comes back
    absolute: str | None = None  # the keys of where its video was last seen
    relative: str | None = None
    listed_by_relative: str | None = None
    may_pass: bool = False  # it is a failure that the next run tries again unasked

    @property
    def failed(self) -> bool:
        return "error" in self.record

    def line(self) -> bytes:
        return json.dumps(vars(self)).encode() + b"\n"


def with_version(record: Record) -> Record:
    """Name the version of vidsift that made a result, unless it names one already."""
    if "error" in record:
        return record
    return record | {VERSION_FIELD: record.get(VERSION_FIELD, __version__)}
