"""How well the words of a piece of speech or printed text match a query's, in any script.

An index uses a phrase's terms to find candidates, and `Phrase.match` measures them. Without an
index `Phrase.match` sees every passage, so both give the same scores.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from vidsift.retrieval.terms import (
    Word,
    is_unspaced,
    quoted_terms,
    search_terms,
    stem,
    whole_words,
    words_in,
)

_QUOTED = re.compile(r'["“”„«»「」]([^"“”„«»「」]*\w[^"“”„«»「」]*)["“”„«»「」]')

_MOST_WORDS = 48  # of a query; later ones are ignored unless they are quoted
_ORDINARY_WEIGHT = 3.5  # of a word of five letters
_INFLECTED, _MISSPELT = 0.93, 0.9  # what such a word counts, at most, against the query's own
_LEAST_RATIO = 0.8  # of the letters that a misspelt word shares with the query's
_LEAST_FIT = 0.42  # Below it, words match by chance.
_MOST_PARTS = 4  # words of a text that may spell one of the query


class Match(NamedTuple):
    fit: float  # the weighted share of the query that is found; 1 for the exact phrase
    highlights: tuple[tuple[int, int], ...]  # the stretches of the text that matched, in order
    share_of_lines: float  # that they fill, which is high for a title and low for a mention


class _Occurrence(NamedTuple):
    position: int  # in words
    likeness: float
    start: int  # in characters
    end: int


class Phrase:
    """A query's words. What it has in quotation marks must occur exactly, in any letter case."""

    def __init__(self, query: str) -> None:
        self.text = query = unicodedata.normalize("NFC", query)
        quoted = _QUOTED.findall(query)
        self._quoted = [_exact_pattern(each) for each in quoted]
        self.has_quotes = bool(quoted)
        self.is_all_quoted = bool(quoted) and not words_in(_QUOTED.sub("", query))
        self.required_terms = [term for each in quoted for term in quoted_terms(each)]
        words = words_in(query)[:_MOST_WORDS]
        self.terms = list(dict.fromkeys(search_terms(query[: words[-1].end]))) if words else []
        self._words = [word.plain for word in words]
        self._weights = [_weight(word) for word in self._words]
        # In ordinary words. The more of them match, the less likely it is chance.
        self.length = sum(min(1.0, weight / _ORDINARY_WEIGHT) for weight in self._weights)
        self._beginnings = {word[:n] for word in self._words for n in range(1, len(word))}
        self._alike: dict[tuple[str, str], list[tuple[int, float]]] = {}

    def match(self, text: str, language: str = "") -> Match | None:
        quoted = [_quoted_in(text, pattern) for pattern in self._quoted]
        if not self._words or not all(quoted):
            return None
        exact = [span for span in quoted if span]
        fit, spans = 1.0, list[tuple[int, int]]()
        if not self.is_all_quoted:
            fit, spans = self._best_alignment(words_in(text), language)
        if fit < _LEAST_FIT and not exact:
            return None
        highlights = _joined([*exact, *spans], text)
        return Match(round(fit, 6), highlights, _share_of_lines(highlights, text))

    def _best_alignment(
        self, words: Sequence[Word], language: str
    ) -> tuple[float, list[tuple[int, int]]]:
        """Return the weighted share of the query that is found, and where.

        The query is laid over the text at each place where one of its words occurs. A word counts
        less the further it is from where the query has it.
        """
        found = self._occurrences(words, language)
        total = sum(self._weights)
        if sum(self._weights[number] for number in found) < _LEAST_FIT * total:
            return 0.0, []
        if spans := _spelt_out("".join(self._words), words):
            return 1.0, spans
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

    def _occurrences(self, words: Sequence[Word], language: str) -> dict[int, list[_Occurrence]]:
        """Recognisers and people also disagree on spaces, as in "file system" and "filesystem"."""
        found = defaultdict(list)
        for position, (plain, start, end) in enumerate(words):
            if (alike := self._alike.get((plain, language))) is None:
                alike = self._alike[plain, language] = list(self._resembling(plain, language))
            for number, likeness in alike:
                found[number].append(_Occurrence(position, likeness, start, end))
            for part in words[position + 1 : position + _MOST_PARTS]:
                if plain not in self._beginnings:
                    break
                if (plain := plain + part.plain) in self._words:
                    split = _Occurrence(position, _INFLECTED, start, part.end)
                    found[self._words.index(plain)].append(split)
        return found

    def _resembling(self, plain: str, language: str) -> Iterator[tuple[int, float]]:
        """Yield the number of each word of the query that a word of the text may stand for."""
        for number, word in enumerate(self._words):
            if word[0] != plain[0] and word[-1] != plain[-1]:
                continue  # A quick test: hardly any misspelling changes both ends.
            if likeness := _likeness(word, plain, language):
                yield number, likeness
            elif plain.startswith(word):
                for stop in range(number + 2, len(self._words) + 1):
                    if "".join(self._words[number:stop]) == plain:
                        yield from ((each, 1.0) for each in range(number, stop))


def _spelt_out(letters: str, words: Sequence[Word]) -> list[tuple[int, int]]:
    """Return the places of the first run of whole words that has just these letters."""
    for first in range(len(words)):
        stop, done = first, 0
        while stop < len(words) and letters.startswith(words[stop].plain, done):
            stop, done = stop + 1, done + len(words[stop].plain)
            if done == len(letters):
                return [(word.start, word.end) for word in words[first:stop]]
    return []


def _weight(word: str) -> float:
    """In every language the commonest words are the short ones, so length stands in for rarity."""
    if is_unspaced(word):
        return 2.0
    return min(6.0, max(0.5 if word.isalpha() else 2.0, len(word) - 1.5))


def _likeness(wanted: str, found: str, language: str) -> float:
    if wanted == found:
        return 1.0
    if wanted[0] == found[0] and stem(wanted, language) == stem(found, language):
        return _INFLECTED
    shorter, longer = sorted((len(wanted), len(found)))
    # One wrong letter in a short word makes another word, such as "house" from "horse".
    if longer < 6 or longer - shorter > 3 or wanted.isdigit() or len(set(wanted) ^ set(found)) > 4:
        return 0.0
    ratio = SequenceMatcher(None, wanted, found).ratio()
    return _MISSPELT * ratio if ratio >= _LEAST_RATIO else 0.0


def _nearness(words_away: int) -> float:
    distance = abs(words_away)
    return 1.0 if not distance else 0.88 if distance <= 2 else 0.7 if distance <= 10 else 0.45


def _exact_pattern(phrase: str) -> re.Pattern[str]:
    """A line break or a punctuation mark may come between two words."""
    parts, words = [], words_in(phrase)
    starts = {word.start for word in words[1:] if is_unspaced(word.plain)}
    for place, character in enumerate(phrase):
        if character.isspace():
            parts.append(" ")
        else:
            parts.append(r"\s*" * (place in starts and not phrase[place - 1].isspace()))
            parts.append("['\u2019]" if character in "'\u2019" else re.escape(character))
    return re.compile(r"[.,;:!?]*\s+".join("".join(parts).split()), re.IGNORECASE)


def _quoted_in(text: str, pattern: re.Pattern[str]) -> tuple[int, int] | None:
    """Return the first place of a quote that neither begins nor ends inside a word."""
    if found := pattern.search(text):
        inside = {n for _, (start, end) in whole_words(text) for n in range(start + 1, end)}
        while found and not inside.isdisjoint(found.span()):
            found = pattern.search(text, found.start() + 1)
    return found.span() if found else None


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
