"""Name a file by its content, so that what was computed from it survives a move."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from vidsift.cache import Cache, key_of
from vidsift.video.sources.source import Source, VideoInput

_BLOCK = 1 << 20
_READ_WHOLE_BYTES = 4 << 20
_SAMPLES, _SAMPLE_BYTES = 16, 64 << 10


def content_id(video: VideoInput) -> str:
    """Name a video by its size and some evenly spaced blocks, whatever its name and its date.

    It misses a change that keeps the size and lies wholly between two blocks of a large file.
    """
    with closing(Source(video)) as source:
        stretches = [(0, source.size)]
        if source.size > _READ_WHOLE_BYTES:
            last = source.size - _SAMPLE_BYTES
            stretches = [(last * n // (_SAMPLES - 1), _SAMPLE_BYTES) for n in range(_SAMPLES)]
        return _hash(source, stretches, prefix=b"%d " % source.size)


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
    with closing(Source(file)) as source:
        return _hash(source, [(0, source.size)])


def _hash(source: Source, stretches: Sequence[tuple[int, int]], prefix: bytes = b"") -> str:
    """Each stretch is an offset and a length."""
    hashed = hashlib.sha256(prefix)
    for position, length in stretches:
        end = position + length
        while position < end and (block := source.read_at(position, min(_BLOCK, end - position))):
            hashed.update(block)
            position += len(block)
    source.check()
    return hashed.hexdigest()
