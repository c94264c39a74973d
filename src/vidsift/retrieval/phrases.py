"""How well a piece of speech or printed text matches a query, in any script.

An index uses `search_terms` to find candidates, and `Phrase.match` scores them. Without an index
`Phrase.match` sees every passage, so both give the same scores.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from vidsift.frames.query import WEAK

# Thai, Lao, Myanmar, Khmer, kana, Chinese and Hangul. Each of their characters counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003ffff"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
# Accents, and the optional vowels of Hebrew and Arabic. Other scripts' marks are part of a word.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_QUOTED = re.compile(r'["“”„«»「」]([^"“”„«»「」]*\w[^"“”„«»「」]*)["“”„«»「」]')

_MOST_WORDS = 48  # of a query; later ones are ignored unless they are quoted
_ORDINARY_WEIGHT = 3.5  # of a word of five letters
_INFLECTED, _MISSPELT = 0.93, 0.9  # what such a word counts, at most, against the query's own
_LEAST_RATIO = 0.8  # of the letters that a misspelt word shares with the query's
_LEAST_FIT, _GOOD_FIT = 0.42, 0.68  # below the first is no match, and below the second a weak one
_SHORT_QUERY_WORDS = 3
_LONG_WORD = 11  # letters
_ONE_WORD_SCORE = 0.56  # just above weak, so that a picture of the thing comes first


class Word(NamedTuple):
    plain: str  # without case and accents
    start: int  # where it stands in its text
    end: int


class Match(NamedTuple):
    score: float
    highlights: tuple[tuple[int, int], ...]  # the stretches of the text that matched, in order


class _Occurrence(NamedTuple):
    position: int  # in words
    likeness: float
    start: int  # in characters
    end: int


class Phrase:
    """A query's words. What it has in quotation marks must occur exactly."""

    def __init__(self, query: str, least_fit: float = _LEAST_FIT) -> None:
        self._least_fit = least_fit
        query = unicodedata.normalize("NFC", query)
        self._quoted = [_exact_pattern(each) for each in _QUOTED.findall(query)]
        self.is_all_quoted = bool(self._quoted) and not words_in(_QUOTED.sub("", query))
        self.required_terms = [
            term for each in _QUOTED.findall(query) for term in _words_and_pairs(_plain(each))
        ]
        self._words = _plain(query)[:_MOST_WORDS]
        self.terms = list(dict.fromkeys(_terms(self._words)))
        self._weights = [_weight(word) for word in self._words]
        self._alike: dict[str, list[tuple[int, float]]] = {}

    def match(self, text: str) -> Match | None:
        quoted = [pattern.search(text) for pattern in self._quoted]
        if not self._words or not all(quoted):
            return None
        exact = [found.span() for found in quoted if found]
        fit, spans = (1.0, []) if self.is_all_quoted else self._best_alignment(words_in(text))
        if exact:
            fit = max(fit, _GOOD_FIT)
        if fit < self._least_fit:
            return None
        highlights = _joined([*exact, *spans], text)
        return Match(round(self._score(fit, _share_of_lines(highlights, text)), 6), highlights)

    def _score(self, fit: float, share_of_lines: float) -> float:
        """The more words match, the less likely it is chance. A title beats a passing mention."""
        count = sum(min(1.0, weight / _ORDINARY_WEIGHT) for weight in self._weights)
        # A very long word, such as a name in code, is as rare as a phrase.
        count += sum(min(2.0, max(0, len(word) - _LONG_WORD) / 3) for word in self._words)
        # A long query is seldom repeated word for word, and most of it does not match by chance.
        fit = math.pow(fit, max(0.5, min(1.0, _SHORT_QUERY_WORDS / count)))
        if fit < _GOOD_FIT:
            return WEAK * fit / _GOOD_FIT
        ceiling = 1 - (1 - _ONE_WORD_SCORE) * math.exp(-1.1 * max(0.0, count - 1))
        above_weak = (fit - _GOOD_FIT) / (1 - _GOOD_FIT) * (0.95 + 0.05 * share_of_lines)
        return WEAK + (ceiling - WEAK) * above_weak

    def _best_alignment(self, words: Sequence[Word]) -> tuple[float, list[tuple[int, int]]]:
        """Return the weighted share of the query that is found, and where.

        The query is laid over the text at each place where one of its words occurs. A word counts
        less the further it is from where the query has it.
        """
        found = self._occurrences(words)
        total = sum(self._weights)
        if sum(self._weights[number] for number in found) < self._least_fit * total:
            return 0.0, []
        heaviest = sorted(found, key=lambda number: -self._weights[number])[:4]
        best: tuple[float, list[tuple[int, int]]] = 0.0, []
        for offset in sorted({each.position - n for n in heaviest for each in found[n]}):
            fit, spans = 0.0, []
            for number, own in found.items():
                value, chosen = max(
                    (each.likeness * _nearness(each.position - number - offset), each)
                    for each in own
                )
                weight = self._weights[number]
                # A short word such as "the" occurs somewhere in any text.
                if weight >= 2 or abs(chosen.position - number - offset) <= 2:
                    fit += value * weight / total
                    spans.append((chosen.start, chosen.end))
            if fit > best[0]:
                best = fit, spans
        return best

    def _occurrences(self, words: Sequence[Word]) -> dict[int, list[_Occurrence]]:
        """Recognisers and people also disagree on spaces, as in "file system" and "filesystem"."""
        found = defaultdict(list)
        for position, (plain, start, end) in enumerate(words):
            if (alike := self._alike.get(plain)) is None:
                alike = self._alike[plain] = list(self._resembling(plain))
            for number, likeness in alike:
                found[number].append(_Occurrence(position, likeness, start, end))
        own = set(self._words)
        for position, (first, second) in enumerate(pairwise(words)):
            if (both := first.plain + second.plain) in own:
                split = _Occurrence(position, _INFLECTED, first.start, second.end)
                found[self._words.index(both)].append(split)
        return found

    def _resembling(self, plain: str) -> Iterator[tuple[int, float]]:
        """Yield the number of each word of the query that a word of the text may stand for."""
        for number, word in enumerate(self._words):
            if likeness := _likeness(word, plain):
                yield number, likeness
            elif plain.startswith(word):
                for stop in range(number + 2, len(self._words) + 1):
                    if "".join(self._words[number:stop]) == plain:
                        yield from ((each, 1.0) for each in range(number, stop))


