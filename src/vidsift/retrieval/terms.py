"""Cut a text of any script into words, and bring each into the form in which it is compared."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, cast

import Stemmer
from tokenizers import Regex
from tokenizers.pre_tokenizers import Split

# Each character of these scripts counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ]"
_LETTER = rf"[\p{{L}}\p{{N}}&&[^{_UNSPACED}]]"
_NAME_SUFFIX = r"(?<=\p{L})(?:\+\+|#)(?!\p{L})"  # as in C++ and C#
_WORD = rf"{_LETTER}[{_LETTER}\p{{M}}]*(?:{_NAME_SUFFIX})?|[\p{{L}}\p{{N}}][\p{{M}}ﾞﾟ]*"

_WORDS = Split(Regex(_WORD), "removed", invert=True)
_UNSPACED_ONLY = Split(Regex(_UNSPACED), "removed", invert=True)
# The last letter of each part of a name such as getHTTPRequest.
_HUMPS = Split(Regex(r"\p{Ll}(?=\p{Lu})|\p{Lu}(?=\p{Lu}\p{Ll}{2})"), "merged_with_previous")
# Accents, and the optional vowels of Hebrew and Arabic. Other scripts' marks are part of a word.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# The stemmer for a text that does not name its language.
_LANGUAGE_OF_SCRIPT = {"CYRILLIC": "ru", "GREEK": "el", "ARABIC": "ar", "DEVANAGARI": "hi"}


class Word(NamedTuple):
    plain: str  # without case and accents, and in simplified Chinese
    start: int  # where it stands in its text
    end: int


def words_in(text: str) -> list[Word]:
    """A name from code, such as `getUserName`, is several words."""
    words = []
    for word, (start, _) in whole_words(text):
        for length, plain in _parts(word):
            words.append(Word(plain, start, start := start + length))
    return words


def whole_words(text: str) -> list[tuple[str, tuple[int, int]]]:
    """Return them as they stand, each with its place. A file's name may not be valid Unicode."""
    return list(_WORDS.pre_tokenize_str(text.encode(errors="replace").decode()))


@lru_cache(maxsize=1 << 16)
def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_ONLY.pre_tokenize_str(word[0]))


def search_terms(text: str) -> list[str]:
    """Return what a full-text index holds for a text.

    Pairs of words rank a phrase first, and runs of letters find a misspelt word.
    """
    words = [word.plain for word in words_in(text)]
    letters, whole = "".join(words), quoted_terms(text)
    parts = {*_words_and_pairs(words), *map(stem, words)}.difference(whole)
    return [*whole, *sorted(parts), *(f"#{letters[n : n + 3]}" for n in range(len(letters) - 2))]


def quoted_terms(text: str) -> list[str]:
    """Return the terms of every text that holds this one, in whatever letter case."""
    return _words_and_pairs([_plain(word).rstrip("+#") for word, _ in whole_words(text)])


@lru_cache(maxsize=1 << 16)
def stem(plain: str, language: str = "") -> str:
    script = unicodedata.name(plain[0], "").partition(" ")[0]
    try:
        stemmer = Stemmer.Stemmer(language or _LANGUAGE_OF_SCRIPT.get(script, "en"))
    except KeyError:  # Snowball lacks the language.
        return stem(plain)
    return str(stemmer.stemWord(plain))


def _words_and_pairs(words: list[str]) -> list[str]:
    return words + [f"{first}_{second}" for first, second in pairwise(words)]


@lru_cache(maxsize=1 << 16)
def _parts(word: str) -> tuple[tuple[int, str], ...]:
    return tuple((len(part), _plain(part)) for part, _ in _HUMPS.pre_tokenize_str(word))


@lru_cache(maxsize=1 << 16)
def _plain(word: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold())
    plain = unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS).replace(" ", "") or word
    is_chinese = unicodedata.name(plain[0], "").startswith("CJK")
    return _to_simplified()(plain) if is_chinese else plain


@cache
def _to_simplified() -> Callable[[str], str]:
    try:
        import opencc
    except ImportError:  # It comes with the words extra.
        return str
    return cast("Callable[[str], str]", opencc.OpenCC("t2s").convert)
