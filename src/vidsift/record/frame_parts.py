"""The parts of a record that are computed from single frames."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.cache import as_array
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import MODEL_SIDE
from vidsift.frames.selection import encode
from vidsift.system import core_count
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.reader import TextReader

T = TypeVar("T")

_THUMBNAIL_SIDE, _THUMBNAIL_QUALITY = 320, 60
_MOST_READERS = 4


@dataclass(frozen=True, eq=False)
class FramePart(Generic[T]):
    key: tuple[object, ...]  # its method and its settings
    side: int | None  # the most pixels a side at which it takes a frame
    compute: Callable[[Sequence[Image.Image]], Iterable[NDArray[Any]]]  # as it is stored
    unpack: Callable[[NDArray[Any]], T]


def embedding_part(embedder: Embedder) -> FramePart[NDArray[np.float16]]:
    """Half the bytes change no ranking, and hours of a video are held in memory."""
    return FramePart(
        ("embedding", embedder.key()),
        MODEL_SIDE,
        lambda images: embedder.images(images).astype(np.float16),
        lambda row: row,
    )


@cache
def picture_part(max_side: int | None) -> FramePart[bytes]:
    return FramePart(
        ("picture", max_side),
        max_side,
        lambda images: (as_array(encode(image, "jpeg")) for image in images),
        lambda stored: stored.tobytes(),
    )


def text_part() -> FramePart[list[TextBox]]:
    def read(image: Image.Image) -> NDArray[np.uint8]:
        return as_array(json.dumps(_reader().read(image)).encode())

    def read_all(images: Sequence[Image.Image]) -> list[NDArray[np.uint8]]:
        with ThreadPoolExecutor(min(core_count(), _MOST_READERS)) as readers:
            return list(readers.map(read, images))

    def boxes_in(stored: NDArray[np.uint8]) -> list[TextBox]:
        return [TextBox(*box) for box in json.loads(stored.tobytes())]

    return FramePart(("text", _reader().method), None, read_all, boxes_in)


@cache
def _reader() -> TextReader:
    return TextReader()


def _jpeg(image: Image.Image) -> NDArray[np.uint8]:
    image.save(file := io.BytesIO(), "JPEG", quality=_THUMBNAIL_QUALITY)
    return as_array(file.getvalue())


THUMBNAIL = FramePart(
    ("thumbnail", _THUMBNAIL_SIDE, _THUMBNAIL_QUALITY),
    _THUMBNAIL_SIDE,
    lambda images: map(_jpeg, images),
    lambda stored: stored.tobytes(),
)
