"""Find the subtitle files beside a video: `talk.srt`, `talk.en.vtt`, `talk.mp4.de.forced.ass`."""

from __future__ import annotations

import os
import re
import time
from bisect import bisect_left
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from vidsift.datasets.files import is_video_name
from vidsift.storage import is_stored_remotely, remote_errors, remote_path
from vidsift.urls import is_url
from vidsift.words.languages import language_code

SUFFIXES = ".srt", ".vtt", ".ass", ".ssa"
_FLAGS = {"forced", "foreign", "sdh", "cc", "default", "auto", "orig", "und", "transcript"}
_SETTLED_SECONDS = 3  # a folder's time of change can be this coarse


class Sidecar(NamedTuple):
    path: str
    language: str | None
    flags: frozenset[str]


def find_sidecars(video: object) -> list[Sidecar]:
    """A web server has no listing, so nothing is looked for beside an http(s) URL."""
    if not isinstance(video, str | os.PathLike) or is_url(video):
        return []
    folder, name = os.path.split(os.fspath(video))
    stem = os.path.splitext(name)[0]
    names = _names_in(folder)
    following = (names[at] for at in range(bisect_left(names, stem), len(names)))
    alike = list(takewhile(lambda other: other.startswith(stem), following))
    # `talk.de.srt` belongs to `talk.de.mp4` if there is one.
    taken = {os.path.splitext(other)[0] for other in alike if is_video_name(other)} - {stem}
    found: list[Sidecar] = []
    for other in alike:
        base, suffix = os.path.splitext(other)
        if suffix.lower() in SUFFIXES and not any(f"{base}.".startswith(f"{t}.") for t in taken):
            tags = base.removeprefix(name if base.startswith(name) else stem)
            if not tags or tags[0] in "._- ":
                found += filter(None, [_tagged(os.path.join(folder, other), tags[1:])])
    return found


def named_sidecar(path: str) -> Sidecar:
    """Take the language from the name of a file that the user gave."""
    tags = os.path.basename(path).split(".")[1:-1][-2:]
    languages = [code for tag in tags if (code := language_code(tag))]
    return Sidecar(path, next(iter(languages), None), frozenset())


def _tagged(path: str, tags: str) -> Sidecar | None:
    """Return None if a tag is neither a language nor a flag, as in `talk.part2.srt`."""
    language, flags = None, set()
    for tag in filter(None, (tag.strip("()[]") for tag in re.split(r"[. ]", tags.lower()))):
        if tag in _FLAGS:
            flags.add(tag)
        elif language and tag == "hi":  # after a language, it means "hearing impaired"
            flags.add("sdh")
        elif not language and (language := language_code(tag)):
            flags |= _FLAGS & set(re.split("[-_]", tag))  # yt-dlp writes `en-orig`
        else:
            return None
    return Sidecar(path, language, frozenset(flags))


def _names_in(folder: str) -> list[str]:
    try:
        if is_stored_remotely(folder):
            with remote_errors():
                system, path = remote_path(folder)
                return sorted(name.rpartition("/")[2] for name in system.ls(path, detail=False))
        folder = os.path.abspath(folder)
        changed = os.stat(folder).st_mtime
        is_settled = time.time() - changed > _SETTLED_SECONDS
        return _listing(folder, changed) if is_settled else sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


@lru_cache(maxsize=16)
def _listing(folder: str, changed: float) -> list[str]:
    """Listing a folder once for each of its videos would take quadratic time."""
    return sorted(os.listdir(folder))
