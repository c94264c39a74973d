"""What a look at a frame costs, in about milliseconds of one core.

The figures are fixed, not timed, so that every machine looks at the same frames.
"""

from __future__ import annotations

import numpy as np

from vidsift.video.reader import Video
from vidsift.video.sizes import PacketSizes

_EMBEDDING = 10.0
_SCALING, _DECODING = 2.5e-6, 0.7e-6  # a pixel
_BYTE = 8e-5
_USUAL_BYTES, _USUAL_KEY_BYTES = 0.015, 0.1  # a pixel, where the true sizes are not known
_JUST = 0.001  # seconds


class Effort:
    def __init__(self, video: Video, packets: PacketSizes | None) -> None:
        self._video, self._packets = video, packets
        self.of_examining = _EMBEDDING + _SCALING * video.pixels
        self._totals = None if packets is None else np.append(0, packets.sizes.cumsum())

    def of_decoding(self, key: float, time: float) -> float:
        """Every frame from the keyframe on must be decoded."""
        pixels = self._video.pixels
        packets = self._packets
        if packets is None or self._totals is None or not np.any(packets.times[:1] <= key + 1):
            frames = 1 + (time - key) * self._video.rate
            size = pixels * (_USUAL_KEY_BYTES + _USUAL_BYTES * (frames - 1))
        else:
            first, last = np.searchsorted(packets.times, [key - _JUST, time + _JUST])
            frames, size = last - first, self._totals[last] - self._totals[first]
        return float(_DECODING * pixels * frames + _BYTE * size)
