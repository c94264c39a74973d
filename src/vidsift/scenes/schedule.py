"""When to look for every scene: often wherever the packets show that the picture may change."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vidsift.scenes.effort import JUST
from vidsift.scenes.hints import hints_in
from vidsift.scenes.outline import Outline, Reasons
from vidsift.scenes.quantile import quantile
from vidsift.video.decoding.sizes import PacketSizes
from vidsift.video.reader import Video
from vidsift.video.span import Span

_SLOT_SECONDS = 0.5  # so a state that is held for a second is seen twice
_FEWEST_SLOTS = 8
_CONTEXT_SLOTS = 10  # on each side, that say what is usual
_IDLE_SLOTS = 10  # from one keyframe that is looked at to the next, where nothing seems to change
# Sizes of frames, as shares of a keyframe's. Moving footage has large ones all the time.
_LARGE, _NOTICEABLE = 0.05, 0.003
_UNUSUAL = 2.5  # times the usual size
_EMPTY = 1.3  # times the smallest size: such a frame only says that nothing has changed
_LOOKS_A_PART = 1500  # at about 60 kB each


class Schedule:
    """The span is cut into slots. A slot's look is at its keyframe, or else at its start."""

    def __init__(self, video: Video, span: Span) -> None:
        step = min(_SLOT_SECONDS, span.length / _FEWEST_SLOTS)
        count = max(1, math.ceil(span.length / step - JUST))
        self._times = span.start + step * np.arange(count)
        self._is_taken = np.zeros(count, bool)
        self._may_change = np.ones(count, bool)  # between the slot's look and the one before
        self._is_wanted = np.arange(count) % 2 == 0
        packets = video.packet_sizes(*span, at_any_cost=True)
        self._span, self._hints = span, hints_in(packets)
        if packets is not None and len(packets.times):
            self._read(packets)
        if step < _SLOT_SECONDS:
            self._is_wanted[:] = True
        self._is_wanted[:2] = self._is_wanted[-1] = True

    def parts(self) -> list[Span]:
        """Cut the span so that no walk holds too many looks, at a change where there is one."""
        wanted, cuts = self._times[self._is_wanted], [self._span.start]
        for some in np.array_split(wanted, math.ceil(len(wanted) / _LOOKS_A_PART))[1:]:
            hint = self._hints.within(some[0], some[len(some) // 10]).strongest()
            cuts.append(float(hint[0] if hint else some[0]))
        return [Span(*pair) for pair in pairwise([*cuts, self._span.end])]

    def first_times(self) -> list[float]:
        return self._take(self._is_wanted)

    def next_times(self, outline: Outline, _: Reasons) -> list[float]:
        """Fill the gaps whose ends differ, and look again where a page was seen only once."""
        looks, wanted = outline.pool.candidates, np.zeros_like(self._is_taken)
        firsts = self._times.searchsorted(outline.times + JUST) - 1
        lasts = self._times.searchsorted([each.until + JUST for each in looks]) - 1
        for first, last in zip(firsts, lasts, strict=True):
            self._is_taken[max(0, first) : last + 1] = True
        may_differ = _and_next(self._may_change)
        differs = (np.diff(outline.stage) != 0) | ~(outline.shows[1:] & outline.shows[:-1])
        for before in np.flatnonzero(differs):
            start, stop = lasts[before] + 1, firsts[before + 1]
            shortest = 1 if outline.still[before : before + 2].any() else 2
            if stop - start >= shortest:
                wanted[start:stop] = may_differ[start:stop]
                wanted[start] |= not self._is_taken[max(0, start - 2)]
                wanted[stop + 1 : stop + 2] = True
        return self._take(wanted)

    def _take(self, wanted: NDArray[np.bool_]) -> list[float]:
        new = wanted & ~self._is_taken
        self._is_taken |= new
        return list(self._times[new].tolist())

    def _read(self, packets: PacketSizes) -> None:
        times, sizes, is_key = packets
        count, key_times, key_sizes = len(self._times), times[is_key], sizes[is_key]
        key_size = quantile(key_sizes, 0.5) if len(key_sizes) else sizes.max()
        key_slots = self._times.searchsorted(key_times + JUST) - 1
        self._times[key_slots] = key_times

        largest = np.zeros(count)
        slots = self._times.searchsorted(times[~is_key] - JUST).clip(max=count - 1)
        np.maximum.at(largest, slots, sizes[~is_key])
        around = sliding_window_view(
            np.pad(largest, _CONTEXT_SLOTS, "reflect"), 2 * _CONTEXT_SLOTS + 1
        )
        usual = np.sort(around, axis=1)[:, _CONTEXT_SLOTS // 2]
        smallest = quantile(largest[largest > 0], 0.02) if largest.any() else 0
        self._may_change = largest > min(_EMPTY * smallest, _NOTICEABLE * key_size)
        self._may_change[key_slots] = True

        is_event = largest > np.minimum(
            _UNUSUAL * usual + _NOTICEABLE * key_size, _LARGE * key_size
        )
        is_event[key_slots[1:][abs(np.diff(key_sizes)) > _LARGE * key_size]] = True
        is_footage = usual > _LARGE * key_size
        self._is_wanted = np.where(is_footage, self._is_wanted, _and_next(is_event))
        last = -_IDLE_SLOTS
        for slot in key_slots.tolist():
            if not is_footage[slot] and (slot - last >= _IDLE_SLOTS or self._is_wanted[slot]):
                self._is_wanted[last := slot] = True


def _and_next(slots: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Add the slot after each, whose look tells whether what it showed was held."""
    return np.asarray(slots | np.append(False, slots[:-1]))
