"""Give each utterance a language, from a detector that often errs on a few seconds of speech."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

# In log-probability. On read sentences in 15 languages, 3 let the language flicker in 1% of the
# speech, and 8 missed half of the changes that lasted for two sentences.
_CHANGE_COST = 5.0
_LEAST_PROBABILITY = 0.002  # a detector that is surer than this can still be wrong
_FULL_WEIGHT_SECONDS, _MOST_WEIGHT = 3.0, 3.0


class Evidence(NamedTuple):
    seconds: float
    probabilities: Mapping[str, float]


def worth_keeping(probabilities: Mapping[str, float]) -> dict[str, float]:
    return {code: round(p, 4) for code, p in probabilities.items() if p >= _LEAST_PROBABILITY}


def likeliest_languages(evidence: Sequence[Evidence]) -> list[str]:
    """Find the best sequence when each change of language has a cost, by Viterbi's method."""
    if not evidence:
        return []
    codes = sorted({code for each in evidence for code in each.probabilities})
    totals, sources = np.zeros(len(codes)), []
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
