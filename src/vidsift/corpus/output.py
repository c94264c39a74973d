"""A video's subfolder, with a record of which files in it are ours.

DIR/talk/selection.json           the video's record, and the files that belong to it
DIR/talk/talk_00h00m03.500s.jpg
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, TypeAlias
from urllib.parse import unquote, urlsplit

from vidsift.corpus.claim import FORMAT_VERSION, RECORD_FILE, own_files, read_ours
from vidsift.corpus.items import Item
from vidsift.errors import OutputError
from vidsift.storage import Folder
from vidsift.system import is_partial, json_bytes
from vidsift.video.source import is_url

Record: TypeAlias = dict[str, Any]
Curve: TypeAlias = Sequence[Sequence[float]]

_RECORD_FORMAT = "vidsift-selection"
_PATH_FIELDS = ("path", "sheet", "picture")
_MAX_STEM_BYTES = 120


@dataclass(frozen=True)
class Done:
    """One video's result. The paths in its record start at the output folder."""

    key: str
    record: Record
    curve: Curve = field(default=(), repr=False)


def save_video(
    folder: Folder, item: Item, record: Record, files: dict[str, bytes], curve: Curve = ()
) -> Done:
    """Write the files. The paths in `record` are their bare names."""
    key = item.key
    if item.is_stream:  # it has no lasting name
        key = hashlib.sha256(b"".join(files.values())).hexdigest()[:32]
    inside, earlier = _subfolder(folder, item, key)
    present = set(folder.names(inside))
    for name in (files.keys() - earlier) & present:
        path = folder.path(f"{inside}/{name}")
        raise OutputError(f"{path} exists and is not ours; it was left alone")
    record = map_paths(record, lambda name: f"{inside}/{name}")

    # The names are recorded first, so a run that is killed leaves no unowned file.
    stored = {"format": _RECORD_FORMAT, "version": FORMAT_VERSION, "video": key}
    listed = {"files": sorted(earlier | files.keys())}
    folder.write(f"{inside}/{RECORD_FILE}", json_bytes(stored | listed))
    for name, data in files.items():
        folder.write(f"{inside}/{name}", data)
    for name in (earlier - files.keys()) | set(filter(is_partial, present)):
        folder.remove(f"{inside}/{name}")
    result = {"files": list(files), "result": shown(record, folder), "curve": curve}
    folder.write(f"{inside}/{RECORD_FILE}", json_bytes(stored | result))
    return Done(key, record, curve)


def stored_videos(folder: Folder) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the record of each subfolder that is ours."""
    for name in folder.names():
        record = read_ours(folder, f"{name}/{RECORD_FILE}", _RECORD_FORMAT)
        if record and not os.path.islink(folder.path(name)):
            yield name, record


def remove_videos(folder: Folder) -> None:
    for inside, record in stored_videos(folder):
        for name in (*own_files(record), RECORD_FILE):
            folder.remove(f"{inside}/{name}")
        folder.tidy(inside)


def map_paths(content: Any, change: Callable[[str], str]) -> Any:
    """Return a copy of a record with each of its paths changed."""
    if isinstance(content, list):
        return [map_paths(each, change) for each in content]
    if not isinstance(content, dict):
        return content
    changed = dict(content)
    for name, value in content.items():
        if isinstance(value, (list, dict)):
            changed[name] = map_paths(value, change)
        elif value and name in _PATH_FIELDS:
            changed[name] = change(value)
    return changed


def shown(record: Record, folder: Folder) -> Record:
    """Return the record as it is stored: with usable paths, and nothing that varies by run."""
    return {k: v for k, v in map_paths(record, folder.path).items() if k != "timings"}


def stem_of(source: str) -> str:
    name = PurePath(unquote(urlsplit(source).path) if is_url(source) else source).stem
    safe = re.sub(
        r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]', "_", "stdin" if source == "-" else name
    )
    return safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip(" .-") or "video"


def _subfolder(folder: Folder, item: Item, key: str) -> tuple[str, set[str]]:
    """Return the video's subfolder and the files that an earlier run left in it."""
    stem = stem_of(item.source)
    choices = [stem, f"{stem}-{key[:8]}", key]
    for name in choices:
        record = read_ours(folder, f"{name}/{RECORD_FILE}", _RECORD_FORMAT)
        if record and record.get("video") == key:
            return name, own_files(record)
    for name in choices[not item.may_take_plain_name :]:
        folder.tidy(name)  # a run may have been killed just after making it
        if not folder.exists(name):
            return name, set()
    raise OutputError(f"{folder.path(stem)} exists and is not ours; it was left alone")
