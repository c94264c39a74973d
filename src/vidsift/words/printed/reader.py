"""Find and recognise a frame's text with rapidocr."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import ModelError, first_line, require_extra
from vidsift.models.onnx_model import import_runtime
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.layout import lay_out
from vidsift.words.printed.lines import whole_lines
from vidsift.words.printed.recurring import without_recurring

READER_VERSION = 2  # Raise it when a frame would be read differently, to pass over cached text.

# Finding text costs by the pixel. A first look at two thirds of the frame's size, within these
# sides, finds a slide's text and clears a frame that has none. Small text gets a second look.
FIRST_LOOK_SIDES = 640, 960
LARGEST_LOOK_SIDE = 1280
SMALL_TEXT_PIXELS = 12  # below this height, the detector misses and joins lines
WANTED_TEXT_PIXELS = 17
# Clean print scores above 0.9. Below 0.85 are icons, blur and scripts that the model does not know.
MIN_CONFIDENCE = 0.85
_LINE_PIXELS = 48  # the height at which the recogniser takes a line
_EAST_ASIAN_LETTER = re.compile(r"[\u3040-\ud7ff]")
_NARROW_FORMS = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}


class TextReader:
    """Loads its models on first use. Threads may share it, and each call uses one core."""

    def __init__(self, min_confidence: float = 0.0) -> None:
        require_extra("words", "reading printed text", "rapidocr")
        self.min_confidence = min_confidence

    def __reduce__(self) -> tuple[type[TextReader], tuple[float]]:
        return TextReader, (self.min_confidence,)

    @property
    def method(self) -> list[Any]:
        """All that decides what is read, for the key of stored text. It loads no model."""
        return [READER_VERSION]

    def read(self, image: Image.Image) -> list[TextBox]:
        """Return all the text that was found in a frame, however doubtful. Views hide some."""
        image = image.convert("RGB")
        with _reporting():
            read = [(self._recognise(image, corners), corners) for corners in self._find(image)]
        return [
            TextBox(text, *_bounds(corners / image.height), confidence)
            for (text, confidence), corners in read
            if text
        ]

    def _find(self, image: Image.Image) -> NDArray[np.float64]:
        """Return each line's corners, clockwise from the top left, in the image's pixels."""
        side = float(np.clip(max(image.size) * 2 / 3, *FIRST_LOOK_SIDES))
        lines = self._find_at(image, side)
        if len(lines):
            heights = np.linalg.norm(lines[:, 3] - lines[:, 0], axis=1)
            seen_pixels = np.median(heights) * side / max(image.size)
            if seen_pixels < SMALL_TEXT_PIXELS:
                side = min(side * WANTED_TEXT_PIXELS / seen_pixels, LARGEST_LOOK_SIDE)
                lines = self._find_at(image, side)
        return whole_lines(lines, image)

    def _find_at(self, image: Image.Image, side: float) -> NDArray[np.float64]:
        width, height = (
            max(round(each * side / max(image.size) / 32), 1) * 32 for each in image.size
        )
        found = self._detector(_bgr(image.resize((width, height)))).boxes
        lines = np.asarray([] if found is None else found, np.float64).reshape(-1, 4, 2)
        return lines * (image.width / width, image.height / height)

    def _recognise(self, image: Image.Image, corners: NDArray[np.float64]) -> tuple[str, float]:
        size = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).round().clip(min=1)
        width, height = int(size[0]), int(size[1])
        quad = corners[[0, 3, 2, 1]].ravel().tolist()
        line = image.transform(
            (width, height), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC
        )
        line = line.resize((max(round(width * _LINE_PIXELS / height), 1), _LINE_PIXELS))
        result = self._recogniser(_bgr(line))
        # Only some of a slide's bullets are read, and a list looks wrong with half of them.
        text = " ".join(result.txts[0].lstrip("•·").split()) if result.txts else ""
        if not _EAST_ASIAN_LETTER.search(text):  # then a full-width comma is a misread plain one
            text = text.translate(_NARROW_FORMS)
        return text, round(float(result.scores[0]), 3) if text else 0.0

    @cached_property
    def _detector(self) -> Any:
        limits = {"Det.limit_type": "max", "Det.limit_side_len": 2 * LARGEST_LOOK_SIDE}
        return _engine({"Global.use_rec": False} | limits)

    @cached_property
    def _recogniser(self) -> Any:
        # By default a short word is padded to 320 pixels, which takes several times as long.
        return _engine({"Global.use_det": False, "Rec.rec_img_shape": [3, _LINE_PIXELS, 64]})


def page_texts(pages: Sequence[Sequence[TextBox]]) -> list[str]:
    """Return each frame's text in reading order, without the logos and menus that they share."""
    sure = [[box for box in page if box.confidence >= MIN_CONFIDENCE] for page in pages]
    return [lay_out(boxes) for boxes in without_recurring(sure)]


def can_read_text() -> bool:
    return find_spec("rapidocr") is not None


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rapidocr's errors share no base class
        raise ModelError(f"cannot read printed text: {first_line(error)}") from None


def _engine(settings: dict[str, Any]) -> Any:
    import_runtime()
    from rapidocr import RapidOCR

    shared = {
        "Global.log_level": "critical",
        "Global.use_cls": False,  # nobody shows a slide upside down
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    }
    return RapidOCR(params=shared | settings)


def _bgr(image: Image.Image) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])


def _bounds(corners: NDArray[np.float64]) -> list[float]:
    """Average each edge's two corners, or a slanted line would overlap its neighbours."""
    x, y = corners.T
    edges = x[0] + x[3], y[0] + y[1], x[1] + x[2], y[2] + y[3]
    return [round(float(edge) / 2, 4) for edge in edges]
