"""Write pictures as H.264 and sound as AAC, which browsers play."""

from __future__ import annotations

import threading
from collections.abc import Generator
from fractions import Fraction
from typing import TYPE_CHECKING

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from vidsift.video.filters import free_resampler
from vidsift.video.pictures.picture import Picture

if TYPE_CHECKING:
    from av.container import OutputContainer

SAMPLE_RATE, PACKET_SAMPLES = 48_000, 1024
# An AAC packet overlaps its neighbours, so the encoder hears this many seconds beyond each end.
SOUND_MARGIN = 2 * PACKET_SAMPLES / SAMPLE_RATE

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Adds a video stream to an open container. Every picture is scaled to `size`."""

    def __init__(
        self,
        container: OutputContainer,
        size: tuple[int, int],
        rate: float,
        *,
        is_preview: bool = False,
    ) -> None:
        self._container, self._last_stamp = container, -1
        self._held: av.Packet[av.VideoStream] | None = None  # until its duration is known
        usual = Fraction(min(max(rate, 1), 240)).limit_denominator(1001)
        self._step, self._scalers = round(1 / usual / _TICK), threading.local()
        quality, preset = ("22", "ultrafast") if is_preview else ("18", "veryfast")
        # Without reordered frames, each packet lasts until the next, however they are spaced.
        options = {"crf": quality, "preset": preset, "bf": "0"}
        self._stream = container.add_stream("libx264", usual, options)
        self._size = [max(2, side - side % 2) for side in size]  # as 4:2:0 needs
        codec = self._stream.codec_context
        codec.width, codec.height = self._size
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        codec.colorspace = Colorspace.ITU709  # by which the pictures are converted

    def prepare(self, picture: Picture) -> av.VideoFrame:
        """Do the converting that `add` would. Several threads may call this at once."""
        if picture.only_needs_scaling and picture.frame.colorspace == Colorspace.ITU709:
            return self._scaled(picture.frame)  # Going by way of RGB costs eight times as much.
        return self._scaled(picture.image(max(self._size)))

    def add(self, image: Image.Image | av.VideoFrame, time: float) -> None:
        """A picture whose time is not after the one before it is left out."""
        if (stamp := round(time / _TICK)) > self._last_stamp:
            frame = self._scaled(image) if isinstance(image, Image.Image) else image
            frame.pict_type = PictureType.NONE  # or the source's keyframes would be forced on us
            frame.pts, frame.time_base, self._last_stamp = stamp, _TICK, stamp
            self._write(self._stream.encode(frame))

    def finish(self, end: float | None = None) -> None:
        """The last picture stays on show until `end`, or else for the usual time."""
        self._write(self._stream.encode())
        self._release(self._last_stamp + self._step if end is None else round(end / _TICK))

    def _scaled(self, image: Image.Image | av.VideoFrame) -> av.VideoFrame:
        if isinstance(image, Image.Image):
            image = av.VideoFrame.from_numpy_buffer(np.asarray(image), "rgb24")
        scaler: VideoReformatter = vars(self._scalers).setdefault("own", VideoReformatter())
        return scaler.reformat(
            image,
            self._size[0],
            self._size[1],
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation="BICUBIC",
            threads=1,
        )

    def _write(self, packets: list[av.Packet[av.VideoStream]]) -> None:
        for packet in packets:
            self._release(packet.pts or 0)
            self._held = packet

    def _release(self, end: int) -> None:
        if self._held is not None:
            self._held.duration = max(1, end - (self._held.pts or 0))
            self._container.mux(self._held)


class SoundWriter:
    """Adds a stereo stream that lasts exactly `length` seconds, silent where `blocks` have ended.

    The blocks begin `SOUND_MARGIN` early. No packet from before 0 is written, since players differ
    on whether they hide those or delay everything by them.
    """

    def __init__(
        self,
        container: OutputContainer,
        blocks: Generator[NDArray[np.float32], None, None],
        length: float,
    ) -> None:
        self._container, self._blocks, self._length = container, blocks, length
        self._position = -round(SOUND_MARGIN * SAMPLE_RATE)
        options = {"b": "192k", "aac_coder": "fast"}
        self._stream = container.add_stream("aac", SAMPLE_RATE, options, layout="stereo")

    def write_until(self, time: float) -> None:
        while self._position < time * SAMPLE_RATE:
            block = next(self._blocks, np.zeros((2, PACKET_SAMPLES), np.float32))
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", "stereo")
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts = self._position
            self._position += frame.samples
            self._write(self._stream.encode(frame))

    def finish(self) -> None:
        self.write_until(self._length + SOUND_MARGIN)
        self._write(self._stream.encode(None))

    def close(self) -> None:
        self._blocks.close()
        free_resampler(self._stream.codec_context)

    def _write(self, packets: list[av.Packet[av.AudioStream]]) -> None:
        end = round(self._length * SAMPLE_RATE)
        for packet in packets:
            if packet.pts is not None and 0 <= packet.pts < end:
                packet.duration = min(PACKET_SAMPLES, end - packet.pts)
                self._container.mux(packet)
