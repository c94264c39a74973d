"""A tool's reply, and how it is made to fit what clients accept.

Its first part is its status: what is missing, and how to go on. A client may cut off the end.
"""

from __future__ import annotations

import io
import json
import math
from collections.abc import Sequence
from typing import TypeAlias

from PIL import Image

from vidsift.frames.frame import Frame
from vidsift.frames.grid import GRID_SIDE, draw_grid
from vidsift.times import format_time

Reply: TypeAlias = list[str | Image.Image]
Encoded: TypeAlias = list[str | bytes]  # with each picture as a JPEG file

# Claude Desktop refuses a result of over 1 MB, and Claude Code one of over 25,000 tokens.
MAX_BYTES = 950_000
MAX_FRAMES = 32
MAX_PIXELS = 9_000_000  # about 12,000 tokens for most models
# Codex is said to cut a tool's text at 10 kB. Tools that have more to say tell how to get the rest.
TEXT_BYTES = 9_000
MOST_TEXT_BYTES = 30_000  # about 8,000 tokens, for an agent that names a budget

_LONGEST_TEXT = 40_000  # letters, of which JSON may spend 12 bytes on each
_BYTES_A_PART = 100  # of JSON around it
_QUALITIES = 85, 65


def shown(frames: Sequence[Frame], details: Sequence[str], *, grid: bool) -> Reply:
    """Put each frame after its time and its details, or list them all before one grid."""
    labels = [label_of(frame.time) + detail for frame, detail in zip(frames, details, strict=True)]
    if grid:
        return ["\n".join(labels), draw_grid(frames, GRID_SIDE)]
    return [part for n, label in enumerate(labels) for part in (label, frames[n].image)]


def label_of(time: float, noun: str = "Frame") -> str:
    return f"{noun} at {time:.3f} s ({format_time(time)})"


def about(duration: float, warnings: Sequence[str]) -> str:
    return "\n".join([f"The video lasts {format_time(duration)}.", *as_notes(warnings)])


def as_notes(warnings: Sequence[str], most: int = 10) -> list[str]:
    distinct = list(dict.fromkeys(warnings))
    more = [f"{len(distinct) - most} more notes are left out"] * (len(distinct) > most)
    return [f"Note: {warning}" for warning in distinct[:most] + more]


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def fitted(reply: Reply) -> Encoded:
    """Encode the pictures so that the reply fits: first less exactly, then smaller."""
    parts = _with_limited_text(reply)
    pictures = [part for part in parts if not isinstance(part, str)]
    texts = (len(json.dumps(part)) for part in parts if isinstance(part, str))
    room = (MAX_BYTES - sum(texts) - _BYTES_A_PART * len(parts)) * 3 / 4  # They travel in base64.
    pixels = sum(picture.width * picture.height for picture in pictures)
    scale = min(1.0, math.sqrt(MAX_PIXELS / max(1, pixels)))
    qualities = iter(_QUALITIES)
    quality = next(qualities)
    while True:
        files = [_jpeg(picture, scale, quality) for picture in pictures]
        if (size := sum(map(len, files))) <= room:
            break
        if lower := next(qualities, None):
            quality = lower
        else:
            scale *= 0.95 * math.sqrt(room / size)
    coming = iter(files)
    encoded: Encoded = [part if isinstance(part, str) else next(coming) for part in parts]
    if scale < 1:
        advice = "ask for fewer at a time to see more detail"
        note = f"Note: to fit in a reply, the pictures are shrunk to {scale:.0%}; {advice}."
        encoded.insert(1, note)
    return encoded


def _with_limited_text(reply: Reply) -> Reply:
    """Tools keep within `MOST_TEXT_BYTES`, but one name or one cue may have any length."""
    longest = _LONGEST_TEXT
    while sum(min(len(part), longest) for part in reply if isinstance(part, str)) > _LONGEST_TEXT:
        longest = longest * 9 // 10

    def limited(text: str) -> str:
        valid = text.encode(errors="replace").decode()  # A file's name may be any bytes.
        return valid if len(valid) <= longest else f"{valid[:longest]} [cut]"

    return [limited(part) if isinstance(part, str) else part for part in reply]


def _jpeg(picture: Image.Image, scale: float, quality: int) -> bytes:
    if scale < 1:
        width, height = (max(1, int(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.LANCZOS)
    picture.save(file := io.BytesIO(), "JPEG", quality=quality, optimize=True)
    return file.getvalue()
