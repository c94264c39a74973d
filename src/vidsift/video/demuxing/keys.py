"""Find the true keyframes of a file that flags every frame as one.

Such are an MP4 without its sync table, an AVI without its index, and copies made from them.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import Literal, TypeAlias

import av
from av.video.stream import VideoStream

from vidsift.video.demuxing.container import MAX_PIXELS, open_container
from vidsift.video.sources.source import Source

_Data: TypeAlias = "av.Packet[VideoStream]"

# Keyframes are those that the container flags, those that a decoder confirms, or only the first.
KeySource: TypeAlias = Literal["flags", "decoder", "first"]

# Their demuxers flag frames as keys that only patch the frame before.
_PATCHING_CODECS = {"gif", "apng"}
# FFmpeg takes their flags from the frames' own headers.
_UNINDEXED_FORMATS = {"mpegts", "mpeg"}


class KeyProbe:
    """A decoder of its own, on which packets are tried."""

    def __init__(self, source: Source) -> None:
        self._container, stream = open_container(source)
        self._codec = stream.codec_context
        self._codec.thread_count, self._codec.options = 1, {"max_pixels": str(MAX_PIXELS)}

    def is_key(self, data: _Data) -> bool:
        self._codec.skip_frame = "NONKEY"  # most decoders then read only another frame's header
        frame = self._last_frame([data])
        return frame is not None and bool(frame.key_frame)

    def picture_after(self, packets: Sequence[_Data]) -> bytes | None:
        self._codec.skip_frame = "DEFAULT"
        frame = self._last_frame(packets)
        return None if frame is None else frame.to_ndarray(format="rgb24").tobytes()

    def close(self) -> None:
        self._container.close()

    def _last_frame(self, packets: Sequence[_Data]) -> av.VideoFrame | None:
        try:
            frames = [frame for data in [*packets, None] for frame in self._codec.decode(data)]
        except av.FFmpegError:
            frames = []
        if self._codec.is_open:
            self._codec.flush_buffers()
        return frames[-1] if frames else None


def key_source(source: Source, container: str, head: Sequence[_Data]) -> KeySource:
    """Judge by the file's first packets. Most files need no decoding for that."""
    codec = head[0].stream.codec_context.codec
    if codec.name in _PATCHING_CODECS:
        return "first"
    if codec.intra_only or container in _UNINDEXED_FORMATS or len(head) == 1:
        return "flags"
    if not all(data.is_keyframe for data in head):
        return "flags"
    smallest = min(head[1:], key=lambda data: data.size)  # the least likely to be a whole picture
    with closing(KeyProbe(source)) as probe:
        if probe.is_key(head[0]):
            return "flags" if probe.is_key(smallest) else "decoder"
        if smallest.size * 4 < head[0].size:
            return "first"
        # This decoder names no keyframes. A whole picture looks the same whatever came before.
        after_first = probe.picture_after([head[0], smallest])
    with closing(KeyProbe(source)) as probe:
        return "flags" if probe.picture_after([smallest]) == after_first else "first"
