"""Notice that a frame is in a script which PP-OCR does not know, and find who can read it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from PIL import Image

from vidsift.words.printed import tesseract
from vidsift.words.printed.recognition import BULLET, Reading, Word

FOREIGN_SHARE = 0.3  # of a frame's print, or of its lines
FEWEST_FOREIGN_LINES = 4
# In line heights. Less may be a row of icons, and more is a sentence whatever else there is.
SHORTEST_FOREIGN, FOREIGN_SENTENCE = 3.0, 9.0
# Tesseract's confidences. In the right language it is mostly above 0.9, and in others below 0.6.
CERTAIN, LIKELY, USABLE = 0.9, 0.7, 0.6
MOSTLY_SURE = 0.8
BEYOND_DOUBT = 0.95  # PP-OCR's probability for each letter of a line
_SAMPLED_LINES = 3

_HAN = re.compile("[\u3040-\u9fff]")
_GREEK_WORD = re.compile("[\u0370-\u03ff]{3}")
# A Vietnamese word is one syllable, of whose vowels PP-OCR drops those with two accents or a dot.
_SYLLABLE = re.compile(
    r"(?:[bdđhlmrsvx]|[ckp]h?|g[hi]?|n(?:gh?|h)?|qu|t[hr]?)?[aeiouy]{0,3}(?:ch?|[mpt]|n[gh]?)?"
)
_VIETNAMESE_WORD = re.compile(r"\w*[đăơư]\w*|[^\Waeiouyà-ɏ\d_]{2,}")
_FIGURES = re.compile(r"[\d\W]{2,}")
_LIKE_CYRILLIC = re.compile(r"(?=.*[A-Za-z])[ABCEHKMOPTXYaceopxy\W\d]+")


def is_foreign(lines: Sequence[tuple[Reading, float]]) -> bool:
    """Judge a frame by its legible lines, each with its length."""
    lines = [each for each in lines if not _FIGURES.fullmatch(each[0].text)]
    garbled = [length for reading, length in lines if _is_unreadable(reading)]
    whole = sum(length for _, length in lines)
    return (
        sum(garbled) > max(SHORTEST_FOREIGN, FOREIGN_SHARE * whole)
        or len(garbled) > max(FEWEST_FOREIGN_LINES, FOREIGN_SHARE * len(lines))
        or _is_vietnamese([reading for reading, _ in lines])
    )


def is_foreign_line(reading: Reading, length: float) -> bool:
    """Tell whether a line is in another script, whatever stands around it."""
    is_unread = reading.unread > 0.7 and length > FOREIGN_SENTENCE
    is_vietnamese = len(reading.text.split()) > 2 and _is_vietnamese([reading], signs=2)
    return is_unread or is_vietnamese or bool(_GREEK_WORD.search(reading.text))


def is_garbled(reading: Reading) -> bool:
    return _is_unreadable(reading) or _is_vietnamese([reading], signs=0)


def _is_unreadable(reading: Reading) -> bool:
    """Korean comes out as doubtful Chinese, and other scripts lose some or all of their letters."""
    is_doubtful = reading.mean_probability < (0.8 if _HAN.search(reading.text) else 0.6)
    return is_doubtful or reading.unread > 0.4 or bool(_GREEK_WORD.search(reading.text))


def _is_vietnamese(readings: Sequence[Reading], signs: int = 1) -> bool:
    """Nearly all words must be syllables, and some must show a lost or a Vietnamese vowel."""
    words = [word for each in readings for word in re.findall(r"[^\W\d_]+", each.text)]
    syllables = [word for word in words if _SYLLABLE.fullmatch(_without_accents(word.lower()))]
    found = sum(each.skipped for each in readings) + sum(
        bool(_VIETNAMESE_WORD.fullmatch(word.lower())) for word in syllables if not word.isupper()
    )
    is_long = sum(len(word) > 1 for word in syllables) >= 2
    return is_long and len(syllables) > 0.7 * len(words) and found >= signs * (1 + len(words) // 12)


def _without_accents(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))


def is_trusted(reading: Reading) -> bool:
    """Tell whether a line of a foreign frame is beyond doubt, as a name or a number may be."""
    text = reading.text
    is_whole = reading.least_probability > BEYOND_DOUBT and reading.unread < 0.02
    is_latin = text.isascii() and not _LIKE_CYRILLIC.fullmatch(text)
    return is_whole and is_latin and not reading.skipped and not is_garbled(reading)


def reader_of(garbled: Sequence[Image.Image]) -> tesseract.Script | None:
    """Try each installed script on the longest lines."""
    sample = sorted(garbled, key=lambda line: -line.width)[:_SAMPLED_LINES]
    best, best_score = None, LIKELY
    for script in tesseract.installed_scripts():
        lines = tesseract.read(sample, script)
        scores = sorted(_confidence(words) * _is_in(script, words) for words in lines)[-2:]
        if (score := fmean(scores)) > best_score:
            best, best_score = script, score
        if best_score > CERTAIN:
            break
    return best


def better_of(first: Reading, words: list[Word], script: tesseract.Script) -> Reading:
    """Return Tesseract's reading if it is one in its script, and else PP-OCR's."""
    if script is not tesseract.VIETNAMESE:
        words = _with_latin_words(words, first)
    # An icon or a bullet before the line is read as a doubtful letter.
    while words and len(words[0].text.strip()) == 1 and words[0].confidence < USABLE:
        words = words[1:]
    text, confidence = " ".join("".join(word.text for word in words).split()), _confidence(words)
    needed = CERTAIN if is_trusted(first) else USABLE
    is_own = _is_in(script, words) or (script is tesseract.VIETNAMESE and not text.isascii())
    # One doubtful word is common in a line that is right, but a doubtful majority is not.
    is_sure = confidence >= needed and median(word.confidence for word in words) > MOSTLY_SURE
    if not (is_own and is_sure) or (is_trusted(first) and len(text) < 3):
        is_plain = first.text.isascii() and first.least_probability > LIKELY and first.unread < 0.05
        return first if is_plain and not is_garbled(first) else replace(first, mean_probability=0.0)
    start, end = first.room
    bullet = BULLET.match(text)
    return replace(
        first,
        text=text[bullet.end() if bullet else 0 :],
        left=start + (end - start) * words[0].left,
        right=start + (end - start) * words[-1].right,
        # On PP-OCR's scale, which is higher for text that is as right.
        mean_probability=1 - (1 - confidence) / 3,
        unread=0.0,
        skipped=0,
        bullet=bullet[0][0] if bullet else first.bullet,
        is_monospaced=None,
    )


def _with_latin_words(words: list[Word], first: Reading) -> list[Word]:
    """Put in the English words that PP-OCR is sure of, for what Tesseract made of them."""
    start, end = first.room
    for latin in first.latin_words:
        if latin.confidence < CERTAIN or _LIKE_CYRILLIC.fullmatch(latin.text):
            continue
        left, right = ((edge - start) / (end - start) for edge in (latin.left, latin.right))
        before = [word for word in words if word.left + word.right <= 2 * left]
        after = [word for word in words if word.left + word.right >= 2 * right]
        words = [*before, Word(f" {latin.text} ", latin.confidence, left, right), *after]
    return words


def _confidence(words: Sequence[Word]) -> float:
    lengths = [len(word.text.strip()) for word in words]
    return fmean([word.confidence for word in words], lengths) if words else 0.0


def _is_in(script: tesseract.Script, words: Sequence[Word]) -> bool:
    return any(re.search(f"[{script.letters}]", word.text) for word in words)
