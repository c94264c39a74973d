"""Write pictures as an H.264 video that browsers play."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import av
from PIL import Image

if TYPE_CHECKING:
    from av.container import OutputContainer

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Adds a video stream to an open container. Every picture is scaled to `size`."""

    def __init__(self, container: OutputContainer, size: tuple[int, int], rate: float) -> None:
        self._container, self._last_stamp = container, -1
        usual = Fraction(min(max(rate, 1), 240)).limit_denominator(1001)
        self.step = float(1 / usual)  # the seconds for which the last picture stays
        # Without reordered frames, the container's length is right at any spacing of the frames.
        options = {"crf": "18", "preset": "veryfast", "bf": "0"}
        self._stream = stream = container.add_stream("libx264", usual, options)
        stream.width, stream.height = (max(2, side - side % 2) for side in size)  # as 4:2:0 needs
        stream.pix_fmt, stream.codec_context.time_base = "yuv420p", _TICK
        stream.codec_context.colorspace = 6  # BT.601, by which the pictures are converted

    def add(self, image: Image.Image, time: float) -> None:
        """A picture whose time is not after the one before it is left out."""
        if (stamp := round(time / _TICK)) > self._last_stamp:
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base, self._last_stamp = stamp, _TICK, stamp
            self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())
