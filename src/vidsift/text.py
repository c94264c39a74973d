"""Text files as people save them."""

from __future__ import annotations

import io
import math
from itertools import chain
from typing import Any

from vidsift.errors import DatasetError

_WESTERN = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Other Latin code pages are left out: they get mistaken for Windows-1252, and it for them.
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "cp950"]
# A list can be a few letters long, which is too little for statistics. With a sample of one
# letter, the first encoding that fits the whole file wins.
_LISTS: dict[str, Any] = {"cp_isolation": _WESTERN, "steps": 1, "chunk_size": 1}
_PROSE: dict[str, Any] = {"cp_isolation": [*_WESTERN, "utf_16_le", "utf_16_be", *_OTHER_SCRIPTS]}
_MAX_CHAOS = 0.2  # the library's usual limit for how garbled prose may look


def decode_text(data: bytes, *, prose: bool = False) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and end every line with a line feed.

    `prose` is for sentences, such as subtitles, which also tell other scripts' code pages apart.
    """
    from charset_normalizer import from_bytes

    matches = from_bytes(data, threshold=math.inf, **(_PROSE if prose else _LISTS))
    # Accented text is valid UTF-8 only by design, but the library ranks mixed scripts as garbled.
    utf8 = (m for m in matches if "utf_8" in m.could_be_from_charset and m.multi_byte_usage)
    plausible = (m for m in matches if not prose or m.bom or m.chaos < _MAX_CHAOS)
    if (match := next(chain(utf8, plausible), None)) is None:
        raise DatasetError("its text is in an unknown encoding: save the file as UTF-8")
    return io.StringIO(str(match), newline=None).read()
