"""Calibrate LITE++: the lowest threshold that loses no more than a stated accuracy."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from vidsift import __version__
from vidsift.classification.adaptive import EASY_SHARES, FORMAT
from vidsift.classification.budget import Budget
from vidsift.classification.model_settings import ModelSettings
from vidsift.datasets.records import Dataset, Problem
from vidsift.evaluation.intervals import Bootstrap
from vidsift.evaluation.passes import Passes
from vidsift.evaluation.tokens.evaluate import percent
from vidsift.evaluation.tokens.figures import (
    Figures,
    Grader,
    adaptive_cost,
    adaptive_runs,
    easy_run,
    first_run,
)
from vidsift.evaluation.tokens.runs import Run, TokenRuns
from vidsift.evaluation.tokens.targets import find_targets
from vidsift.tokens.manifest import FORMAT_VERSION, describe_backbone

NEVER = 2.0  # no probability reaches it
_NORMAL_95 = 1.96


def lowest_threshold(confidences: Figures, losses: Figures, max_loss: float) -> float:
    """Admit clips from the most confident down, while the loss's 95% bound stays within the limit.

    The mean alone would let a lucky sample admit every clip.
    """
    rounds, clips = losses.shape
    by_clip = np.zeros(clips)
    for level in np.unique(confidences[losses != 0])[::-1]:
        by_clip += (losses * (confidences == level)).sum(axis=0) / rounds
        if by_clip.mean() + _NORMAL_95 * by_clip.std() / clips**0.5 > max_loss:
            return float(confidences[confidences > level].min(initial=NEVER))
    return float(confidences.min())


def calibrate(
    dataset: Dataset,
    setup: ModelSettings,
    budget: Budget,
    max_loss: float,
    passes: Passes,
    max_captions: int | None,
) -> tuple[dict[str, Any], list[Problem]]:
    """`max_loss` is in points of top-1; without answers, of agreement with a fixed budget."""
    model = setup.load()
    targets, dataset = find_targets(dataset, setup, model, passes.cache, max_captions)
    base = Run(budget.scorer, budget.keep, budget.block)
    work = TokenRuns(
        setup, targets.first_round(), passes.cache, adaptive_runs(base), budget.confidence
    )
    confidence_pass = work.confidence_passes[first_run(base)]
    outputs, problems = passes.over(dataset, work, "classifying", needs=None)
    costs, grader = work.costs([outputs[0].clip]), Grader(outputs, targets, reference=base)
    confidences, bootstrap = (
        grader.confidences(first_run(base), confidence_pass),
        Bootstrap([o.origin for o in outputs], setup.seed),
    )

    def right(run: Run) -> Figures:
        return grader.grades(run).top1 if targets.truths else grader.grades(run).agreement

    choices = []
    for share in EASY_SHARES:
        losses = right(base) - right(easy_run(base, share, confidence_pass))
        threshold = lowest_threshold(confidences, losses, max_loss / 100)
        is_easy = confidences >= threshold
        cost = adaptive_cost(costs, base, share, float(is_easy.mean()), confidence_pass)
        loss = percent(losses * is_easy, bootstrap)
        saved = 1 - sum(cost.gflops.values()) / sum(costs[base].gflops.values())
        found = {
            "easy_clips": float(is_easy.mean()),
            "gflops_saved": saved,
            "loss": loss and asdict(loss),
        }
        choices.append((saved, threshold, share, found))
    _, threshold, share, found = max(choices, key=lambda choice: choice[0])
    data = {"vidsift": __version__, "dataset": Path(dataset.path).name, "task": targets.kind}
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "threshold": threshold,
        "easy_share": share,
        "conditions": confidence_pass.conditions(budget.keep),
        "calibration": data | {"clips": len(outputs), "max_loss": max_loss} | found,
        "backbone": describe_backbone(setup.model, model.backbone),
    }, problems
