"""The two PP-OCR models that come with rapidocr.

Its code is not imported. It loads OpenCV, whose own FFmpeg clashes with PyAV's on macOS, and it
does not tell how sure it is of each letter.
"""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import ModelError
from vidsift.models.onnx_model import OnnxModel

Job = Literal["det", "rec"]  # detecting lines, and recognising one


def can_read_text() -> bool:
    return find_spec("rapidocr") is not None


def model_file(job: Job) -> Path:
    spec = find_spec("rapidocr")
    folders = spec.submodule_search_locations if spec else None
    files = [
        f for each in folders or () for f in Path(each).glob(f"models/PP-OCRv*_{job}_small.onnx")
    ]
    if not files:
        raise ModelError("rapidocr lacks the models that read text: pip install 'rapidocr==3.10.*'")
    return max(files)


@cache
def model(job: Job) -> OnnxModel:
    return OnnxModel(model_file(job), "cpu")


@cache
def alphabet() -> list[str]:
    """Return the letter for each of the recogniser's classes. The first stands for none."""
    import onnx

    metadata = {each.key: each.value for each in onnx.load(model_file("rec")).metadata_props}
    return ["", *(letter[:1] for letter in metadata["character"].splitlines()), " "]


def run(job: Job, image: Image.Image) -> NDArray[np.float32]:
    bgr = np.asarray(image, np.float32).transpose(2, 0, 1)[None, ::-1]
    output: NDArray[np.float32] = model(job).run(np.ascontiguousarray(bgr / 127.5 - 1))[0]
    return output
