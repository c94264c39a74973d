"""How much of a video a classifier is shown. It imports little, since the help needs it."""

from __future__ import annotations

import re
from typing import NamedTuple

from vidsift.errors import UsageError

MAX_FRAMES, MAX_VIEWS = 256, 64


class Views(NamedTuple):
    stretches: int = 1  # in time
    crops: int = 1  # along the picture's longer side

    def __str__(self) -> str:
        return f"{self.stretches}x{self.crops}"


def parse_views(text: str) -> Views:
    found = re.fullmatch(r"(\d{1,3})(?:[xX\N{MULTIPLICATION SIGN}](\d{1,3}))?", str(text).strip())
    views = Views(int(found[1]), int(found[2] or 1)) if found else Views(0)
    if not 1 <= views.stretches * views.crops <= MAX_VIEWS:
        raise UsageError(
            f"views are stretches x crops, such as 2x3, up to {MAX_VIEWS} in all: not {text!r}"
        )
    return views