def words_in(text: str) -> list[Word]:
    return [Word(_folded(found[0]), *found.span()) for found in _word_pattern().finditer(text)]


def search_terms(text: str) -> str:
    """Return what the full-text index holds for a text, with spaces between the terms."""
    return " ".join(_terms(_plain(text)))


def _terms(words: list[str]) -> list[str]:
    """Pairs of words rank a phrase first, and runs of letters find a misspelt word."""
    letters = "".join(words)
    runs = [f"#{letters[n : n + 3]}" for n in range(len(letters) - 2)]
    return _words_and_pairs(words) + runs


def _words_and_pairs(words: list[str]) -> list[str]:
    return words + [f"{first}_{second}" for first, second in pairwise(words)]


def _plain(text: str) -> list[str]:
    return [word.plain for word in words_in(text)]


@cache
def _word_pattern() -> re.Pattern[str]:
    """Python's `\\w` leaves out combining marks, such as the vowels of Hindi."""
    basic = (
        each for each in map(chr, range(0x300, 0x3100)) if unicodedata.category(each)[0] == "M"
    )
    marks = "".join(basic) + "\uff9e\uff9f"
    spaced = rf"[^\W_{_UNSPACED}]+"
    return re.compile(rf"{spaced}(?:[{marks}]+(?:{spaced})?)*|[^\W_][{marks}]*")


@lru_cache(maxsize=1 << 16)
def _folded(word: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS).replace(" ", "") or word


def _weight(word: str) -> float:
    """In every language the commonest words are the short ones, so length stands in for rarity."""
    if _IS_UNSPACED.match(word):
        return 2.0
    return min(6.0, max(2.0 if word.isdigit() else 0.5, len(word) - 1.5))


def _likeness(wanted: str, found: str) -> float:
    if wanted == found:
        return 1.0
    shorter, longer = sorted((len(wanted), len(found)))
    if shorter < 3 or longer - shorter > 3 or wanted.isdigit():
        return 0.0
    if wanted[:3] == found[:3]:
        stem = next((n for n in range(shorter) if wanted[n] != found[n]), shorter)
        is_plural = found == f"{wanted}s" or wanted == f"{found}s"
        if is_plural or (stem >= 5 and longer - stem <= 3):
            return _INFLECTED
    # One wrong letter in a short word makes another word, such as "house" from "horse".
    if longer < 6 or len(set(wanted) ^ set(found)) > 4:
        return 0.0
    ratio = SequenceMatcher(None, wanted, found).ratio()
    return _MISSPELT * ratio if ratio >= _LEAST_RATIO else 0.0


def _nearness(words_away: int) -> float:
    distance = abs(words_away)
    return 1.0 if not distance else 0.88 if distance <= 2 else 0.7 if distance <= 10 else 0.45


def _exact_pattern(phrase: str) -> re.Pattern[str]:
    """Lower case matches capitals too, since nobody knows where a recogniser began a sentence.

    A line break or a punctuation mark may come between two words.
    """
    parts, words = [], words_in(phrase)
    starts = {word.start for word in words[1:] if _IS_UNSPACED.match(word.plain)}
    for place, character in enumerate(phrase):
        if character.isspace():
            parts.append(" ")
        else:
            parts.append(r"\s*" * (place in starts and not phrase[place - 1].isspace()))
            parts.append("['\u2019]" if character in "'\u2019" else re.escape(character))
    pattern = r"[.,;:!?]*\s+".join("".join(parts).split())
    letter = rf"[^\W_{_UNSPACED}]"
    before = f"(?<!{letter})" * bool(re.match(letter, phrase.lstrip()))
    after = f"(?!{letter})" * bool(re.match(letter, phrase.rstrip()[-1]))
    return re.compile(before + pattern + after, re.IGNORECASE if phrase.islower() else 0)


def _joined(spans: list[tuple[int, int]], text: str) -> tuple[tuple[int, int], ...]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip(" -'\u2019"):
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


def _share_of_lines(highlights: Sequence[tuple[int, int]], text: str) -> float:
    start = text.rfind("\n", 0, highlights[0][0]) + 1
    end = f"{text}\n".index("\n", highlights[-1][1])
    return sum(stop - first for first, stop in highlights) / (end - start)
