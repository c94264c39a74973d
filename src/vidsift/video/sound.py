"""Decode a sound track into unbroken samples on the clock of the frames."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias, cast

import av
import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.video.recording import Recording, TimedPacket, Track

Samples: TypeAlias = NDArray[np.float32]
_Block: TypeAlias = tuple[float | None, Samples]

_JITTER = 0.06  # seconds by which a packet's time may be off before it counts as a gap
_RUN_SECONDS = 1.0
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
    if not track.codec:
        raise VideoError("the sound's codec is not supported", "unsupported_codec")
    wanted = math.inf if end is None else round((end - start) * rate)
    latest = max(recording.duration, recording.stated_duration) + _LONGEST_TAIL
    given = 0
    position: int | None = None  # where the next block belongs, unless its time says otherwise
    for time, samples in _blocks(recording.packets(track, start, end), rate, layout):
        length = samples.shape[1]
        if position is None:
            position = round(((time or 0) - start) * rate)
        elif time is not None and time < latest:
            drift = time - start - position / rate
            # Without frames to keep up with, time never goes back, as in a chain of Ogg files.
            if drift > _JITTER or (drift < -_JITTER and recording.has_video):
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


def _blocks(packets: Iterable[TimedPacket], rate: int, layout: str) -> Iterator[_Block]:
    resampler, kind = None, None
    for number, (time, frames) in enumerate(_runs(packets)):
        if resampler is None or _kind_of(frames[0]) != kind:
            resampler, kind = av.AudioResampler("fltp", layout, rate), _kind_of(frames[0])
        if len(frames) == 1 and number > 0:  # a time that no neighbour agrees with is damage
            time = None
        joined = av.AudioFifo()
        for frame in frames:
            frame.pts = None
            joined.write(frame)
        for converted in resampler.resample(joined.read()):
            yield time, cast(Samples, converted.to_ndarray())
            time = None


def _runs(packets: Iterable[TimedPacket]) -> Iterator[tuple[float | None, list[av.AudioFrame]]]:
    """Gather frames that follow each other without a gap, as converting each alone is slow."""
    frames: list[av.AudioFrame] = []
    began, length, kind, has_failed = None, 0.0, None, False
    for time, packet in packets:
        try:
            decoded = cast(list[av.AudioFrame], packet.decode())
        except av.FFmpegError:
            has_failed = True
            continue  # a damaged packet leaves a gap
        for frame in decoded:
            has_leapt = (
                time is not None and began is not None and abs(time - began - length) > _JITTER
            )
            if frames and (has_leapt or length >= _RUN_SECONDS or _kind_of(frame) != kind):
                yield began, frames
                frames = []
            if not frames:
                began, length, kind = time, 0.0, _kind_of(frame)
            frames.append(frame)
            length += frame.samples / frame.sample_rate
            time = None
    if frames:
        yield began, frames
    elif has_failed:
        raise VideoError("the sound cannot be decoded", "damaged")


def _kind_of(frame: av.AudioFrame) -> tuple[str, str, int]:
    """Joined recordings and broadcasts change these midway."""
    return frame.format.name, frame.layout.name, frame.sample_rate
