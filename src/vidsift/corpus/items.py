"""From files, folders, globs, URLs and data set files to the list of videos to work on."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vidsift.corpus.done import Done
from vidsift.corpus.keys import absolute_key, hashed, is_stream, relative_key
from vidsift.corpus.stamps import UNKNOWN_URL, remote_stamp, stamp_of, url_samples, url_stamps
from vidsift.datasets.files import is_pattern, is_video_name, matching_videos, video_files
from vidsift.errors import DatasetError, VideoError, first_line
from vidsift.storage import Folder, is_stored_remotely, remote_errors, remote_path, remote_url
from vidsift.urls import identity, is_url, public_name, without_secrets
from vidsift.video.sources.source import VideoInput

_LIST_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt")


@dataclass(frozen=True, slots=True)
class Item:
    source: str  # as typed, but without a URL's secrets
    key: str  # names the video or segment; a stored one keeps its key when it moves
    stamp: str | None = None  # changes with the content; None where that cannot be known
    start: float | None = None
    end: float | None = None
    listed_by: str | None = None  # the absolute key of the folder, glob or data set that gave it
    error: VideoError | None = None  # why it cannot even be tried
    may_take_plain_name: bool = True  # for its subfolder: no input before it has that name
    absolute: str | None = None  # the keys of where it is now
    relative: str | None = None
    listed_by_relative: str | None = None
    secret_url: str | None = field(default=None, repr=False)  # the source, if it has secrets
    overwrites: bool = False  # so the folder may still hold results that this run replaces
    earlier: Done | None = None  # its stored result, if that lacks some windows

    @property
    def is_stream(self) -> bool:
        """Only the process that was started with it can read it, once."""
        return is_stream(self.source)

    @property
    def video(self) -> VideoInput:
        return sys.stdin.buffer if self.source == "-" else self.secret_url or self.source

    @property
    def segment(self) -> dict[str, float | None]:
        is_whole = self.start is None and self.end is None
        return {} if is_whole else {"start": self.start, "end": self.end}


def list_items(
    inputs: Sequence[str],
    videos: Path | None = None,
    split: str | None = None,
    output: Folder | None = None,
    *,
    sound: bool = False,
) -> list[Item]:
    """A collection adds only videos that are not listed yet, and with `sound` its sound files."""
    lister = _Lister(videos, split, output, sound)
    found = [item for name in inputs for item in lister.expand(name)]
    items: list[Item] = []
    seen: set[str] = set()
    for item in _with_url_stamps(found, are_stored=output is not None):
        if item.listed_by is None or item.key not in seen:
            items.append(item)
            seen.add(item.key)
    return items


def _with_url_stamps(items: list[Item], *, are_stored: bool) -> Iterator[Item]:
    """Also find the URLs that differ only in a secret, such as a token, and give the same file.

    Such a URL's relative key stands for its public name and its content, and so outlasts the token.
    """
    by_name: dict[str, set[str]] = defaultdict(set)
    for item in items:
        if item.stamp == UNKNOWN_URL:
            by_name[item.source].add(str(item.video))
    stamps = url_stamps(
        {u for same in by_name.values() if are_stored or len(same) > 1 for u in same}
    )
    has_token = {url: identity(url) != identity(public_name(url)) for url in stamps}
    samples = url_samples([url for url in stamps if has_token[url] and stamps[url] != UNKNOWN_URL])
    keys: dict[str, str] = {}
    for item in items:
        if item.stamp == UNKNOWN_URL and (stamp := stamps.get(url := str(item.video))):
            relative = hashed(item.key)
            if sample := samples.get(url):
                relative = hashed(item.source, item.start, item.end, stamp, sample)
            key = keys.setdefault(relative, item.key)
            item = replace(item, stamp=stamp, key=key, relative=relative)
        yield item


@dataclass(frozen=True)
class _Lister:
    videos: Path | None
    split: str | None
    output: Folder | None
    sound: bool

    def expand(self, name: str) -> Iterator[Item]:
        try:
            found = self._collection(name)
        except (OSError, DatasetError) as error:
            cause = without_secrets(first_line(error)).removeprefix(f"{public_name(name)}: ")
            kind = error.kind if isinstance(error, DatasetError) else "unreadable"
            yield replace(self._located(name), error=VideoError(cause, kind))
            return
        if found is None:
            yield self._video(name)
        elif not found:
            cause = "it holds no videos" + " or sound files" * self.sound
            if is_pattern(name):
                cause = "no such file, and no video matches"
            yield replace(self._located(name), error=VideoError(cause, "not_found"))
        else:
            whole = self._located(name, self.split)
            for item in found:
                yield replace(item, listed_by=whole.absolute, listed_by_relative=whole.relative)

    def _collection(self, name: str) -> list[Item] | None:
        """Return None for a single video."""
        is_list = name.lower().endswith(_LIST_SUFFIXES)
        if is_url(name):
            return None
        if is_stored_remotely(name):
            return self._rows(name) if is_list else self._remote_videos(name)
        if os.path.isdir(name):
            return [self._video(str(path)) for path in video_files(Path(name), sound=self.sound)]
        if is_pattern(name):
            return [self._video(path) for path in matching_videos(name, sound=self.sound)]
        return self._rows(name) if is_list and os.path.isfile(name) else None

    def _rows(self, name: str) -> list[Item]:
        from vidsift.datasets.reader import read_dataset

        dataset = read_dataset(name, self.videos, self.split)
        rows = [(c.line, self._video(c.video, c.start, c.end)) for c in dataset.clips]
        for problem in dataset.problems:
            kind = "not_found" if problem.kind == "missing_video" else problem.kind
            error = VideoError(str(problem), kind)
            row = self._located(name, error.message)
            rows.append(
                (problem.line, replace(row, source=problem.video or row.source, error=error))
            )
        return [item for _, item in sorted(rows, key=lambda row: row[0] or 0)]

    def _remote_videos(self, url: str) -> list[Item] | None:
        with remote_errors():
            system, path = remote_path(url)
            if system.isfile(path):
                return None
            if any(mark in path for mark in "*?["):
                files = system.glob(path, detail=True)
            elif not (files := system.find(path, detail=True)):
                return None
        return [
            replace(self._located(remote_url(url, name)), stamp=remote_stamp(info))
            for name, info in sorted(files.items())
            if info["type"] == "file" and is_video_name(name.rpartition("/")[2], sound=self.sound)
        ]

    def _video(self, source: str, start: float | None = None, end: float | None = None) -> Item:
        item = self._located(source, start, end)
        return replace(item, stamp=stamp_of(source), start=start, end=end)

    def _located(self, source: str, *details: object) -> Item:
        public, key = public_name(source), absolute_key(source, *details)
        relative = relative_key(self.output, source, *details) if self.output else key
        secret_url = source if source != public else None
        return Item(public, key, absolute=key, relative=relative, secret_url=secret_url)
