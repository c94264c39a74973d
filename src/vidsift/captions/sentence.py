"""Cut a small model's answer to one sentence that does not repeat itself."""

from __future__ import annotations

import re

# A full stop after a title or an initial, or inside a number, ends nothing.
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[DJMS][rst])(?<!\bMrs)(?<!\bvs)[.!?]["')]?(?=\s+[^a-z\s])"""
)
# These words join others, so they neither make a repeat nor end a sentence.
_JOINING = (
    "a|an|the|and|or|with|of|in|on|at|to|for|from|by|as|while|that|which|is|are|has|its|another"
    "|next|says|reads|showing|displaying|titled"
)
_PHRASE_WORDS = 3


def first_sentence(text: str) -> tuple[str, bool]:
    """Return it, and whether it is known to be complete. It ends where it begins to repeat."""
    end = _SENTENCE_END.search(text)
    sentence = text[: end.end()] if end else text
    if (repeat := _start_of_repeat(sentence)) and (before := closed(sentence[:repeat])):
        return before, True
    return sentence, bool(end)


def closed(fragment: str) -> str:
    """End a sentence that was broken off, without an open quotation or a dangling word."""
    if fragment.count('"') % 2:
        fragment = fragment.rpartition('"')[0]
    words = fragment.split()
    while words and re.fullmatch(rf"(?:{_JOINING})?\W*", words[-1], re.IGNORECASE):
        words.pop()
    return " ".join(words).rstrip(",;:.-") + "." if words else ""


def _start_of_repeat(text: str) -> int | None:
    """Find the first phrase that has come before. `a man in` is too common to count as one."""
    words, seen = list(re.finditer(r"\w+", text)), set()
    for first in range(len(words) - _PHRASE_WORDS + 1):
        phrase = tuple(word[0].casefold() for word in words[first : first + _PHRASE_WORDS])
        if phrase in seen and sum(not re.fullmatch(_JOINING, word) for word in phrase) > 1:
            return words[first].start()
        seen.add(phrase)
    return None
