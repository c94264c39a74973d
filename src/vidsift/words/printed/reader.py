"""Read all the text in a frame."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import require_extra
from vidsift.words.printed import scripts, tesseract
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.detection import find_lines
from vidsift.words.printed.marks import has_bullet_before, has_rule_above
from vidsift.words.printed.models import can_read_text, model_file
from vidsift.words.printed.recognition import Reading, cut_out, recognise

__all__ = ["TextReader", "can_read_text"]

READER_VERSION = 3  # Raise it when a frame would be read differently, to pass over stored text.
LEGIBLE_PIXELS = 16  # A lower line may be misread in any script, so it tells nothing about that.
_MARGIN = 0.15  # line heights of blank that a box has beside its ink


class _Run(NamedTuple):
    """A run of words in a line, which is four corners."""

    line: NDArray[np.float64]
    reading: Reading

    def corners(self, start: float, end: float) -> NDArray[np.float64]:
        shares = np.clip([[start], [end], [end], [start]], 0, 1)
        return np.asarray(self.line[[0, 0, 3, 3]] + shares * (self.line[1] - self.line[0]))

    @property
    def angle(self) -> int:
        x, y = self.line[1] - self.line[0]
        return round(math.degrees(math.atan2(-y, x)))

    @property
    def height(self) -> float:
        return max(math.dist(self.line[0], self.line[3]), 1.0)

    @property
    def length(self) -> float:
        """In line heights."""
        return math.dist(*self.corners(self.reading.left, self.reading.right)[:2]) / self.height

    @property
    def is_legible(self) -> bool:
        return self.height >= LEGIBLE_PIXELS and self.length >= 1.5 and abs(self.angle) < 10


class TextReader:
    """Loads its models on first use. Threads may share it, and each call uses one core."""

    def __init__(self) -> None:
        require_extra("words", "reading printed text", "rapidocr")

    @property
    def method(self) -> list[Any]:
        """All that decides what is read, for the key of stored text. It loads no model."""
        return [READER_VERSION, model_file("rec").stem, *tesseract.installed_languages()]

    def read(self, image: Image.Image) -> list[TextBox]:
        """Return all the text that was found in a frame, however doubtful. Views hide some."""
        image = image.convert("RGB")
        lines = find_lines(image)
        runs = [
            _Run(line, reading) for line in lines for reading in recognise(cut_out(image, line))
        ]
        legible = [(run.reading, run.length) for run in runs if run.is_legible]
        is_foreign = scripts.is_foreign(legible)
        if is_foreign or scripts.has_foreign_sentence(legible):
            if reread := _in_another_script(image, runs):
                runs = reread
            elif is_foreign:
                return [
                    _box(image, run)
                    if scripts.is_trusted(run.reading)
                    else _box(image, run)._replace(confidence=0.0, is_foreign=True)
                    for run in runs
                ]
        return [_box(image, run) for run in runs if run.reading.text]


def _in_another_script(image: Image.Image, runs: list[_Run]) -> list[_Run] | None:
    """Return the runs as Tesseract reads them, if it knows their script."""
    pictures = [cut_out(image, run.corners(*run.reading.room)) for run in runs]
    garbled = [
        picture
        for picture, run in zip(pictures, runs, strict=True)
        if run.is_legible and scripts.is_garbled(run.reading)
    ]
    if not (script := scripts.reader_of(garbled)):
        return None
    return [
        _Run(run.line, scripts.better_of(run.reading, words, script))
        for run, words in zip(runs, tesseract.read(pictures, script), strict=True)
    ]


def _box(image: Image.Image, run: _Run) -> TextBox:
    corners = run.corners(run.reading.left, run.reading.right)
    if abs(run.angle) < 20:
        # Each edge is the mean of its corners, or a slanted line would overlap its neighbours.
        x, y = corners.T
        ink = np.array([x[0] + x[3], y[0] + y[1], x[1] + x[2], y[2] + y[3]]) / 2
    else:
        ink = np.r_[corners.min(axis=0), corners.max(axis=0)]
    edges = ink + _MARGIN * run.height * np.array([-1, 0, 1, 0])
    left, top, right, bottom = (round(float(edge) / image.height, 4) for edge in edges)
    return TextBox(
        *(run.reading.text, left, top, right, bottom),
        confidence=round(run.reading.confidence, 3),
        angle=run.angle,
        bullet=run.reading.bullet or ("•" if has_bullet_before(image, ink.tolist()) else ""),
        is_under_rule=has_rule_above(image, ink.tolist()),
        is_monospaced=run.reading.is_monospaced,
    )
