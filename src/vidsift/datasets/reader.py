"""Detect a data set's format, read it, and find its videos."""

from __future__ import annotations

import posixpath
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vidsift.choices import did_you_mean
from vidsift.datasets.files import Finder, is_pattern
from vidsift.datasets.json_files import read_json
from vidsift.datasets.lists import read_folder, read_list, read_pattern
from vidsift.datasets.records import Clip, Dataset, ListedClip, Listing, name_key
from vidsift.datasets.table import read_table
from vidsift.errors import DatasetError, VideoError, first_line
from vidsift.storage import is_stored_remotely, remote_errors, remote_path
from vidsift.text import decode_text
from vidsift.urls import is_url, public_name
from vidsift.video.reader import Video
from vidsift.video.sources.source import is_remote

MAX_LIST_BYTES = 512 << 20
_CUT_SLACK = 1.0  # seconds


def read_dataset(
    path: str | Path, videos: str | Path | None = None, split: str | None = None
) -> Dataset:
    """Every row ends up in a clip or in a problem. `split` keeps the rows of that split."""
    if is_url(path):
        raise DatasetError(f"{public_name(str(path))}: download the data set's file first")
    url = str(path) if is_stored_remotely(path) else None
    local = Path(path)
    path = public_name(url) if url else local
    try:
        listing = _read_remote(url) if url else _read_local(local)
    except OSError as error:
        raise DatasetError(f"{path}: {first_line(error)}") from None
    except DatasetError as error:
        raise DatasetError(f"{path}: {error.message}") from None
    if not listing.entries and not listing.problems:
        raise DatasetError(f"{path}: it lists no videos")

    listing.entries = _with_one_spelling(listing.entries)
    splits = sorted({entry.clip.split for entry in listing.entries if entry.clip.split})
    split = split and next((each for each in splits if name_key(each) == name_key(split)), split)
    entries = [entry for entry in listing.entries if split in (None, entry.clip.split)]
    if split is not None and not entries:
        known = (", ".join(splits) or "none") + did_you_mean(split, splits)
        raise DatasetError(f"{path}: no split {split!r}; it has {known}")
    if split is None and len(splits) > 1:
        listing.notes.append(f"the splits {', '.join(splits)} are read together (see --split)")

    finder = Finder(local if local.is_dir() else local.parent, Path(videos) if videos else None)
    clips = []
    for entry in entries:
        with listing.row(entry.clip.line):
            clips.append(_locate(_beside(url, entry) if url and not videos else entry, finder))
    problems = sorted(listing.problems, key=lambda problem: problem.line or 0)
    listed = tuple(entry.clip for entry in entries)
    return Dataset(
        str(path), listing.format, tuple(clips), tuple(problems), tuple(listing.notes), listed
    )


def _with_one_spelling(entries: list[ListedClip]) -> list[ListedClip]:
    """Spell each class and each split as its first row does."""
    spellings: dict[tuple[str, str], str] = {}

    def respelt(entry: ListedClip) -> ListedClip:
        for field in ("label", "split"):
            if name := getattr(entry.clip, field):
                composed = unicodedata.normalize("NFC", name)
                if name != (first := spellings.setdefault((field, name_key(name)), composed)):
                    changes: dict[str, Any] = {field: first}
                    entry = entry._replace(clip=replace(entry.clip, **changes))
        return entry

    return list(map(respelt, entries))


def _read_local(path: Path) -> Listing:
    if path.is_dir():
        return read_folder(path)
    if is_pattern(str(path)):
        return read_pattern(str(path))
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        return _parse(file.read(MAX_LIST_BYTES), path.suffix)


def _read_remote(url: str) -> Listing:
    with remote_errors():
        system, path = remote_path(url)
        _check_size(system.size(path))
        data = system.cat_file(path)
    return _parse(data, Path(path).suffix)


def _beside(url: str, entry: ListedClip) -> ListedClip:
    """A remote list names its videos by URL, or by their paths from the list."""
    if is_remote(video := entry.clip.video):
        return entry
    scheme, _, folder = posixpath.dirname(url).partition("://")
    found = f"{scheme}://{posixpath.normpath(f'{folder}/{video}')}"
    return ListedClip(replace(entry.clip, video=found))


def _check_size(size: int) -> None:
    if size > MAX_LIST_BYTES:
        raise DatasetError(f"an annotation file is limited to {MAX_LIST_BYTES >> 20} MiB")


def _parse(data: bytes, suffix: str) -> Listing:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DatasetError("this is a workbook or an archive: save it as CSV UTF-8, or unpack it")
    text = decode_text(data)
    if "\0" in text[:2]:  # UTF-16 without its mark
        raise DatasetError("this is not UTF-8 text: save it as CSV UTF-8")
    if not text.strip():
        raise DatasetError("the file is empty")
    is_json = suffix.lower() in (".json", ".jsonl", ".ndjson")
    if text.lstrip().startswith(("{", "[{", "[\n")) or (is_json and ("{" in text or "[" in text)):
        return read_json(text)
    if listing := read_table(text) or read_list(text):
        return listing
    raise DatasetError(
        "its format is unknown: expected JSON, a list of video paths, "
        "or a table whose header has a column named video"
    )


def _locate(entry: ListedClip, finder: Finder) -> Clip:
    clip, is_cut = finder.find(entry)
    if entry.cut_names and not is_cut and clip.start and clip.end:
        # Copies of Kinetics and MSVD also keep the cut clip under the bare id.
        with suppress(VideoError), Video(clip.video) as video:
            is_cut = video.duration <= min(clip.end - clip.start + _CUT_SLACK, clip.end - 0.5)
    return replace(clip, start=None, end=None) if is_cut else clip
