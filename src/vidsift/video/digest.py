"""Name a file by its content, so that what was computed from it survives a move."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidsift.cache import Cache, key_of
from vidsift.video.source import Source

_BLOCK = 1 << 20


def digest(cache: Cache, file: str | Path) -> str:
    """A local file that has not changed is read only once."""
    if not os.path.isfile(file):
        return _read_digest(file)
    status = os.stat(file)
    state = os.path.realpath(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return str(cache.remember(key_of("digest", state), lambda: np.array(_read_digest(file))))


def digest_all(cache: Cache, files: Sequence[Path]) -> str:
    return key_of([digest(cache, file) for file in sorted(files)])


def _read_digest(file: str | Path) -> str:
    source, hashed, position = Source(file), hashlib.sha256(), 0
    try:
        while block := source.read_at(position, _BLOCK):
            hashed.update(block)
            position += len(block)
        source.check()
    finally:
        source.close()
    return hashed.hexdigest()
