"""Recognise one line, and tell from its ink what the recogniser passed over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.words.printed import models
from vidsift.words.printed.marks import stretches

LINE_PIXELS = 48  # the height at which the recogniser takes a line
CELL_GAP = 0.85  # line heights; a wider blank separates a table's cells or a chart's ticks

_BODY = slice(8, 40)  # the rows that hold letters, without underlines and neighbouring lines
_SKIPPED_WIDTH = 0.65  # of an `n`; the recogniser places a letter to within about half of one
_LETTER_REACH = 26  # pixels from a letter's middle
BULLET = re.compile(r"[•·・▪■□●○◦。►▶➢➤✓✔√❖◆◇❑⚫]+ *|[-–] +(?=\D)|\. +(?=[A-Z])")  # noqa: RUF001
_LATIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9+#._-]*[A-Za-z0-9+#]")
# Many fonts draw `I` as they do `l`. Among capitals it is the first, unless it is chlorine.
_ACRONYM = re.compile(r"\b(?!\w*Cl)[A-Z]{2}[A-Zl]+\b")
_EAST_ASIAN_LETTER = re.compile(r"[\u3040-\ud7ff]")
_NARROW_FORMS = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_NARROW_LETTERS, _PLAIN_LETTERS = set("iljtfrI.,:;'()[]"), set("abcdeghknopqsuvxy_0123456789=")


class _Letter(NamedTuple):
    text: str
    place: float  # of its middle, in the line's pixels
    probability: float


class Word(NamedTuple):
    """Its text ends with a space if one follows. Its edges are shares of the line's width."""

    text: str
    confidence: float
    left: float
    right: float


@dataclass(frozen=True)
class Reading:
    """A run of words. Its edges are shares of the line's width."""

    text: str
    left: float  # without its bullet
    right: float
    room: tuple[float, float]  # with the bullet and the blank around it
    latin_words: tuple[Word, ...]
    mean_probability: float  # of its letters
    least_probability: float
    unread: float  # the share of its ink at which no letter was recognised
    skipped: int  # letters that are missing within Latin words
    bullet: str
    is_monospaced: bool | None

    @property
    def confidence(self) -> float:
        """An icon or a bullet in the line is no reason for doubt, but more unread ink is."""
        return self.mean_probability * min(1.0, 1.25 - self.unread)


