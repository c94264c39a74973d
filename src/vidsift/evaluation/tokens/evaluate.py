"""LITE's experiment: accuracy against cost, beside a smaller picture and fewer frames."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidsift.classification.adaptive import load_calibration
from vidsift.classification.budget import Budget
from vidsift.classification.model_settings import ModelSettings
from vidsift.datasets.records import Dataset, Problem
from vidsift.evaluation.frames.ranking import spearman
from vidsift.evaluation.intervals import Bootstrap, Estimate
from vidsift.evaluation.passes import Passes
from vidsift.evaluation.tokens.figures import (
    Figures,
    Grader,
    Grades,
    adaptive_cost,
    adaptive_runs,
    easy_run,
    first_run,
)
from vidsift.evaluation.tokens.runs import FULL, ClipOutputs, Cost, Run, TokenRuns
from vidsift.evaluation.tokens.targets import Targets, find_targets
from vidsift.spacing import spread
from vidsift.tokens.names import FEWER_FRAMES, RESIZE

FORMAT, FORMAT_VERSION = "vidsift-token-evaluation", 1
ALL = "all"
_BASELINES = ("random", RESIZE, FEWER_FRAMES)


@dataclass(frozen=True)
class Row:
    scorer: str
    keep: float
    top1: Estimate | None  # all four in percent
    top5: Estimate | None
    agreement: Estimate | None
    similarity: Estimate | None
    top1_over: dict[str, Estimate | None]  # paired, over `all` and the baselines at this share
    gflops: dict[str, float]  # by part, and their `total`
    seconds: float


@dataclass(frozen=True)
class AdaptiveResult:
    scorer: str
    keep: float
    threshold: float
    easy_clips: float  # their share
    top1_change: Estimate | None  # from the fixed budget
    gflops_saved: float  # as a share of the fixed budget's
    class_spearman: float | None  # of the classes' mean confidence and the full model's top-1
    classes: list[tuple[str, float, float]]


@dataclass(frozen=True)
class TokenEvaluation:
    task: str  # what the right answers are: labels, captions, or none but the model's predictions
    clips: int
    videos: int
    rounds: int
    rows: list[Row]
    adaptive: list[AdaptiveResult]
    notes: list[str]
    problems: list[Problem]


def evaluate_tokens(
    dataset: Dataset,
    setup: ModelSettings,
    budgets: Sequence[Budget],
    passes: Passes,
    *,
    max_captions: int | None = None,
    timed: int = 3,
) -> TokenEvaluation:
    targets, dataset = find_targets(dataset, setup, setup.load(), passes.cache, max_captions)
    shown = {(ALL, 1.0): FULL}
    for keep in dict.fromkeys(budget.keep for budget in budgets if budget.keep < 1):
        asked = (Run(b.scorer, keep, b.block) for b in budgets if b.keep == keep)
        shown |= {(run.scorer, keep): run for run in asked}
        shown |= {(name, keep): Run(name, keep) for name in (RESIZE, FEWER_FRAMES)}
    adapting = {Run(b.scorer, b.keep, b.block): b for b in budgets if b.adaptive}
    runs = [*shown.values(), *(run for base in adapting for run in adaptive_runs(base))]
    confidence = next((budget.confidence for budget in adapting.values()), None)
    work = TokenRuns(
        setup, targets.first_round(), passes.cache, list(dict.fromkeys(runs)), confidence
    )
    _ = work.pruners  # a wrong scorer or calibration shows before the work
    confidence_passes = {base: work.confidence_passes[first_run(base)] for base in adapting}
    calibrations = {
        base: load_calibration(b.calibration, confidence_passes[base], b.keep)
        for base, b in adapting.items()
    }

    outputs, problems = passes.over(dataset, work, "classifying", needs=None)
    costs = work.costs([each.clip for each in spread(outputs, timed)])
    grader, origins = Grader(outputs, targets), [each.origin for each in outputs]
    bootstrap = Bootstrap(origins, setup.seed)
    grades = {row: grader.grades(run) for row, run in shown.items()}
    rows = [_row(*row, grades[row], costs[run], grades, bootstrap) for row, run in shown.items()]
    adaptive = []
    for base, calibration in calibrations.items():
        easy = easy_run(base, calibration.easy_share, confidence_passes[base])
        confidences = grader.confidences(first_run(base), confidence_passes[base])
        fixed, name = grader.grades(base), base.scorer
        is_easy = confidences >= calibration.threshold
        mixed = grader.grades(easy).where(is_easy, fixed)
        cost = adaptive_cost(
            costs, base, calibration.easy_share, float(is_easy.mean()), confidence_passes[base]
        )
        rows.append(_row(f"{name}, adaptive", base.keep, mixed, cost, grades, bootstrap))
        classes = _by_class(outputs, targets, confidences, grades[ALL, 1.0])
        agreement = spearman(*np.array([each[1:] for each in classes]).T) if classes else math.nan
        adaptive.append(
            AdaptiveResult(
                name,
                base.keep,
                calibration.threshold,
                float(is_easy.mean()),
                percent(mixed.top1 - fixed.top1, bootstrap),
                1 - sum(cost.gflops.values()) / sum(costs[base].gflops.values()),
                None if math.isnan(agreement) else agreement,
                classes,
            )
        )
    notes = list(
        dict.fromkeys(
            calibration.warning for calibration in calibrations.values() if calibration.warning
        )
    )
    rows.sort(key=lambda row: -row.keep)
    counts = len(outputs), len(set(origins)), len(targets.heads)
    return TokenEvaluation(targets.kind, *counts, rows, adaptive, notes, problems)


def percent(figures: Figures, bootstrap: Bootstrap) -> Estimate | None:
    return bootstrap.mean(100 * figures.mean(axis=0))


def _row(
    name: str,
    keep: float,
    ours: Grades,
    cost: Cost,
    grades: dict[tuple[str, float], Grades],
    bootstrap: Bootstrap,
) -> Row:
    peers = {ALL: grades[ALL, 1.0]} | {
        n: grades[n, keep] for n in _BASELINES if (n, keep) in grades
    }
    over = {n: percent(ours.top1 - peer.top1, bootstrap) for n, peer in peers.items() if n != name}
    top1, top5, agreement, similarity = (percent(each, bootstrap) for each in vars(ours).values())
    gflops = cost.gflops | {"total": sum(cost.gflops.values())}
    return Row(name, keep, top1, top5, agreement, similarity, over, gflops, cost.seconds)


def _by_class(
    outputs: Sequence[ClipOutputs], targets: Targets, confidences: Figures, full: Grades
) -> list[tuple[str, float, float]]:
    if targets.kind != "labels":
        return []
    truth = np.array([targets.truths[each.clip][0] for each in outputs])
    labels = targets.heads[0].labels
    return [
        (
            labels[c],
            float(confidences[0, truth == c].mean()),
            float(full.top1[0, truth == c].mean()),
        )
        for c in np.unique(truth)
    ]
