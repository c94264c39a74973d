"""Read all the text in a frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.errors import require_extra
from vidsift.words.printed import scripts, tesseract
from vidsift.words.printed.box import TextBox
from vidsift.words.printed.detection import find_lines, rows_across
from vidsift.words.printed.marks import has_bullet_before, rules_around
from vidsift.words.printed.models import can_read_text, model_file
from vidsift.words.printed.recognition import Reading, cut_out, recognise

__all__ = ["TextReader", "can_read_text"]

READER_VERSION = 7  # Raise it when a frame would be read differently, to pass over stored text.
LEGIBLE_PIXELS = 16  # A lower line may be misread in any script, so it tells nothing about that.
_MARGIN = 0.15  # line heights of blank that a box has beside its ink


@dataclass(frozen=True, eq=False)
class _Run:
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

    def is_in_bar(self, frame_height: int) -> bool:
        """The icons of a window's bars look like letters that could not be read."""
        place, height = self.line[:, 1].mean() / frame_height, self.height / frame_height
        return bool((place < 0.15 and height < 0.047) or (place > 0.92 and height < 0.06))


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
        runs = [run for line in find_lines(image) for run in _runs_in(image, line)]
        body = [run for run in runs if run.is_legible and not run.is_in_bar(image.height)]
        if scripts.is_foreign([(run.reading, run.length) for run in body]):
            foreign = runs
        else:
            foreign = [run for run in body if scripts.is_foreign_line(run.reading, run.length)]
        boxes = [_box(image, run) for run in runs if run.reading.text and run not in foreign]
        return boxes + _in_another_script(image, foreign)


def _runs_in(image: Image.Image, line: NDArray[np.float64]) -> list[_Run]:
    """An upright line is an axis's title, or else a column of figures that stand close."""
    runs = [_Run(line, reading) for reading in recognise(cut_out(image, line))]
    if abs(runs[0].angle) > 80 and _confidence(runs) < 0.9:
        rows = rows_across(image, line)
        level = [_Run(row, reading) for row in rows for reading in recognise(cut_out(image, row))]
        if len(rows) > 2 and _confidence(level) > 0.9:
            return level
    return runs


def _confidence(runs: list[_Run]) -> float:
    return fmean(run.reading.confidence for run in runs)


def _in_another_script(image: Image.Image, runs: list[_Run]) -> list[TextBox]:
    """Return the runs as Tesseract reads them if it knows their script, and else mark them."""
    pictures = [cut_out(image, run.corners(*run.reading.room)) for run in runs]
    garbled = [
        picture
        for picture, run in zip(pictures, runs, strict=True)
        if run.is_legible and scripts.is_garbled(run.reading)
    ]
    if garbled and (script := scripts.reader_of(garbled)):
        runs = [
            _Run(run.line, scripts.better_of(run.reading, words, script))
            for run, words in zip(runs, tesseract.read(pictures, script), strict=True)
        ]
        return [_box(image, run) for run in runs if run.reading.text]
    return [
        _box(image, run)
        if scripts.is_trusted(run.reading)
        else _box(image, run)._replace(confidence=0.0, is_foreign=True)
        for run in runs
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
    ceiling, floor = (y and round(y / image.height, 4) for y in rules_around(image, ink.tolist()))
    return TextBox(
        *(run.reading.text, left, top, right, bottom),
        confidence=round(run.reading.confidence, 3),
        angle=run.angle,
        bullet=run.reading.bullet or ("•" if has_bullet_before(image, ink.tolist()) else ""),
        ceiling=ceiling,
        floor=floor,
        is_monospaced=run.reading.is_monospaced,
    )
