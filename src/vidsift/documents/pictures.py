"""A page's picture: where it is kept, where it changed, and what it adds to the text."""

from __future__ import annotations

import io

from PIL import Image

from vidsift.documents.page import Page, Region

_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


def size_of(page: Page) -> tuple[int, int]:
    return Image.open(io.BytesIO(page.jpeg)).size


def region_name(region: Region) -> str:
    left, top, right, bottom = region
    return _PLACES[min(int((top + bottom) * 1.5), 2)][min(int((left + right) * 1.5), 2)]


def changed_part(page: Page) -> Image.Image | None:
    if not page.changed or not (image := page.image):
        return None
    left, top, right, bottom = (
        round(share * side) for share, side in zip(page.changed, image.size * 2, strict=True)
    )
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
