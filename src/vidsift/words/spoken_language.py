"""Give each utterance a language, from a detector that often errs on a few seconds of speech."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

# In log-probability. On read sentences in 15 languages, 3 let the language flicker in 1% of the
# speech, and 8 missed half of the changes that lasted for two sentences.
_CHANGE_COST = 5.0
_LEAST_PROBABILITY = 0.002  # a detector that is surer than this can still be wrong
_FULL_WEIGHT_SECONDS, _MOST_WEIGHT = 3.0, 3.0
_TOO_SHORT_FOR_A_CHANGE = 4.5  # seconds, whose evidence cannot pay for a change and the way back
_SURE = 0.5
# A cough or a chord has any language. Parakeet writes nothing for it, and Whisper would.
_ENGLISH_LEAD = 1.0


class Evidence(NamedTuple):
    seconds: float
    probabilities: Mapping[str, float]


def gather_probabilities(
    lengths: Sequence[float], detect: Callable[[int], Mapping[str, float]]
) -> list[dict[str, float]]:
    """Ask the detector about each utterance, but for short ones between two of one language."""
    found: list[dict[str, float]] = [{} for _ in lengths]

    def sure_language(number: int) -> str | None:
        found[number] = {
            c: round(p, 4) for c, p in detect(number).items() if p >= _LEAST_PROBABILITY
        }
        return next((code for code, p in found[number].items() if p > _SURE), None)

    language, waiting = None, 0
    for number in range(len(lengths)):
        is_short = sum(lengths[waiting : number + 1]) < _TOO_SHORT_FOR_A_CHANGE
        if language and is_short and number + 1 < len(lengths):
            continue
        earlier, language = language, sure_language(number)
        if language != earlier:
            for skipped in range(waiting, number):
                sure_language(skipped)
        waiting = number + 1
    return found


def likeliest_languages(evidence: Sequence[Evidence]) -> list[str]:
    """Find the best sequence when each change of language has a cost, by Viterbi's method."""
    if not evidence:
        return []
    codes = sorted({"en"}.union(*(each.probabilities for each in evidence)))
    totals, sources = _ENGLISH_LEAD * (np.array(codes) == "en"), []
    for seconds, probabilities in evidence:
        after_a_change = totals.max() - _CHANGE_COST
        sources.append(np.where(totals >= after_a_change, np.arange(len(codes)), totals.argmax()))
        fits = np.log([probabilities.get(code, _LEAST_PROBABILITY) for code in codes])
        weight = min(seconds / _FULL_WEIGHT_SECONDS, _MOST_WEIGHT)
        totals = np.maximum(totals, after_a_change) + weight * fits
    path = [int(totals.argmax())]
    for source in reversed(sources[1:]):
        path.append(int(source[path[-1]]))
    return [codes[number] for number in reversed(path)]
