"""Decode a sound track into unbroken samples on the clock of the frames."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Literal, TypeAlias, cast

import av
import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.video.filters import resampling
from vidsift.video.recording import Recording, TimedPacket, Track

Samples: TypeAlias = NDArray[np.float32]
_Block: TypeAlias = tuple[float | None, Samples]

_JITTER = 0.06  # seconds by which a packet's time may be off before it counts as a gap
_RUN_SECONDS = 1.0
_KEPT_SECONDS = 300  # of one pass, so that a reader may go back a little
_LONGEST_TAIL = 600  # seconds; a gap that ends this long after the file is a broken time


def read_sound(
    recording: Recording,
    track: Track,
    start: float = 0.0,
    end: float | None = None,
    *,
    rate: int,
    layout: Literal["mono", "stereo"] = "mono",
) -> Generator[Samples, None, None]:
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


class SoundReader:
    """Reads stretches in stereo. Each has the same samples, whatever was read before it.

    A decoder's output depends a little on where it began. So each stretch has a seek of its own,
    or, where seeking is not possible, all are cut from one pass that begins at the start.
    """

    def __init__(self, recording: Recording, track: Track, rate: int) -> None:
        self._recording, self._rate = recording, rate
        self._decode = partial(read_sound, recording, track, rate=rate, layout="stereo")
        # Seeks go to keyframes, of which there are none after the picture's end.
        tail = recording.duration - recording.video.duration if recording.video else math.inf
        self._seeks = recording.can_seek and tail < _KEPT_SECONDS
        self._pass = self._decode()
        self._kept: deque[tuple[int, Samples]] = deque()  # each block with its position
        self._position = 0

    def read(self, first: int, last: int) -> tuple[Samples, bool]:
        """Return the samples up to `last` or the sound's end, and whether no more follow."""
        blocks = self._after_a_seek(first, last) if self._seeks else self._from_pass(first, last)
        samples = np.concatenate([np.empty((2, 0), np.float32), *blocks], axis=1)
        may_resume = self._seeks and last < self._recording.duration * self._rate
        return samples, samples.shape[1] < last - first and not may_resume

    def close(self) -> None:
        self._pass.close()

    def _after_a_seek(self, first: int, last: int) -> Iterator[Samples]:
        try:
            yield from self._decode(first / self._rate, last / self._rate)
        except VideoError as error:
            if error.kind != "damaged" or not first:  # damage further on leaves a gap
                raise

    def _from_pass(self, first: int, last: int) -> Iterator[Samples]:
        if self._kept and first < self._kept[0][0]:
            self.close()
            self._pass, self._kept, self._position = self._decode(), deque(), 0
        oldest = min(first, last - _KEPT_SECONDS * self._rate)
        while self._position < last and (block := next(self._pass, None)) is not None:
            self._kept.append((self._position, block))
            self._position += block.shape[1]
            while len(self._kept) > 1 and self._kept[1][0] <= oldest:
                self._kept.popleft()
        for position, block in self._kept:
            yield block[:, max(0, first - position) : max(0, last - position)]


def _blocks(packets: Iterable[TimedPacket], rate: int, layout: str) -> Iterator[_Block]:
    resampler, kind, mix = None, None, None
    with ExitStack() as resamplers:
        for number, (time, frames) in enumerate(_runs(packets)):
            if resampler is None or _kind_of(frames[0]) != kind:
                resamplers.close()
                kind, mix = _kind_of(frames[0]), _own_mix(frames[0].layout, layout)
                target = ("fltp", layout) if mix is None else ("flt", frames[0].layout.name)
                resampler = resamplers.enter_context(resampling(*target, rate))
            if len(frames) == 1 and number > 0:  # a time that no neighbour agrees with is damage
                time = None
            joined = av.AudioFifo()
            for frame in frames:
                frame.pts = None
                joined.write(frame)
            for converted in resampler.resample(joined.read()):
                samples = cast(Samples, converted.to_ndarray())
                yield time, samples if mix is None else mix @ samples.reshape(-1, mix.shape[1]).T
                time = None


def _own_mix(source: av.AudioLayout, target: str) -> Samples | None:
    """Weigh channels that stand for no loudspeakers: FFmpeg refuses those, or drops some."""
    names = [channel.name for channel in source.channels]
    if "AMBI0" in names:  # it holds the sound from all sides, and the other AMBIs its direction
        weights = np.array([[name == "AMBI0" or not name.startswith("AMBI") for name in names]] * 2)
    elif len(names) > 2 and set(names) == {"NONE"}:
        weights = 1 - np.eye(2, len(names))[::-1]  # the first two stay left and right
    else:
        return None
    weights = weights.sum(0, keepdims=True) if target == "mono" else weights
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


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
