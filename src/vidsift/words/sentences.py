"""Group timed words into cues, each a sentence where that is possible."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vidsift.words.cue import Cue, ends_sentence, one_line

_LONGEST_PAUSE = 2.0  # seconds inside a cue; after a longer one the rest would show too early
_LONGEST_CUE = 15.0
_SHORTEST_CUE = 0.2
_COMMA_AS_PAUSE = 0.5  # a long sentence is cut at a comma or at a pause, weighed by this
_MURMUR = re.compile(r"(?i)(?:\W|\b(?:[hm]*m|u+h+|[ao]+h|(?:ha)+)\b)*")


class Word(NamedTuple):
    start: float
    end: float
    text: str  # with its leading space, in the scripts that have spaces
    probability: float = 1.0

    def shifted(self, seconds: float) -> Word:
        return self._replace(start=round(self.start + seconds, 3), end=round(self.end + seconds, 3))


def sentence_cues(words: Iterable[Word], end: float = math.inf) -> Iterator[Cue]:
    """A very short cue is lengthened, but not past the next one or past `end`."""
    held: list[Word] = []
    for word in words:
        if held and (
            word.start - held[-1].end > _LONGEST_PAUSE or _is_between_sentences(held[-1], word)
        ):
            yield _cue(held, word.start)
            held = []
        held.append(word)
        while len(held) > 1 and word.end - held[0].start > _LONGEST_CUE:
            count = _best_cut(held)
            yield _cue(held[:count], held[count].start)
            del held[:count]
    if held:
        yield _cue(held, end)


def without_lone_murmurs(cues: Sequence[Cue]) -> Iterator[Cue]:
    """The voice detector also passes yawns and laughs. Beside speech, they may answer it."""
    speech = [cue for cue in cues if not _MURMUR.fullmatch(cue.text)]
    for cue in cues:
        nearby = cue.start - _LONGEST_PAUSE, cue.end + _LONGEST_PAUSE
        if cue.text and any(other.overlaps(*nearby) for other in speech):
            yield cue


def _is_between_sentences(word: Word, following: Word) -> bool:
    """Whisper splits `10.04` and `example.org` into words that begin without a space."""
    is_glued = word.text.endswith(".") and not following.text.startswith(" ")
    return ends_sentence(word.text) and not is_glued


def _best_cut(words: list[Word]) -> int:
    def strength(count: int) -> tuple[bool, float]:
        before, after = words[count - 1], words[count]
        has_comma = before.text.endswith((",", ";", ":", "\N{FULLWIDTH COMMA}", "、", "،"))
        return after.text.startswith(" "), after.start - before.end + _COMMA_AS_PAUSE * has_comma

    return max(range(max(1, len(words) // 3), len(words)), key=strength)


def _cue(words: list[Word], next_start: float) -> Cue:
    start = words[0].start
    end = max(words[-1].end, min(start + _SHORTEST_CUE, next_start))
    return Cue(round(start, 3), round(end, 3), one_line("".join(word.text for word in words)))
