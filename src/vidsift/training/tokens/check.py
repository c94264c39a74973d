"""Measure an oracle or a trained scorer against random dropping, with half the tokens."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.evaluation.intervals import Bootstrap, Estimate
from vidsift.evaluation.passes import Report
from vidsift.tokens.aids import MEASURED_KEEP, Aids
from vidsift.tokens.arrays import Floats, Objective, as_numpy
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.scorers.random import Random
from vidsift.tokens.sequence import Tokens
from vidsift.training.tokens.examples import Source, TokenExample


class StoredOracle(TokenScorer):
    """An oracle whose map for the clip is at hand."""

    def __init__(self, oracle: str, example: TokenExample) -> None:
        self.identity, self._values = oracle, example.values(oracle)

    def score(self, tokens: Tokens, block: int, objective: Objective) -> Floats:
        return as_numpy(self._values).reshape(tokens.places.shape)


class RandomComparison:
    def __init__(
        self,
        source: Source,
        examples: Sequence[TokenExample],
        block: int,
        registers: Sequence[int],
        report: Report,
    ) -> None:
        self._aids = Aids(tuple(registers))
        self._source, self._examples, self._block, self._report = source, examples, block, report
        self._bootstrap = Bootstrap([example.video for example in examples], source.seed)
        self._random = self._grades(lambda _: Random(source.seed))

    def against_random(self, scorer_for: Callable[[TokenExample], TokenScorer]) -> dict[str, Any]:
        """`gain` is in the right answer's log-probability, which is steadier than top-1."""
        ours = self._grades(scorer_for)
        gain, top1 = (ours - self._random).T * [[1], [100]]
        figures = {"gain": gain, "top1_gain": top1, "top1": 100 * ours[:, 1]}
        estimates = {name: self._bootstrap.mean(values) for name, values in figures.items()}
        return {name: each and asdict(each) for name, each in estimates.items()}

    def _grades(self, scorer_for: Callable[[TokenExample], TokenScorer]) -> NDArray[np.float64]:
        grades = []
        for done, example in enumerate(self._examples, 1):
            pruner = Pruner(
                self._source.backbone, scorer_for(example), self._block, aids=self._aids
            )
            grades.append(self._source.mark(example, pruner, MEASURED_KEEP))
            self._report(done, len(self._examples), f"checking {pruner.identity}")
        return np.array(grades)


def verdict(name: str, figures: dict[str, Any]) -> str:
    gain = figures["gain"]
    if gain["value"] <= 0:
        outcome = "loses to random" if gain["value"] else "is no better than random"
    else:
        outcome = "beats random" if (gain["low"] or 0) > 0 else "is not clearly above random"
    return f"{name} {outcome} at half the tokens: log-probability {Estimate(**gain).text('+.2f')}"
