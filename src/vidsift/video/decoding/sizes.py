"""How many bytes each frame takes, which tells where a video changes without decoding it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.video.decoding.timeline import Timeline
from vidsift.video.demuxing.packets import MAX_REORDER, PacketReader

_FULLY_INDEXED_FORMATS = ("mov", "avi")  # their index lists every frame, not only the keyframes
_COMPLETE_SHARE = 0.9  # of the frames that the duration and the rate promise
_KEY, _DISCARD = 1, 2  # an index entry's flags


class PacketSizes(NamedTuple):
    """One row a frame, sorted by time."""

    times: NDArray[np.float64]
    sizes: NDArray[np.int64]
    is_key: NDArray[np.bool_]

    @classmethod
    def of(cls, rows: NDArray[np.int64], timeline: Timeline, origin: int) -> PacketSizes:
        """Each row holds a stamp, a size and whether the frame is a keyframe."""
        stamps, sizes, is_key = rows[np.argsort(rows[:, 0], kind="stable")].T
        ticks = (stamps - origin).astype(np.float64)
        times = (ticks * timeline.tick.numerator / timeline.tick.denominator).round(6)
        return cls(times, sizes.copy(), is_key.astype(bool))

    def between(self, start: float, end: float) -> PacketSizes:
        rows = slice(*np.searchsorted(self.times, [start, end]))
        return PacketSizes(self.times[rows], self.sizes[rows], self.is_key[rows])


def lists_every_frame(reader: PacketReader, timeline: Timeline) -> bool:
    if reader.format not in _FULLY_INDEXED_FORMATS or timeline.clock.keys != "flags":
        return False
    promised = float((timeline.end - timeline.first_key) * timeline.tick) * timeline.rate
    return len(reader.stream.index_entries) >= max(1, _COMPLETE_SHARE * promised)


def indexed_rows(
    reader: PacketReader, timeline: Timeline, key_before: Callable[[int], int]
) -> NDArray[np.int64] | None:
    """Read rows for `PacketSizes.of` from the container's index, if that lists every frame."""
    if not lists_every_frame(reader, timeline):
        return None
    entries = reader.stream.index_entries
    fields = chain.from_iterable(map(attrgetter("timestamp", "size", "flags", "pos"), entries))
    stamps, sizes, flags, places = np.fromiter(fields, np.int64, 4 * len(entries)).reshape(-1, 4).T
    is_key = flags & _KEY != 0
    if timeline.clock.stamps == "pts":
        stamps = _shown_at(stamps, is_key, timeline.first_key, key_before)
    present = (flags & _DISCARD == 0) & (sizes > 0) & (places < reader.source.size)
    return np.column_stack([stamps, sizes, is_key]).compress(present, axis=0)


def _shown_at(
    decoded_at: NDArray[np.int64],
    is_key: NDArray[np.bool_],
    first_key: int,
    key_before: Callable[[int], int],
) -> NDArray[np.int64]:
    """Shift decode times so that keyframes land on their presentation times.

    Some encoders show a keyframe a fixed time after it is decoded, and others a fixed number of
    frames after. The two differ where the rate varies, and then one seek tells which it is.
    """
    first = int(is_key.argmax())
    by_time: NDArray[np.int64] = decoded_at + (first_key - decoded_at[first])
    delay = int(np.searchsorted(decoded_at, first_key)) - first
    if not 0 < delay <= min(MAX_REORDER, len(decoded_at) - 1):
        return by_time
    by_count = np.concatenate([decoded_at[delay:], np.maximum(by_time[-delay:], decoded_at[-1])])
    differences = abs(by_count - by_time) * is_key
    stamp = int(by_count[differences.argmax()])
    return by_count if differences.any() and key_before(stamp) == stamp else by_time
