"""Text files as people save them."""

from __future__ import annotations

import io
import math
import re
from itertools import chain
from typing import Any

from vidsift.errors import DatasetError

_UNICODE = "utf_8", "utf_16", "utf_32"
_PROSE_ENCODINGS = (
    *("utf_16_le", "utf_16_be", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("cp932", "gb18030", "cp949", "cp950"),
)
# A list can be a few letters long, which is too little for statistics. With a sample of one
# letter, the first encoding that fits the whole file wins.
_LIST_SAMPLE: dict[str, Any] = {"steps": 1, "chunk_size": 1}
_MAX_CHAOS = 0.2  # the library's usual limit for how garbled prose may look


def decode_text(data: bytes, *, prose: bool = False, latin: str = "cp1252") -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and end every line with a line feed.

    `prose` is for sentences, such as subtitles, which also tell other scripts' code pages apart.
    `latin` replaces Windows-1252, since the Latin code pages cannot be told apart reliably.
    """
    from charset_normalizer import from_bytes

    encodings = [*_UNICODE, latin, *(_PROSE_ENCODINGS if prose else ())]
    sample = {} if prose else _LIST_SAMPLE
    matches = from_bytes(data, threshold=math.inf, cp_isolation=encodings, **sample)
    # Accented text is valid UTF-8 only by design, but the library ranks mixed scripts as garbled.
    utf8 = (m for m in matches if "utf_8" in m.could_be_from_charset and not data.isascii())
    plausible = (m for m in matches if m.bom or (m.chaos < _MAX_CHAOS if prose else _is_latin(m)))
    if (match := next(chain(utf8, plausible), None)) is None:
        raise DatasetError("its text is in an unknown encoding: save the file as UTF-8")
    return io.StringIO(str(match), newline=None).read()


def _is_latin(match: object) -> bool:
    """Another script's code page reads as runs of accented letters, which no Latin word has."""
    return not re.search("[\xa0-\xff]{4}", str(match))
