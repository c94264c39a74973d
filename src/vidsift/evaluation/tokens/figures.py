"""From a backbone's outputs over a data set to accuracies and costs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.typing import NDArray

from vidsift.classification.adaptive import ConfidencePass
from vidsift.evaluation.tokens.runs import FULL, Cost, Outputs, Run
from vidsift.evaluation.tokens.targets import Targets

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
    def __init__(self, outputs: Sequence[Outputs], targets: Targets, reference: Run = FULL) -> None:
        self._outputs, self._targets, self._reference = outputs, targets, reference

    def grades(self, run: Run) -> Grades:
        ours, full, rounds = self._stacked(run), self._stacked(self._reference), []
        for number, head in enumerate(self._targets.heads):
            scores = head.probabilities(ours)
            rank = torch.full((len(scores),), torch.nan)
            if self._targets.truths:
                truth = [self._targets.truths[each.clip][number] for each in self._outputs]
                rank = (scores >= scores[range(len(truth)), truth][:, None]).sum(dim=1).float()
            logits = (head.logits(each).mean(dim=1) for each in (ours, full))
            mine, theirs = (each - each.mean(dim=1, keepdim=True) for each in logits)
            similarity = torch.cosine_similarity(mine, theirs)
            agrees = scores.argmax(dim=1) == head.probabilities(full).argmax(dim=1)
            top1, top5 = (torch.where(rank.isnan(), rank, rank <= k) for k in (1, 5))
            rounds.append(torch.stack([top1, top5, agrees.float(), similarity]))
        return Grades(*torch.stack(rounds, dim=1).double().numpy())

    def confidences(self, look: Run, confidence_pass: ConfidencePass) -> Figures:
        seen = self._stacked(look)
        return (
            torch.stack([confidence_pass.confidence(seen, h) for h in self._targets.heads])
            .double()
            .numpy()
        )

    def _stacked(self, run: Run) -> torch.Tensor:
        return torch.from_numpy(np.stack([each.by_run[run] for each in self._outputs]))


def adaptive_runs(base: Run, easy_shares: Sequence[float]) -> list[Run]:
    """Return the confidence_pass's look, then the easy clips' runs."""
    return [
        base._replace(is_confidence_pass=True),
        *(base._replace(keep=base.keep * s) for s in easy_shares),
    ]


def adaptive_cost(
    costs: dict[Run, Cost],
    base: Run,
    easy_share: float,
    easy_clips: float,
    confidence_pass: ConfidencePass,
) -> Cost:
    """Return the mean cost, where `easy_clips` is the share of the clips that are easy."""
    look, easy = adaptive_runs(base, [easy_share])
    mix = [
        (costs[look], 1.0),
        (costs[base], 1 - easy_clips),
        (costs[easy], 0 if confidence_pass.answers(easy_share) else easy_clips),
    ]
    gflops = {part: sum(c.gflops[part] * share for c, share in mix) for part in costs[base].gflops}
    return Cost(gflops, sum(cost.seconds * share for cost, share in mix))
