"""Name a file by its content, so that what was computed from it survives a move."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from vidsift.cache import key_of, recall, remember
from vidsift.video.sources.source import Source, VideoInput

_BLOCK = 1 << 20
_READ_EACH_TIME_BYTES = 4 << 20  # Reading so little takes no longer than asking the cache.
_COARSEST_CLOCK_NS = 2 * 10**9  # FAT's; a file may change within one tick and keep its date


def content_id(video: VideoInput | Source) -> str:
    """Name a video by all of its bytes, whatever its name and its date.

    A local file is read once for each size and date. A remote one is not read at all where its
    server vouches for its version.
    """
    if not isinstance(video, Source):
        with closing(Source(video)) as source:
            return content_id(source)
    state = video.state
    if state and state[0] != "file":
        return key_of(state)
    if not state or video.size <= _READ_EACH_TIME_BYTES:
        return _hash(video)
    key = key_of("content", state)
    if known := recall([key]):
        return str(known[key])
    is_settled = abs(time.time_ns() - state[-1]) > _COARSEST_CLOCK_NS
    hashed = _hash(video)
    if is_settled:
        remember({key: np.array(hashed)})
    return hashed


def content_id_of_all(files: Sequence[Path]) -> str:
    return key_of([content_id(file) for file in sorted(files)])


def _hash(source: Source) -> str:
    hashed, position = hashlib.sha256(b"%d " % source.size), 0
    while block := source.read_at(position, _BLOCK):
        hashed.update(block)
        position += len(block)
    source.check()
    return hashed.hexdigest()
