"""A video's subfolder, with a record of which files in it are ours.

DIR/talk/selection.json           the video's record, and the files that belong to it
DIR/talk/talk_00h00m03.500s.jpg
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from vidsift.corpus.claim import FORMAT_VERSION, JOURNAL, RECORD_FILE, read_ours
from vidsift.corpus.done import Curve, Done, Record, with_version
from vidsift.corpus.items import Item
from vidsift.corpus.migrations import upgraded_subfolder
from vidsift.corpus.subfolder import Subfolder, renamed
from vidsift.errors import OutputError
from vidsift.storage import Folder
from vidsift.system import is_partial, json_bytes
from vidsift.times import format_time
from vidsift.urls import is_url

MISSING_WINDOWS = "missing_windows"  # A record with any is a result, but not yet a whole one.
# This file exists while the folder holds the results that a run with `--overwrite` will replace.
OVERWRITE_PENDING = f"{JOURNAL}/overwrite-pending"

_RECORD_FORMAT = "vidsift-selection"
_PATH_FIELDS = ("path", "sheet", "grid", "picture", "explanation")
_MAX_STEM_BYTES = 120
# Windows takes these names for devices, whatever follows them after a dot.
_DEVICE_NAME = re.compile(
    r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.I
)


def save_video(
    folder: Folder,
    item: Item,
    record: Record,
    files: dict[str, bytes],
    curve: Curve = (),
    kept: Collection[str] = (),
) -> Done:
    """Write the files. The paths in `record` are their bare names.

    A file of the user's is never replaced: ours then gets another name, and the record a warning.
    `kept` names files of the video's earlier result, which stay as they are.
    """
    if item.overwrites and folder.exists(OVERWRITE_PENDING):
        return Done(item.key, record, curve, files)  # The runner clears the folder first.
    key = item.key
    if item.is_stream:  # it has no lasting name
        key = hashlib.sha256(b"".join(files.values())).hexdigest()[:32]
    inside, stored = _subfolder(folder, item, key)
    before = Subfolder(folder, inside, stored)
    staying = (before.ours | before.edited) & set(map(os.path.basename, kept))
    files = {name: data for name, data in files.items() if name not in staying}
    if new_names := before.new_names(files):
        files = renamed(files, new_names)
        record = map_paths(record, lambda name: new_names.get(name, name))
        warnings = [
            f"{name} is not as we wrote it, so it stays, and the new one is {new_name}"
            for name, new_name in new_names.items()
            if name not in before.linked
        ]
        record["warnings"] = [*record.get("warnings", ()), *warnings]
    staying = (staying | before.linked) - files.keys()
    record = with_version(paths_inside(record, inside))

    # A first result is not worth waiting for the disk: if a power cut spoils it, it is made again.
    write = partial(folder.write, durable=bool(stored) or item.overwrites)
    # The files are recorded first, so a run that is killed leaves none unowned.
    header = {"format": _RECORD_FORMAT, "version": FORMAT_VERSION, "video": key}
    listed = before.listing(before.ours | staying, files)
    write(f"{inside}/{RECORD_FILE}", json_bytes(before.record | header | listed))
    for name, data in files.items():
        write(f"{inside}/{name}", data)
    for name in (before.ours - staying - files.keys()) | set(filter(is_partial, before.present)):
        folder.remove(f"{inside}/{name}")
    result = before.listing(staying, files) | {"result": shown(record, folder), "curve": curve}
    write(f"{inside}/{RECORD_FILE}", json_bytes(header | result))
    return Done(key, record, curve)


def stored_videos(folder: Folder) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the record of each subfolder that is ours."""
    for name in folder.names():
        record = read_ours(folder, f"{name}/{RECORD_FILE}", _RECORD_FORMAT)
        if record and not os.path.islink(folder.path(name)):
            yield name, record


def stored_curve(folder: Folder, record: Record) -> Curve:
    """Return the whole curve of a result, of which the journal keeps only some points."""
    for path in paths_of(record)[:1]:
        stored = read_ours(folder, f"{os.path.dirname(path)}/{RECORD_FILE}", _RECORD_FORMAT)
        return list((stored or {}).get("curve", ()))
    return ()


def upgrade_videos(folder: Folder) -> None:
    """Store each subfolder's record as it is read today."""
    for inside, stored in stored_videos(folder):
        if (upgraded := upgraded_subfolder(folder, inside, stored)) != stored:
            folder.write(f"{inside}/{RECORD_FILE}", json_bytes(upgraded))


def remove_videos(folder: Folder) -> None:
    """A subfolder with the user's work in it stays its video's, but has no result."""
    for inside, record in stored_videos(folder):
        before = Subfolder(folder, inside, record)
        for name in before.ours - before.linked:
            folder.remove(f"{inside}/{name}")
        if any(not is_partial(name) for name in before.present - before.ours - {RECORD_FILE}):
            header = {"format": _RECORD_FORMAT, "version": FORMAT_VERSION, "video": record["video"]}
            listed = before.listing(before.linked, {})
            folder.write(f"{inside}/{RECORD_FILE}", json_bytes(header | listed))
        else:
            folder.remove(f"{inside}/{RECORD_FILE}")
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


def missing_window_errors(record: Record) -> list[str]:
    return [
        f"{format_time(each['start'])} to {format_time(each['end'])}: {each['error']['message']}"
        for each in record.get(MISSING_WINDOWS, ())
    ]


def paths_of(record: Record) -> list[str]:
    paths: list[str] = []

    def collect(path: str) -> str:
        paths.append(path)
        return path

    map_paths(record, collect)
    return paths


def paths_inside(record: Record, subfolder: str) -> Record:
    moved: Record = map_paths(record, lambda path: f"{subfolder}/{os.path.basename(path)}")
    return moved


def shown(record: Record, folder: Folder) -> Record:
    """Return the record as it is stored: with usable paths, and nothing that varies by run."""
    return {k: v for k, v in map_paths(record, folder.path).items() if k != "timings"}


def stem_of(source: str) -> str:
    """Return the video's name in a form that every system allows for a file."""
    path = re.split("[?#]", source)[0].split("/", 3)[3:] if is_url(source) else None
    name = PurePath(source if path is None else unquote("".join(path))).stem
    if path and name == "watch" and (video_id := re.search(r"[?&]v=([\w-]+)", source)):
        name = video_id[1]  # Every page of YouTube has that one name.
    safe = re.sub(
        r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]', "_", "stdin" if source == "-" else name
    )
    short = safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip(" .-")
    return _DEVICE_NAME.sub(r"\1_", short or "video")


def _subfolder(folder: Folder, item: Item, key: str) -> tuple[str, dict[str, Any]]:
    """Return the video's subfolder, and the record that an earlier run left in it."""
    stem = stem_of(item.source)
    choices = [stem, f"{stem}-{key[:8]}", key]
    for name in choices:
        record = read_ours(folder, f"{name}/{RECORD_FILE}", _RECORD_FORMAT)
        if record and record.get("video") == key:
            return name, record
    for name in choices[not item.may_take_plain_name :]:
        folder.tidy(name)  # a run may have been killed just after making it
        if not folder.exists(name):
            return name, {}
    raise OutputError(f"{folder.path(stem)} exists and is not ours; it was left alone")
