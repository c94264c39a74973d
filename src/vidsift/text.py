"""Text files as people save them."""

from __future__ import annotations

import io
import math
from typing import Any

from vidsift.errors import DatasetError

_WESTERN = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Other Latin code pages are left out: they get mistaken for Windows-1252, and it for them.
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "cp950"]
# A list can be a few letters long, which is too little for statistics. With a sample of one
# letter and no threshold, the first encoding that fits the whole file wins.
_LISTS: dict[str, Any] = {
    "cp_isolation": _WESTERN,
    "steps": 1,
    "chunk_size": 1,
    "threshold": math.inf,
}
_PROSE: dict[str, Any] = {"cp_isolation": [*_WESTERN, "utf_16_le", "utf_16_be", *_OTHER_SCRIPTS]}


def decode_text(data: bytes, *, prose: bool = False) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, and end every line with a line feed.

    `prose` is for sentences, such as subtitles, which also tell other scripts' code pages apart.
    """
    from charset_normalizer import from_bytes

    match = from_bytes(data, **(_PROSE if prose else _LISTS)).best()
    if match is None:
        raise DatasetError("its text is in an unknown encoding: save the file as UTF-8")
    return io.StringIO(str(match), newline=None).read()
