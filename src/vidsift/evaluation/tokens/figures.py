"""From a backbone's outputs over a data set to accuracies and costs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from vidsift.classification.adaptive import EASY_SHARES, ConfidencePass
from vidsift.evaluation.tokens.runs import FULL, ClipOutputs, Cost, Run
from vidsift.evaluation.tokens.targets import Targets
from vidsift.tokens.arrays import Floats, cosine

Figures = NDArray[np.float64]  # (rounds, clips)


@dataclass(frozen=True)
class Grades:
    """How each clip fared in each round. Without right answers, the first two are NaN."""

    top1: Figures
    top5: Figures
    agreement: Figures  # its best label is the full model's
    similarity: Figures  # the correlation of its logits with the full model's

    def where(self, chosen: NDArray[np.bool_], others: Grades) -> Grades:
        names = (each.name for each in fields(self))
        return Grades(*(np.where(chosen, getattr(self, n), getattr(others, n)) for n in names))


class Grader:
    def __init__(
        self, outputs: Sequence[ClipOutputs], targets: Targets, reference: Run = FULL
    ) -> None:
        self._outputs, self._targets, self._reference = outputs, targets, reference

    def grades(self, run: Run) -> Grades:
        ours, full, rounds = self._stacked(run), self._stacked(self._reference), []
        for number, head in enumerate(self._targets.heads):
            scores = head.probabilities(ours)
            top1 = top5 = np.full(len(scores), np.nan)
            if self._targets.truths:
                truth = [self._targets.truths[each.clip][number] for each in self._outputs]
                rank = (scores >= scores[range(len(truth)), truth][:, None]).sum(axis=1)
                top1, top5 = rank <= 1, rank <= 5
            logits = (head.logits(each).mean(axis=1) for each in (ours, full))
            similarity = cosine(*(each - each.mean(axis=1, keepdims=True) for each in logits))
            agrees = scores.argmax(axis=1) == head.probabilities(full).argmax(axis=1)
            rounds.append([top1, top5, agrees, similarity])
        return Grades(*np.array(rounds, np.float64).swapaxes(0, 1))

    def confidences(self, run: Run, confidence_pass: ConfidencePass) -> Figures:
        outputs, heads = self._stacked(run), self._targets.heads
        return np.array([confidence_pass.confidence(outputs, head) for head in heads], np.float64)

    def _stacked(self, run: Run) -> Floats:
        return np.stack([each.by_run[run] for each in self._outputs])


def first_run(base: Run) -> Run:
    return base._replace(is_confidence_pass=True)


def run_after(base: Run, share: float) -> Run:
    """Return the pass that follows the confidence pass, on a share of the budget."""
    return base._replace(keep=base.keep * share)


def easy_run(base: Run, share: float, confidence_pass: ConfidencePass) -> Run:
    return (
        first_run(base) if confidence_pass.gives_the_answer_for(share) else run_after(base, share)
    )


def adaptive_runs(base: Run) -> list[Run]:
    """Return every pass that an adaptive budget may need."""
    return [base, first_run(base), *(run_after(base, share) for share in EASY_SHARES)]


def adaptive_cost(
    costs: dict[Run, Cost],
    base: Run,
    easy_share: float,
    easy_clips: float,
    confidence_pass: ConfidencePass,
) -> Cost:
    """Return the mean cost, where `easy_clips` is the share of the clips that are easy."""
    is_answered = confidence_pass.gives_the_answer_for(easy_share)
    mix = [
        (costs[first_run(base)], 1.0),
        (costs[base], 1 - easy_clips),
        (costs[run_after(base, easy_share)], 0 if is_answered else easy_clips),
    ]
    gflops = {part: sum(c.gflops[part] * share for c, share in mix) for part in costs[base].gflops}
    return Cost(gflops, sum(cost.seconds * share for cost, share in mix))