def cut_out(image: Image.Image, corners: NDArray[np.float64]) -> Image.Image:
    size = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).round().clip(min=1)
    width, height = int(size[0]), int(size[1])
    quad = corners[[0, 3, 2, 1]].ravel().tolist()
    line = image.transform((width, height), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
    return line.resize((max(round(width * LINE_PIXELS / height), 16), LINE_PIXELS))


def recognise(line: Image.Image) -> list[Reading]:
    """Return the runs of words in a line from `cut_out`, from left to right."""
    padded = Image.new("RGB", (max(line.width, 64), LINE_PIXELS), (127, 127, 127))
    padded.paste(line)
    probabilities = models.run("rec", padded)
    best = probabilities.argmax(axis=1)
    steps = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
    letters = [
        _Letter(models.alphabet()[best[step]], place, float(probabilities[step, best[step]]))
        for step, place in zip(steps, (steps + 0.5) * padded.width / len(best), strict=True)
    ]
    glyphs = _glyphs(line)
    gaps = [(a[1], b[0]) for a, b in pairwise(glyphs) if b[0] - a[1] > CELL_GAP * LINE_PIXELS]
    return [
        _reading(
            [letter for letter in letters if left <= letter.place < right],
            glyphs[(left <= glyphs[:, 0]) & (glyphs[:, 0] < right)],
            (left / line.width, min(right / line.width, 1.0)),
            line.width,
        )
        for left, right in pairwise([0, *((a + b) / 2 for a, b in gaps), padded.width])
    ]


def _reading(
    letters: list[_Letter], glyphs: NDArray[np.intp], room: tuple[float, float], width: int
) -> Reading:
    letters = list(dropwhile(lambda letter: letter.text.isspace(), letters))
    if bullet := BULLET.match(_spelled(letters)):
        letters = letters[bullet.end() :]
    text = " ".join(_spelled(letters).split())
    if not text:
        return Reading("", *room, room, (), 0.0, 0.0, float(not bullet), 0, "", None)
    if not _EAST_ASIAN_LETTER.search(text):  # then a full-width comma is a misread plain one
        text = text.translate(_NARROW_FORMS)
    text = _ACRONYM.sub(lambda found: found[0].replace("l", "I"), text)
    printed = [letter for letter in letters if not letter.text.isspace()]
    before = glyphs[glyphs[:, 1] < printed[0].place - 8]
    # One small mark before the first letter may be a bullet, of which the recogniser names few.
    if bullet or (len(before) == 1 and np.ptp(before) < 0.6 * LINE_PIXELS):
        glyphs = glyphs[len(before) :]
    left, right = (glyphs[0, 0] / width, glyphs[-1, 1] / width) if len(glyphs) else room
    return Reading(
        text=text,
        left=left,
        right=right,
        room=room,
        latin_words=tuple(_latin_words(letters, width)),
        mean_probability=fmean(letter.probability for letter in printed),
        least_probability=min(letter.probability for letter in printed),
        unread=_unread(glyphs, printed),
        skipped=_skipped(glyphs, letters),
        bullet=bullet[0][0] if bullet else "",
        is_monospaced=_is_monospaced(letters),
    )


def _spelled(letters: list[_Letter]) -> str:
    return "".join(letter.text for letter in letters)


def _latin_words(letters: list[_Letter], width: int) -> Iterator[Word]:
    reach = LINE_PIXELS / 5  # from a letter's middle to its edge
    for found in _LATIN_WORD.finditer(_spelled(letters)):
        own = letters[found.start() : found.end()]
        left, right = own[0].place - reach, own[-1].place + reach
        yield Word(found[0], min(each.probability for each in own), left / width, right / width)


def _glyphs(line: Image.Image) -> NDArray[np.intp]:
    """Return the first and the last column of each stretch of ink."""
    grey = np.asarray(line.convert("L"), np.int16)[_BODY]
    contrast = np.ptp(grey, axis=0)
    return stretches(contrast > 0.4 * np.percentile(contrast, 95))


def _unread(glyphs: NDArray[np.intp], letters: list[_Letter]) -> float:
    """The recogniser skips a letter that it does not know, and is sure of the rest."""
    places = np.array([letter.place for letter in letters])
    columns = np.concatenate([[], *(np.arange(*glyph) for glyph in glyphs)])
    far = (np.abs(columns[:, None] - places).min(axis=1) > _LETTER_REACH).sum()
    return float(far / max(1, len(columns)))


def _skipped(glyphs: NDArray[np.intp], letters: list[_Letter]) -> int:
    """A vowel with two accents leaves its neighbours a letter apart, with ink between them."""
    pairs = [
        (a, b)
        for a, b in pairwise(letters)
        if all(each.text.isalpha() and each.text < "\u0250" for each in (a, b))
    ]
    if len(pairs) < 3:
        return 0
    steps = np.array([b.place - a.place for a, b in pairs])
    middles = np.array([(a.place + b.place) / 2 for a, b in pairs])[:, None]
    is_inked = ((glyphs[:, 0] < middles) & (middles < glyphs[:, 1])).any(axis=1)
    proportional = np.array([(_width(a.text) + _width(b.text)) / 2 for a, b in pairs])
    return min(
        int((is_inked & (steps / median(steps / widths) - widths > _SKIPPED_WIDTH)).sum())
        for widths in (proportional, np.ones(len(pairs)))
    )


def _width(letter: str) -> float:
    """In a proportional font, where that of an `n` is 1."""
    if letter in _NARROW_LETTERS:
        return 0.55
    return 1.55 if letter in "mwMW" else 1.25 if letter.isupper() else 1.0


def _is_monospaced(letters: list[_Letter]) -> bool | None:
    """In code, an `i` takes as much room as an `n`."""
    steps = [((a.text, b.text), b.place - a.place) for a, b in pairwise(letters)]
    plain = [step for pair, step in steps if set(pair) <= _PLAIN_LETTERS]
    narrow = [
        step
        for pair, step in steps
        if set(pair) & _NARROW_LETTERS and set(pair) <= _NARROW_LETTERS | _PLAIN_LETTERS
    ]
    if min(len(plain), len(narrow)) < 4:
        return None
    return bool(np.mean(narrow) > 0.89 * np.mean(plain))
