"""A keyframe's number in its video, from a container's index that lists every frame."""

from __future__ import annotations

from itertools import islice
from operator import attrgetter

from vidsift.video.demuxing.packets import MAX_REORDER, PacketReader

_MOST_OPENING_FRAMES = 2048  # that a plain cut hides: those since the keyframe before it


def frames_before_key(reader: PacketReader, key: int) -> int | None:
    """Count the frames that are shown before a keyframe, or return None if the index cannot."""
    if not reader.move_to(key):
        return None
    entries, (first, *following) = reader.stream.index_entries, reader.peek(MAX_REORDER + 1)
    if first.data.dts is None or (place := _place_of(reader, first.data.dts)) is None:
        return None
    if entries[place].pos not in range((first.data.pos or 0) - 8, (first.data.pos or 0) + 1):
        return None  # AVI's index points at the 8 bytes before a frame
    # An edit list hides frames. It hides some at the start, or the index grows by what it repeats.
    is_plain = len(entries) == reader.stream.frames
    if is_plain and not any(entry.is_discard for entry in islice(entries, MAX_REORDER + 1)):
        hidden = 0
    else:
        looked_at = islice(entries, min(place, _MOST_OPENING_FRAMES) if is_plain else place)
        hidden = sum(map(attrgetter("is_discard"), looked_at))
    # In an open group, some frames are stored after the keyframe and shown before it.
    leading = sum(each.stamp < key and not each.data.is_discard for each in following)
    return int(place - hidden + leading)


def _place_of(reader: PacketReader, decoded_at: int) -> int | None:
    place = reader.stream.index_entries.search_timestamp(decoded_at, any_frame=True)
    return place if place >= 0 else None
