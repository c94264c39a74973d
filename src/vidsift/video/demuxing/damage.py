"""Signs of damage that show without decoding."""

from __future__ import annotations

from collections.abc import Callable

from vidsift.video.demuxing.packets import Packet, PacketReader

# Each of their frames begins with a header or a start code, never with a run of zeros.
_HEADED_CODECS = {
    *("h264", "hevc", "vp8", "vp9", "av1"),
    *("mpeg1video", "mpeg2video", "mpeg4", "mjpeg", "prores"),
}
_ZEROS = bytes(16)


def packet_check(reader: PacketReader) -> Callable[[Packet], bool]:
    """Return a test that is true of a packet that cannot be whole."""
    codec = reader.stream.codec_context
    name = codec.codec.canonical_name
    length_bytes = _nal_length_bytes(name, codec.extradata or b"")
    # After lost chunks AVI's demuxer counts on as if none were missing; its index knows better.
    index = reader.stream.index_entries if reader.format == "avi" else None

    def is_broken(packet: Packet) -> bool:
        data = memoryview(packet.data)
        if packet.data.is_corrupt or (name in _HEADED_CODECS and bytes(data[:16]) == _ZEROS):
            return True
        if index is not None and (at := index.search_timestamp(packet.stamp, any_frame=True)) >= 0:
            entry = index[at]
            if entry.timestamp == packet.stamp and entry.size != len(data):
                return True
        return bool(length_bytes) and not _units_fill(data, length_bytes)

    return is_broken


def _nal_length_bytes(codec: str, extradata: bytes) -> int:
    """Return the size of the length before each NAL unit, or 0 where units have start codes."""
    offset = {"h264": 4, "hevc": 21}.get(codec)
    if offset is None or len(extradata) <= offset or extradata[0] != 1:
        return 0
    return (extradata[offset] & 3) + 1


def _units_fill(data: memoryview, length_bytes: int) -> bool:
    if bytes(data[:4]) == b"\0\0\0\1":  # start codes after all, which the decoder tolerates
        return True
    position = 0
    while position + length_bytes < len(data):
        length = int.from_bytes(data[position : position + length_bytes])
        if length == 0:
            return position > 0  # padding
        position += length_bytes + length
    return position <= len(data)
