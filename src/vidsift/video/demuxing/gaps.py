"""Notice when Matroska's or FLV's demuxer steps over ruined bytes, which it does without a word."""

from __future__ import annotations

from typing import Any

import av

FORMATS = {"matroska", "flv"}
_MAX_FRAMING_BYTES = 96  # what they put between two packets
_MAX_LEAD = 17  # frames by which a packet can be shown after all those before it


class GapWatch:
    """Takes every stream's packets in file order.

    Bytes alone prove nothing, as indexes and tags lie between packets too; nor does time alone,
    as the rate may vary. A gap is both at once.
    """

    def __init__(self, video_index: int, *, has_decode_times: bool) -> None:
        self._video_index, self._has_decode_times = video_index, has_decode_times
        self._position: int | None = None
        self._latest: int | None = None
        self._skipped = False

    def gap_before(self, data: av.Packet[Any], step: int) -> int | None:
        """Return the video's last time before a gap that ends at this packet."""
        time = data.dts if self._has_decode_times else data.pts
        if (position := data.pos) is None or time is None:
            return None
        if self._position is not None and position - self._position > _MAX_FRAMING_BYTES:
            self._skipped = True
        self._position = max(self._position or 0, position) + data.size
        for attached in data.iter_sidedata():  # such as alpha
            self._position += attached.data_size
        if data.stream_index != self._video_index:
            return None
        latest, skipped = self._latest, self._skipped
        self._latest, self._skipped = time if latest is None else max(time, latest), False
        lead = 1 if self._has_decode_times or data.is_keyframe else _MAX_LEAD
        return (
            latest
            if skipped and latest is not None and time - latest > (lead + 0.5) * step
            else None
        )
