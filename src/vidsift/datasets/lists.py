"""Data sets with no annotation to speak of: UCF101's lists, and a folder a class."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath

from vidsift.datasets.files import VIDEO_SUFFIXES, matching_videos, video_files
from vidsift.datasets.records import BadRow, Clip, Entry, Listing

_ITEM = re.compile(r"(.+?\.\w{2,4})(?:[\s,;]+(\d+))?")


def read_list(text: str) -> Listing | None:
    """Read lines of `Class/video.avi`, each with or without a class number."""
    listing = Listing("UCF101 list")
    for line, content in enumerate(map(str.strip, text.split("\n")), 1):
        if not content or content.startswith("#"):
            continue
        with listing.row(line):
            item = _ITEM.fullmatch(content.replace("\\", "/"))
            if not item or (path := PurePosixPath(item[1])).suffix.lower() not in VIDEO_SUFFIXES:
                raise BadRow("expected a video's path, such as Archery/v_Archery_g01_c01.avi")
            # UCF101 cuts the clips of one group from one recording.
            group = re.fullmatch(r"(v_.+_g\d+)_c\d+", path.stem)
            label = path.parent.name or item[2]
            clip = Clip(item[1], label=label, origin=group[1] if group else None, line=line)
            listing.entries.append(Entry(clip))
    return listing if listing.entries else None


def read_pattern(pattern: str) -> Listing:
    listing = Listing("a pattern, with a folder a class")
    paths = [Path(match).absolute() for match in matching_videos(pattern)]
    has_classes = len({path.parent for path in paths}) > 1
    for path in paths:
        listing.entries.append(
            Entry(Clip(str(path), label=path.parent.name if has_classes else None))
        )
    return listing


def read_folder(folder: Path) -> Listing:
    listing = Listing("a folder a class")
    for path in video_files(folder):
        inside = path.relative_to(folder)
        label = inside.parts[-2] if len(inside.parts) > 1 else None
        listing.entries.append(Entry(Clip(str(inside), label=label)))
    return listing
