"""Text files as people save them."""

from __future__ import annotations

import io

_UNICODE = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"
_CODE_PAGES = *(f"cp{n}" for n in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5hkscs"


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """End every line with a line feed. Give `encoding` where the format prescribes one."""
    import chardet

    if encoding is None:
        # One accented letter cannot tell Windows' code pages apart, so it gets the commonest.
        pages = _CODE_PAGES if len(data.translate(None, bytes(range(128)))) > 1 else ("cp1252",)
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_UNICODE + pages)
        encoding = found["encoding"] or "utf-8"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
