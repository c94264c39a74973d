"""Make time count on where recordings were joined end to end, or where the clock leaps."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

import av
from av.video.stream import VideoStream

_Data: TypeAlias = "av.Packet[VideoStream]"

BROADCAST_FORMATS = ("mpegts", "mpeg")  # their clock may be set anew at any frame
_LEAP_SECONDS, _LEAP_FRAMES = 10, 10
_SOUND_BYTES_A_SECOND = 1000  # the least that sound takes
_MIXED_PACKETS = 17  # reordering can mix this many frames from both sides of a leap


def shortest_leap(step: int, second: int) -> int:
    """Return the ticks above which a pause between frames is taken for a leap of the clock."""
    return max(_LEAP_SECONDS * second, _LEAP_FRAMES * step)


def is_leap(ticks: int, bytes_between: int, step: int, second: int) -> bool:
    """A picture that is held while the sound plays on leaves bytes behind, and a leap does not."""
    return (
        ticks > shortest_leap(step, second)
        and bytes_between < _SOUND_BYTES_A_SECOND * ticks / second
    )


def without_false_damage(packets: Iterator[_Data], step: int, second: int) -> Iterator[_Data]:
    """Clear the mark that MPEG-TS's demuxer puts on the last frames before a join.

    It sets the mark because the numbering of its own packets starts again there. If that last
    frame was indeed cut, the decoder still notices.
    """
    held: deque[_Data] = deque()  # the mark comes one or two frames early
    for data in packets:
        if data.is_keyframe and held and data.dts is not None and held[-1].dts is not None:
            pause = data.dts - held[-1].dts
            frames_are_lost = pause > 1.5 * step and not is_leap(
                pause, _bytes_since(_end_of(held[-1]), data), step, second
            )
            if not frames_are_lost:
                for earlier in held:
                    earlier.is_corrupt = False
        held.append(data)
        if len(held) > 2:
            yield held.popleft()
    yield from held


def counting_on(
    packets: Iterator[_Data], step: int, second: int, *, is_broadcast: bool
) -> Iterator[_Data]:
    """Shift the packets' times so that the frame after a leap follows the frame before it."""
    ahead: deque[_Data] = deque()
    shift = _Shift(0)
    latest: int | None = None  # the greatest presentation time so far, after shifting
    last_dts, end_of_last = None, None
    while (data := ahead.popleft() if ahead else next(packets, None)) is not None:
        if (time := _time_of(data)) is not None:
            if shift.border is not None and min(time, data.dts or time) >= shift.border:
                shift = _Shift(shift.offset)
            if latest is not None:
                back = -1 if data.dts is None or last_dts is None else last_dts - shift(data.dts)
                restarts = back > 0 and data.is_keyframe
                restarts |= is_broadcast and back >= (0 if data.is_keyframe else 2 * step)
                between = _bytes_since(end_of_last, data)
                leaps = is_broadcast and is_leap(shift(time) - latest, between, step, second)
                if restarts or leaps:
                    ahead.extend(islice(packets, max(0, _MIXED_PACKETS - len(ahead))))
                    following = [each for each in map(_time_of, ahead) if each is not None]
                    shift = _shift_after(time, following, latest, shift.offset, step)
            data.pts = None if data.pts is None else shift(data.pts)
            data.dts = last_dts = None if data.dts is None else shift(data.dts)
            latest = shift(time) if latest is None else max(latest, shift(time))
        end_of_last = _end_of(data)
        yield data


class _Shift(NamedTuple):
    offset: int
    border: int | None = None  # stated times below it are still from before a leap forward
    earlier_offset: int = 0

    def __call__(self, time: int) -> int:
        is_earlier = self.border is not None and time < self.border
        return time + (self.earlier_offset if is_earlier else self.offset)


def _shift_after(time: int, following: list[int], latest: int, offset: int, step: int) -> _Shift:
    """`time` is the first that the new clock states, and `following` are the next packets'."""
    reach, pause = _MIXED_PACKETS * step, time + offset - latest
    border = time - pause // 2 if pause > 0 else None
    first = time
    for each in following:
        if border is not None and each < border:
            latest = max(latest, each + offset) if each + offset <= latest + reach else latest
        elif time - reach <= each < first:
            first = each
    return _Shift(latest + step - first, border, offset)


def _time_of(data: _Data) -> int | None:
    return data.dts if data.pts is None else data.pts


def _end_of(data: _Data) -> int | None:
    """Return where the packet ends in the file at most, as its framing takes up to a tenth."""
    return None if data.pos is None else data.pos + data.size * 11 // 10


def _bytes_since(position: int | None, data: _Data) -> int:
    return 0 if position is None or data.pos is None else data.pos - position
