"""Pictures as JPEG and PNG files."""

from __future__ import annotations

import io
import os
from contextlib import suppress
from typing import Any

from PIL import Image

_OPTIONS: dict[str, dict[str, Any]] = {"jpeg": {"quality": 92}, "png": {"compress_level": 1}}


def encode(image: Image.Image, image_format: str) -> bytes:
    """Return a `jpeg` or `png` file's bytes."""
    if hasattr(os, "memfd_create"):
        # Pillow lets other threads run only while it encodes to a file descriptor.
        with suppress(OSError), open(os.memfd_create("image"), "w+b", buffering=0) as file:
            return _saved(image, image_format, file)
    return _saved(image, image_format, io.BytesIO())


def _saved(image: Image.Image, image_format: str, file: Any) -> bytes:
    # Given a name in place of a format, Pillow imports only that format's plug-in.
    file.name = f"image.{image_format}"
    image.save(file, **_OPTIONS[image_format])
    file.seek(0)
    return bytes(file.read())
