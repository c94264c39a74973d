"""What the packets of a stretch tell without decoding, kept for the stretches that follow."""

from __future__ import annotations

from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vidsift.video.damage import packet_check
from vidsift.video.packets import PacketReader

STAMP, SIZE, IS_KEY, IS_SHOWN, IS_BROKEN = range(5)  # the columns of a listing


@dataclass(frozen=True)
class Listing:
    key: int  # it starts at this keyframe
    last: int
    is_checked: bool  # otherwise no packet counts as broken
    rows: NDArray[np.int64]  # one a packet, sorted by stamp
    gaps: set[int]

    @classmethod
    def read(cls, reader: PacketReader, key: int, last: int, *, check: bool) -> Listing:
        values = array("q")
        if reader.move_to(key):
            is_broken = packet_check(reader)
            for packet in reader:
                if packet.stamp > last:
                    break
                shown, broken = not packet.data.is_discard, check and is_broken(packet)
                values.extend((packet.stamp, packet.data.size, packet.is_key, shown, broken))
        rows = np.array(values, np.int64).reshape(-1, 5)
        rows = np.asfortranarray(rows[np.argsort(rows[:, STAMP], kind="stable")])
        return cls(key, last, check, rows, reader.take_gaps())

    def covers(self, key: int, last: int, *, check: bool) -> bool:
        return self.key <= key and last <= self.last and (self.is_checked or not check)

    def between(self, first: int, last: int) -> NDArray[np.int64]:
        return self.rows[slice(*np.searchsorted(self.rows[:, STAMP], [first, last + 1]))]
