"""Short names for where a video is, which tell nothing of a URL's secrets."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress

from vidsift.storage import Folder
from vidsift.urls import identity
from vidsift.video.sources.source import is_remote

_STREAM = re.compile(r"-|/dev/stdin|/(dev|proc/self)/fd/\d+")


def is_stream(source: str) -> bool:
    return _STREAM.fullmatch(source) is not None


def hashed(name: str, *details: object) -> str:
    if any(detail is not None for detail in details):
        name += f"\0{details}"
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def absolute_key(source: str, *details: object) -> str:
    """Name a file or a URL, however its path is spelt and whatever its signature is."""
    return hashed(os.path.realpath(source) if _is_path(source) else identity(source), *details)


def relative_key(output: Folder | None, source: str, *details: object) -> str:
    """Name a file by its path from the output folder, which lasts when both move together."""
    if output and output.is_local and _is_path(source):
        with suppress(ValueError):  # Windows has no path from one drive to another.
            path = os.path.relpath(os.path.realpath(source), os.path.realpath(str(output)))
            return hashed(path.replace(os.sep, "/"), *details)
    return absolute_key(source, *details)


def _is_path(source: str) -> bool:
    return not is_remote(source) and not is_stream(source) and "\0" not in source
