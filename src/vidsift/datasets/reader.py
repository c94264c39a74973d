"""Detect a data set's format, read it, and find its videos."""

from __future__ import annotations

import io
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vidsift.datasets.files import Finder
from vidsift.datasets.json_files import read_json
from vidsift.datasets.lists import read_folder, read_list
from vidsift.datasets.records import Clip, Dataset, Entry, Listing
from vidsift.datasets.table import read_table
from vidsift.errors import DatasetError, VideoError, first_line
from vidsift.video.reader import Video

MAX_LIST_BYTES = 512 << 20
_CUT_SLACK = 1.0  # seconds


def read_dataset(
    path: str | Path, videos: str | Path | None = None, split: str | None = None
) -> Dataset:
    """Every row ends up in a clip or in a problem. `split` keeps the rows of that split."""
    path = Path(path)
    try:
        listing = read_folder(path) if path.is_dir() else _read_file(path)
    except OSError as error:
        raise DatasetError(f"{path}: {first_line(error)}") from None
    except DatasetError as error:
        raise DatasetError(f"{path}: {error.message}") from None
    if not listing.entries and not listing.problems:
        raise DatasetError(f"{path}: it lists no videos")

    splits = sorted({entry.clip.split for entry in listing.entries if entry.clip.split})
    entries = [entry for entry in listing.entries if split in (None, entry.clip.split)]
    if split is not None and not entries:
        raise DatasetError(f"{path}: no split {split!r}; it has {', '.join(splits) or 'none'}")
    if split is None and len(splits) > 1:
        listing.notes.append(f"the splits {', '.join(splits)} are read together (see --split)")

    finder = Finder(path if path.is_dir() else path.parent, Path(videos) if videos else None)
    clips = []
    for entry in entries:
        with listing.row(entry.clip.line):
            clips.append(_locate(entry, finder))
    problems = sorted(listing.problems, key=lambda problem: problem.line or 0)
    listed = tuple(entry.clip for entry in entries)
    return Dataset(
        str(path), listing.format, tuple(clips), tuple(problems), tuple(listing.notes), listed
    )


def _read_file(path: Path) -> Listing:
    if path.stat().st_size > MAX_LIST_BYTES:
        raise DatasetError(f"an annotation file is limited to {MAX_LIST_BYTES >> 20} MiB")
    with path.open("rb") as file:
        data = file.read(MAX_LIST_BYTES)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DatasetError("this is a workbook or an archive: save it as CSV UTF-8, or unpack it")
    try:
        text = io.StringIO(data.decode(json.detect_encoding(data)), newline=None).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DatasetError(f"line {line} is not UTF-8 text: save the file as UTF-8") from None
    if not text.strip():
        raise DatasetError("the file is empty")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    if text.lstrip().startswith(("{", "[{", "[\n")) or (is_json and ("{" in text or "[" in text)):
        return read_json(text)
    if listing := read_table(text) or read_list(text):
        return listing
    raise DatasetError(
        "its format is unknown: expected JSON, a list of video paths, "
        "or a table whose header has a column named video"
    )


def _locate(entry: Entry, finder: Finder) -> Clip:
    clip, is_cut = finder.find(entry)
    if entry.cut_names and not is_cut and clip.start and clip.end:
        # Copies of Kinetics and MSVD also keep the cut clip under the bare id.
        with suppress(VideoError), Video(clip.video) as video:
            is_cut = video.duration <= min(clip.end - clip.start + _CUT_SLACK, clip.end - 0.5)
    return replace(clip, start=None, end=None) if is_cut else clip
