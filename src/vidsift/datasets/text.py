"""Text files as people save them."""

from __future__ import annotations

import io
import json

from vidsift.errors import DatasetError


def decode_text(data: bytes) -> str:
    """Take UTF-8 or UTF-16, with or without a mark, and any line ends."""
    try:
        return io.StringIO(data.decode(json.detect_encoding(data)), newline=None).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DatasetError(f"line {line} is not UTF-8 text: save the file as UTF-8") from None
