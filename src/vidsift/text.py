"""Text files as people save them."""

from __future__ import annotations

import io

# Unicode, and the code pages of Windows.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5hkscs"),
)


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """End every line with a line feed. Give `encoding` where the format prescribes one."""
    import chardet

    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
