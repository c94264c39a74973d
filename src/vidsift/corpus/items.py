"""From files, folders, globs, URLs and data set files to the list of videos to work on."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vidsift.datasets.files import is_pattern, is_video_name, matching_videos, video_files
from vidsift.errors import DatasetError, VideoError, first_line
from vidsift.storage import is_stored_remotely, remote_errors, remote_path
from vidsift.video.source import VideoInput, is_remote, is_url

_LIST_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt")
_STREAM = re.compile(r"-|/dev/stdin|/(dev|proc/self)/fd/\d+")


@dataclass(frozen=True, slots=True)
class Item:
    source: str
    key: str  # names the video or segment, however its path is spelt
    stamp: str | None = None  # changes with the content; None where that cannot be known
    start: float | None = None
    end: float | None = None
    listed_by: str | None = None  # the key of the folder, glob or data set that gave it
    error: VideoError | None = None  # why it cannot even be tried
    may_take_plain_name: bool = True  # for its subfolder: no input before it has that name

    @property
    def is_stream(self) -> bool:
        """Only the process that was started with it can read it, once."""
        return _STREAM.fullmatch(self.source) is not None

    @property
    def video(self) -> VideoInput:
        return sys.stdin.buffer if self.source == "-" else self.source

    @property
    def segment(self) -> dict[str, float | None]:
        is_whole = self.start is None and self.end is None
        return {} if is_whole else {"start": self.start, "end": self.end}


def list_items(
    inputs: Sequence[str], videos: Path | None = None, split: str | None = None
) -> list[Item]:
    """A collection adds only videos that are not listed yet."""
    items: list[Item] = []
    seen: set[str] = set()
    for name in inputs:
        for item in _expand(name, videos, split):
            if item.listed_by is None or item.key not in seen:
                items.append(item)
                seen.add(item.key)
    return items


def _expand(name: str, videos: Path | None, split: str | None) -> Iterator[Item]:
    listed_by = _key(name, split)
    try:
        found = _collection(name, videos, split)
    except (OSError, DatasetError) as error:
        cause = first_line(error).removeprefix(f"{name}: ")
        kind = error.kind if isinstance(error, DatasetError) else "unreadable"
        yield Item(name, _key(name), error=VideoError(cause, kind))
        return
    if found is None:
        yield _item(name)
    elif not found:
        cause = "no such file, and no video matches" if is_pattern(name) else "it holds no videos"
        yield Item(name, _key(name), error=VideoError(cause, "not_found"))
    else:
        yield from (replace(item, listed_by=listed_by) for item in found)


def _collection(name: str, videos: Path | None, split: str | None) -> list[Item] | None:
    """Return None for a single video."""
    is_list = name.lower().endswith(_LIST_SUFFIXES)
    if is_url(name):
        return None
    if is_stored_remotely(name):
        return _dataset_items(name, videos, split) if is_list else _remote_items(name)
    if os.path.isdir(name):
        return [_item(str(path)) for path in video_files(Path(name))]
    if is_pattern(name):
        return [_item(path) for path in matching_videos(name)]
    return _dataset_items(name, videos, split) if is_list and os.path.isfile(name) else None


def _dataset_items(name: str, videos: Path | None, split: str | None) -> list[Item]:
    from vidsift.datasets.reader import read_dataset

    dataset = read_dataset(name, videos, split)
    rows = [(clip.line, _item(clip.video, clip.start, clip.end)) for clip in dataset.clips]
    for problem in dataset.problems:
        kind = "not_found" if problem.kind == "missing_video" else problem.kind
        error = VideoError(str(problem), kind)
        rows.append(
            (problem.line, Item(problem.video or name, _key(name, error.message), error=error))
        )
    return [item for _, item in sorted(rows, key=lambda row: row[0] or 0)]


def _remote_items(url: str) -> list[Item] | None:
    with remote_errors():
        system, path = remote_path(url)
        if system.isfile(path):
            return None
        if any(mark in path for mark in "*?["):
            files = system.glob(path, detail=True)
        elif not (files := system.find(path, detail=True)):
            return None
    scheme = url.partition(":")[0]
    return [
        Item(source := f"{scheme}://{name}", _key(source), _remote_stamp(info))
        for name, info in sorted(files.items())
        if info["type"] == "file" and is_video_name(name.rpartition("/")[2])
    ]


def _item(source: str, start: float | None = None, end: float | None = None) -> Item:
    return Item(source, _key(source, start, end), _stamp(source), start, end)


def _key(source: str, *details: object) -> str:
    is_path = not is_remote(source) and not _STREAM.fullmatch(source) and "\0" not in source
    identity = os.path.realpath(source) if is_path else source
    if any(detail is not None for detail in details):
        identity += f"\0{details}"
    return hashlib.sha256(os.fsencode(identity)).hexdigest()[:32]


def _stamp(source: str) -> str | None:
    if is_url(source):
        return "url"
    try:
        if is_stored_remotely(source):
            with remote_errors():
                system, path = remote_path(source)
                return _remote_stamp(system.info(path))
        status = os.stat(source)
    except (OSError, ValueError):
        return None
    is_lasting = stat.S_ISREG(status.st_mode) and not _STREAM.fullmatch(source)
    return f"{status.st_size} {status.st_mtime_ns}" if is_lasting else None


def _remote_stamp(info: dict[str, Any]) -> str:
    version = info.get("ETag") or info.get("etag") or info.get("mtime")
    return f"{info['size']} {str(version).strip(chr(34))}"
