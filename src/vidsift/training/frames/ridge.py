"""Fit the relative scorer in closed form, with its penalty chosen by cross-validation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from vidsift.evaluation.passes import Report
from vidsift.training.frames.examples import Example, mean_embedding, shuffled_videos
from vidsift.training.frames.relative_scorer import RelativeScorer
from vidsift.training.frames.validation import Fit, gains_over_middle, measure, on_all_frames

_FOLDS = 5
_PENALTIES = (1.0, 2.0, 5.0, 10.0, 20.0)
_SPREAD_FLOOR = 0.005  # in cosine; keeps a nearly motionless clip's noise from being blown up


def fit_ridge(examples: Sequence[Example], seed: int, report: Report) -> Fit:
    centre = mean_embedding(examples)
    scorer = RelativeScorer(len(centre))
    scorer.centre.copy_(torch.from_numpy(centre))
    videos = shuffled_videos(examples, seed)
    folds, size = min(_FOLDS, len(videos)), len(scorer.weight)
    fold_of = {video: number % folds for number, video in enumerate(videos)}

    def features(example: Example) -> NDArray[np.float32]:
        return scorer.features(torch.from_numpy(example.embeddings()[None, example.usable]))[
            0
        ].numpy()

    # The normal equations are summed clip by clip, so memory does not grow with the data.
    grams, moments = np.zeros((folds, size, size)), np.zeros((folds, size))
    for done, example in enumerate(examples, 1):
        inputs, teacher = features(example), example.teacher[example.usable]
        targets = (teacher - teacher.mean()) / (teacher.std() + _SPREAD_FLOOR)
        grams[fold_of[example.video]] += inputs.T @ inputs
        moments[fold_of[example.video]] += inputs.T @ targets
        report(done, len(examples), "fitting")

    def solve(penalty: float, without: int | None = None) -> NDArray[np.floating]:
        used = np.arange(folds) != without
        gram = grams[used].sum(axis=0) + penalty * np.eye(size)
        return np.linalg.solve(gram, moments[used].sum(axis=0))

    weights = [np.stack([solve(penalty, fold) for penalty in _PENALTIES]) for fold in range(folds)]
    by_clip = [
        [on_all_frames(e.usable, scores) for scores in weights[fold_of[e.video]] @ features(e).T]
        for e in examples
    ]
    by_penalty = list(zip(*by_clip, strict=True))
    gains = [float(gains_over_middle(examples, scores).mean()) for scores in by_penalty]
    best = int(np.argmax(gains))
    scorer.weight.data = torch.from_numpy(solve(_PENALTIES[best])).float()
    return Fit(
        scorer,
        f"{folds}-fold cross-validation by video on {len(examples)} clips, which also chose the "
        f"penalty ({_PENALTIES[best]:g}); the stored weights were then fitted on all of them",
        measure(examples, by_penalty[best], seed),
        [{"penalty": p, "gain": gain} for p, gain in zip(_PENALTIES, gains, strict=True)],
    )
