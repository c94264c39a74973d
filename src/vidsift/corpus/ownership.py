"""Which files in an output folder are ours: those that a record lists, until somebody edits them.

A record has the names under `files`, and under `hashes` what each may hold. A hash is recorded
before its file is written, so no way of stopping a run makes our own file look edited.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count
from pathlib import PurePath
from typing import Any

from vidsift.storage import Folder

EDITED = "edited"  # in place of a hash that is not known, for a file that no longer has it


def hash_of(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()[:16]


def blocks_of(folder: Folder, path: str) -> Iterable[bytes]:
    """Return a file's exact bytes. Remote storage gives its lines without their ends."""
    return folder.lines(path) if folder.is_local else [folder.read(path) or b""]


def own_files(record: Mapping[str, Any] | None) -> set[str]:
    """A record can be edited, so only plain names count."""
    names = map(str, record.get("files", ()) if record else ())
    return {name for name in names if PurePath(name).name == name not in ("", "..")}


def is_edited(folder: Folder, path: str, hashes: Collection[str] | None) -> bool:
    """A file without hashes is still being written, and a power cut can leave one empty."""
    if not hashes or not folder.exists(path):
        return False
    return hash_of(blocks_of(folder, path)) not in (*hashes, hash_of([]))


def other_names(name: str, label: str) -> Iterator[str]:
    """Yield `talk.new.md`, `talk.new2.md` and so on."""
    path = PurePath(name)
    for number in count(1):
        yield f"{path.stem}.{label}{number if number > 1 else ''}{path.suffix}"
