"""Find the video that a list names: by its path, or by its id in a folder."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from vidsift.datasets.records import BadRow, Clip, ListedClip
from vidsift.video.sources.source import is_remote

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    *(".flv", ".wmv", ".ogv", ".gif", ".3gp", ".mxf", ".h264", ".hevc", ".y4m"),
}
SOUND_SUFFIXES = {
    *(".mp3", ".m4a", ".m4b", ".aac", ".wav", ".flac", ".ogg", ".oga", ".opus", ".mka", ".weba"),
    *(".wma", ".aif", ".aiff", ".caf", ".amr", ".ac3", ".mp2"),
}
_SEPARATOR = r"[\\/]" if os.altsep else "/"
_ANY_DEPTH = re.compile(rf"(?:^|(?<={_SEPARATOR}))\*\*(?:{_SEPARATOR}+|$)")


def video_files(folder: Path, *, sound: bool = False) -> Iterator[Path]:
    """With `sound`, each folder's sound files follow its videos.

    Folders that cannot be listed come last, so they fail as videos do instead of vanishing.
    """
    errors: list[OSError] = []
    for parent, files in _walk(str(folder), errors.append):
        names = [name for name in sorted(files) if is_video_name(name, sound=sound)]
        yield from (Path(parent, name) for name in sorted(names, key=is_sound_name))
    yield from (Path(error.filename) for error in errors if os.path.isdir(error.filename))


def _walk(
    folder: str, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Walk in a fixed order, through links but not round in circles, past hidden folders."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=on_error):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and os.path.realpath(Path(parent, name)) not in seen
        )
        yield parent, files


def is_video_name(name: str, *, sound: bool = False) -> bool:
    """With `sound`, a sound file counts too."""
    return _has_suffix(name, VIDEO_SUFFIXES) or (sound and is_sound_name(name))


def is_sound_name(name: str) -> bool:
    return _has_suffix(name, SOUND_SUFFIXES)


def _has_suffix(name: str, suffixes: set[str]) -> bool:
    return os.path.splitext(name)[1].lower() in suffixes and not name.startswith(".")


def is_pattern(name: str) -> bool:
    """Tell a glob from a file whose name only looks like one."""
    return any(mark in name for mark in "*?[") and not os.path.lexists(name)


def matching_videos(pattern: str, *, sound: bool = False) -> list[str]:
    """Return the videos that a glob matches, and those in the folders that it matches."""
    found: list[str] = []
    for match in sorted(set(_matches(os.path.expanduser(pattern)))):
        if os.path.isdir(match):
            found += map(str, video_files(Path(match), sound=sound))
        elif is_video_name(os.path.basename(match), sound=sound) or not pattern.endswith("*"):
            found.append(match)
    found = list(dict.fromkeys(map(os.path.normpath, found)))
    return _by_shortest_path(found) if _ANY_DEPTH.search(pattern) else found


def _matches(pattern: str) -> Iterator[str]:
    """Match as `glob` does, whose `**` follows a link to its own folder without end."""
    top, *below = _ANY_DEPTH.split(pattern, maxsplit=1)
    if not below:
        yield from glob.glob(pattern)
        return
    for root in glob.glob(top) if top else [os.curdir]:
        if not below[0]:
            yield root  # a folder stands for all the videos below it
            continue
        for folder, _ in _walk(root):
            yield from _matches(os.path.join(glob.escape(folder), below[0]))


def _by_shortest_path(paths: list[str]) -> list[str]:
    """Keep one path to each file in a folder that links lead to as well."""
    real_folder = cache(os.path.realpath)
    shortest: dict[tuple[str, str], str] = {}
    for path in sorted(paths, key=lambda path: path.count(os.sep)):
        folder, name = os.path.split(path)
        shortest.setdefault((real_folder(folder), name), path)
    kept = set(shortest.values())
    return [path for path in paths if path in kept]


class Finder:
    def __init__(self, beside: Path, videos: Path | None) -> None:
        """`beside` is the list's own folder."""
        self._beside, self._videos = beside, videos

    def find(self, entry: ListedClip) -> tuple[Clip, bool]:
        """Return the clip with its path, and whether the file is named as cut to the segment."""
        clip = entry.clip
        if is_remote(clip.video):
            return clip, False
        for name in (*entry.cut_names, clip.video, *entry.other_names):
            if path := self._by_path(name) or self._by_id(name, clip.label):
                return replace(clip, video=str(path)), name in entry.cut_names
        where = f"in {self._videos}" if self._videos else "beside the list (see --videos)"
        raise BadRow(f"no video {clip.video} {where}", "missing_video", clip.video)

    def _by_path(self, name: str) -> Path | None:
        for root in filter(None, (self._videos, self._beside)):
            for path in (root / name, root / name.replace("\\", "/")):
                if os.path.isfile(path):
                    return path
        return None

    def _by_id(self, name: str, label: str | None) -> Path | None:
        given = PurePosixPath(name.replace("\\", "/"))
        if self._videos is None and given.parent.name:
            return None  # a file of that name elsewhere may be another video
        stem = given.stem if given.suffix.lower() in VIDEO_SUFFIXES else given.name
        matches = self._by_stem.get(unicodedata.normalize("NFC", stem), [])
        for narrower in (
            lambda path: path.parent.name in (given.parent.name, label),
            lambda path: path.name == given.name,
        ):
            matches = list(filter(narrower, matches)) or matches
        if len({path.parent for path in matches}) > 1:
            raise BadRow(f"{name} could be {matches[0]} or {matches[-1]}", "missing_video", name)
        return matches[0] if matches else None

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        if self._videos:
            files = list(video_files(self._videos))
        else:  # not the whole tree: the list may lie in a home folder
            near = (p for p in sorted(self._beside.iterdir()) if p.suffix.lower() in VIDEO_SUFFIXES)
            files = [*near, *video_files(self._beside / "videos")]
        index = defaultdict(list)
        for path in files:
            index[unicodedata.normalize("NFC", path.stem)].append(path)
        return index
