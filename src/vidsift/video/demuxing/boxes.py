"""The outer boxes of an MP4 file, for what FFmpeg does not tell about them."""

from __future__ import annotations

from vidsift.video.sources.source import Source

_IMAGE_BRANDS = {b"mif1", b"mif2", b"avif", b"heic", b"heix"}
_FRAGMENT_PREFIXES = {b"styp", b"sidx", b"emsg", b"prft"}
_MAX_BOXES = 100_000


def is_image_file(source: Source) -> bool:
    """Tell AVIF and HEIF, which keep their pictures in the container of MP4."""
    head = source.read_at(0, 256)
    brands = head[8 : int.from_bytes(head[:4])] if head[4:8] == b"ftyp" else b""
    return any(brands[at : at + 4] in _IMAGE_BRANDS for at in range(0, len(brands), 4))


def end_of_whole_fragments(source: Source) -> int | None:
    """Return where the last fragment starts, if the file ends before that fragment's frames."""
    position, fragment, has_frames = 0, None, False
    for _ in range(_MAX_BOXES):
        header = source.read_at(position, 16)
        if len(header) < 8:
            cut_at = fragment or (position if header else None)
            return cut_at if has_frames else None
        size, kind = int.from_bytes(header[:4]), header[4:8]
        size = int.from_bytes(header[8:]) if size == 1 else size
        if kind == b"moof" or (kind in _FRAGMENT_PREFIXES and position + size > source.size):
            fragment = fragment or position
        elif kind == b"mdat":
            fragment, has_frames = None, True
        if size < 8:
            break
        position += size
    return None
