"""Data sets with no annotation to speak of: UCF101's lists, and a folder a class."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath

from vidsift.datasets.files import VIDEO_SUFFIXES, matching_videos, video_files
from vidsift.datasets.records import PATTERN_FORMAT, BadRow, Clip, ListedClip, Listing
from vidsift.urls import is_url, public_name

_ITEM = re.compile(r"(.+?\.\w{2,4})(?:[\s,;]+(\d+))?")
_URL_ITEM = re.compile(r"(\S+?|[^?]+\?\S*?)(?:[,;]?\s+(\d+))?")


def read_list(text: str) -> Listing | None:
    """Read lines of `Class/video.avi`, each with or without a class number, or of URLs."""
    listing = Listing("UCF101 list")
    for line, content in enumerate(map(str.strip, text.split("\n")), 1):
        if not content or content.startswith("#"):
            continue
        with listing.row(line):
            video, path, number = _split_line(content)
            # UCF101 cuts the clips of one group from one recording.
            group = re.fullmatch(r"(v_.+_g\d+)_c\d+", path.stem)
            label = path.parent.name or number
            clip = Clip(video, label=label, origin=group[1] if group else None, line=line)
            listing.entries.append(ListedClip(clip))
    return listing if listing.entries else None


def _split_line(line: str) -> tuple[str, PurePosixPath, str | None]:
    """Return the video as listed, its path, and its class number."""
    item = _ITEM.fullmatch(line.replace("\\", "/"))
    is_video = item and PurePosixPath(item[1]).suffix.lower() in VIDEO_SUFFIXES
    if is_url(line) and (not is_video or "?" in line) and (url := _URL_ITEM.fullmatch(line)):
        # A URL need not end in a suffix, and its query is no part of its path.
        return url[1], _path_of(url[1]), url[2]
    if not item or not is_video:
        raise BadRow("expected a video's path, such as Archery/v_Archery_g01_c01.avi")
    return item[1], _path_of(item[1]), item[2]


def _path_of(video: str) -> PurePosixPath:
    return PurePosixPath(re.split("[?#]", public_name(video))[0] if is_url(video) else video)


def read_pattern(pattern: str) -> Listing:
    listing = Listing(PATTERN_FORMAT)
    paths = [Path(match).absolute() for match in matching_videos(pattern)]
    has_classes = len({path.parent for path in paths}) > 1
    for path in paths:
        listing.entries.append(
            ListedClip(Clip(str(path), label=path.parent.name if has_classes else None))
        )
    return listing


def read_folder(folder: Path) -> Listing:
    listing = Listing("a folder a class")
    for path in video_files(folder):
        inside = path.relative_to(folder)
        label = inside.parts[-2] if len(inside.parts) > 1 else None
        listing.entries.append(ListedClip(Clip(str(inside), label=label)))
    return listing
