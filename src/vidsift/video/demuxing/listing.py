"""What the packets of a stretch tell without decoding, kept for the stretches that follow."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.video.demuxing.damage import packet_check
from vidsift.video.demuxing.packets import PacketReader

STAMP, SIZE, IS_KEY, IS_SHOWN, IS_BROKEN = range(5)  # the columns of a listing


class Listing(NamedTuple):
    key: int  # it starts at this keyframe
    last: int
    is_checked: bool  # otherwise no packet counts as broken
    rows: NDArray[np.int64]  # one a packet, sorted by stamp
    gaps: set[int]
    keys: list[int]

    @classmethod
    def read(cls, reader: PacketReader, key: int, last: int, *, check: bool) -> Listing:
        with reader.skimming() as suspected_gaps:
            listing = cls._read(reader, key, last, check, suspected_gaps)
        return cls._read(reader, key, last, check, set()) if suspected_gaps else listing

    @classmethod
    def _read(
        cls, reader: PacketReader, key: int, last: int, check: bool, suspected_gaps: set[int]
    ) -> Listing:
        values = array("q")
        if reader.move_to(key):
            is_broken = packet_check(reader)
            for packet in reader:
                if packet.stamp > last or suspected_gaps:
                    break
                shown, broken = not packet.data.is_discard, check and is_broken(packet)
                values.extend((packet.stamp, packet.data.size, packet.is_key, shown, broken))
        rows = np.array(values, np.int64).reshape(-1, 5)
        rows = np.asfortranarray(rows[np.argsort(rows[:, STAMP], kind="stable")])
        keys = rows[rows[:, IS_KEY] == 1, STAMP].tolist()
        return cls(key, last, check, rows, reader.take_gaps(), keys)

    def key_before(self, stamp: int) -> int | None:
        """Return the last keyframe at or before `stamp`, if the listing tells."""
        place = bisect_right(self.keys, stamp)
        return self.keys[place - 1] if place and stamp <= self.last else None

    def covers(self, key: int, last: int, *, check: bool) -> bool:
        return self.key <= key and last <= self.last and (self.is_checked or not check)

    def between(self, first: int, last: int) -> NDArray[np.int64]:
        return self.rows[slice(*np.searchsorted(self.rows[:, STAMP], [first, last + 1]))]
