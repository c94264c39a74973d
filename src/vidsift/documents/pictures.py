"""A page's picture: where it is kept, where it changed, and what it adds to the text."""

from __future__ import annotations

import io
import tempfile
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.documents.page import Page, Region
from vidsift.errors import output_error
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.detection import components
from vidsift.words.printed.ticks import ticks
from vidsift.words.printed.views import NOTES_CONFIDENCE

_SPOOLED_IN_MEMORY = 32_000_000  # bytes

# Pictures are compared in grey, in a grid of cells.
_COLUMNS, _ROWS, _CELL_PIXELS = 64, 36, 8
_CONTRAST = 24  # grey levels, which is above the noise of compression
# A change is in one region if that holds most of it, is small, and leaves much else in place.
_MOST_OF_THE_CHANGE, _LARGEST_REGION, _DETAIL_IN_PLACE = 0.75, 0.5, 0.4
_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)

Cells = NDArray[np.bool_]


class Spool:
    """Keeps pictures in a temporary file once they are many, for as long as a page needs one."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> _Spooled:
        try:
            with self._lock:
                return _Spooled(self, self._file.seek(0, io.SEEK_END), self._file.write(data))
        except OSError as error:
            raise output_error("cannot keep the pictures in a temporary file", error) from None

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


@dataclass(frozen=True)
class _Spooled:
    spool: Spool
    start: int
    size: int

    def __bytes__(self) -> bytes:
        return self.spool.read(self.start, self.size)

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        return bytes, (bytes(self),)


def size_of(page: Page) -> tuple[int, int]:
    return Image.open(io.BytesIO(page.jpeg)).size


def region_name(region: Region) -> str:
    left, top, right, bottom = region
    return _PLACES[min(int((top + bottom) * 1.5), 2)][min(int((left + right) * 1.5), 2)]


def part_of(image: Image.Image, region: Region) -> Image.Image:
    left, top, right, bottom = (
        round(share * side) for share, side in zip(region, image.size * 2, strict=True)
    )
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def compared(pages: Sequence[Page], boxes: Sequence[Sequence[TextBox]]) -> list[Page]:
    """Return the pages with what each picture adds to its text, and to the page before."""
    found = list(pages)
    pictured = [number for number, page in enumerate(pages) if page.picture]
    # The first page is compared with the second, so that the deck's design is no news on it.
    before = _grey(pages[pictured[1]]) if len(pictured) > 1 else None
    for number in pictured:
        page, grey = pages[number], _grey(pages[number])
        detail = np.ptp(_in_cells(grey), axis=(1, 3)) > _CONTRAST
        differs = np.ones_like(detail)
        if before is not None:
            differs = (_in_cells(np.abs(grey - before)) > _CONTRAST).sum(axis=(1, 3)) > 1
        legible = [box for box in boxes[number] if box.confidence >= NOTES_CONFIDENCE]
        unread = detail & differs & ~_read_cells(page, legible)
        is_same_screen = (
            number > pictured[0]
            and page.text
            and (page.printed_title == pages[number - 1].printed_title)
        )
        changed = _one_region(differs, detail) if is_same_screen else None
        share, has_chart = round(float(unread.mean()), 4), bool(ticks(legible))
        found[number] = replace(page, changed=changed, unread=share, has_chart=has_chart)
        before = grey
    return found


def _grey(page: Page) -> NDArray[np.int16]:
    size = _COLUMNS * _CELL_PIXELS, _ROWS * _CELL_PIXELS
    image = Image.open(io.BytesIO(page.jpeg))
    image.draft("L", size)
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BOX), np.int16)


def _in_cells(pixels: NDArray[np.int16]) -> NDArray[np.int16]:
    return pixels.reshape(_ROWS, _CELL_PIXELS, _COLUMNS, _CELL_PIXELS)


def _read_cells(page: Page, boxes: Sequence[TextBox]) -> Cells:
    width, height = size_of(page)
    scale = np.array([_COLUMNS * height / width, _ROWS])
    cells = np.zeros((_ROWS, _COLUMNS), bool)
    for box in boxes:
        start = box.left - 1.5 * box.height * bool(box.bullet), box.top
        left, top = (scale * start).clip(min=0).astype(int)
        right, bottom = np.ceil(scale * (box.right, box.bottom)).astype(int)
        cells[top:bottom, left:right] = True
    return cells


def _one_region(differs: Cells, detail: Cells) -> Region | None:
    """A pointer or a clock may have changed elsewhere."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(differs, 1), (3, 3))
    patches = list(components(windows.sum(axis=(2, 3)) > 0))
    if not patches:
        return None
    largest = max(patches, key=len)
    (left, top), (right, bottom) = largest.min(axis=0), largest.max(axis=0) + 1
    inside = np.zeros_like(differs)
    inside[top:bottom, left:right] = True
    if (
        (differs & inside).sum() < _MOST_OF_THE_CHANGE * differs.sum()
        or inside.mean() > _LARGEST_REGION
        or (detail & ~differs).sum() < _DETAIL_IN_PLACE * detail.sum()
    ):
        return None
    shares = left / _COLUMNS, top / _ROWS, right / _COLUMNS, bottom / _ROWS
    left, top, right, bottom = (round(float(share), 3) for share in shares)
    return left, top, right, bottom
