"""Decode a sound track into unbroken samples on the clock of the frames."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Literal, TypeAlias, cast

import av
import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.video.recording import Recording, Track

Samples: TypeAlias = NDArray[np.float32]
_Block: TypeAlias = tuple[float | None, Samples]

_JITTER = 0.06  # seconds by which a packet's time may be off before it counts as a gap
_LONGEST_TAIL = 600  # seconds; a gap that ends this long after the file is a broken time


def read_sound(
    recording: Recording,
    track: Track,
    start: float = 0.0,
    end: float | None = None,
    *,
    rate: int,
    layout: Literal["mono", "stereo"] = "mono",
) -> Iterator[Samples]:
    """Yield blocks of shape (channels, samples), in which sample n plays at `start + n / rate`.

    A late start and gaps are filled with silence. The blocks stop where the sound does.
    """
    wanted = math.inf if end is None else round((end - start) * rate)
    latest = max(recording.duration, recording.stated_duration) + _LONGEST_TAIL
    given = 0
    position: int | None = None  # where the next block belongs, unless its time says otherwise
    after_last: _Block = None, np.empty(0, np.float32)
    blocks = chain(_decoded(recording, track, start, end, rate, layout), [after_last])
    for (time, samples), (next_time, _) in pairwise(blocks):
        length = samples.shape[1]
        if position is None:
            position = round(((time or 0) - start) * rate)
        elif time is not None and time < latest:
            drift = time - start - position / rate
            # One wrong time amid right ones moves nothing. Without frames, time never goes back.
            is_confirmed = next_time is None or abs(next_time - time - length / rate) < _JITTER
            if is_confirmed and (drift > _JITTER or (drift < -_JITTER and recording.has_video)):
                position += round(drift * rate)
        while (missing := int(min(position - given, wanted - given, rate))) > 0:
            given += missing
            yield np.zeros((len(samples), missing), np.float32)
        if given >= wanted:
            return
        fresh = samples[:, given - position : int(min(length, wanted - position))]
        position += length
        if fresh.size:
            given += fresh.shape[1]
            yield fresh


def _decoded(
    recording: Recording, track: Track, start: float, end: float | None, rate: int, layout: str
) -> Iterator[_Block]:
    if not track.codec:
        raise VideoError("the sound's codec is not supported", "unsupported_codec")
    resampler, kind = None, None
    for time, packet in recording.packets(track, start, end):
        try:
            for frame in cast(list[av.AudioFrame], packet.decode()):
                # Joined recordings and broadcasts change their rate or channels midway.
                this_kind = frame.format.name, frame.layout.name, frame.sample_rate
                if resampler is None or this_kind != kind:
                    resampler, kind = av.AudioResampler("fltp", layout, rate), this_kind
                frame.pts = None
                for converted in resampler.resample(frame):
                    yield time, cast(Samples, converted.to_ndarray())
                    time = None
        except av.FFmpegError:
            continue  # a damaged packet leaves a gap
