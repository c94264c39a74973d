"""The paper's training loop. One epoch depends only on its number and the weights before it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from vidsift.cache import key_of
from vidsift.evaluation.frames.ranking import min_max
from vidsift.evaluation.passes import Report
from vidsift.frames.scorers.trained import score_in_batches
from vidsift.models.peek_transformer import PeekTransformer
from vidsift.models.torch_runtime import numpy_call, torch_device
from vidsift.training.epochs import CHECKPOINT_VERSION, Epochs
from vidsift.training.frames import losses
from vidsift.training.frames.augment import augment
from vidsift.training.frames.examples import Example, mean_embedding, split_by_video
from vidsift.training.frames.recipe import Recipe
from vidsift.training.frames.relative_scorer import RelativeScorer
from vidsift.training.frames.validation import Fit, mean_spearman, measure, on_all_frames


def rate_share(step: int, steps_an_epoch: int, recipe: Recipe) -> float:
    """Rise in a line through the warm-up, then fall on a cosine to the final share."""
    warmup = recipe.warmup_epochs * steps_an_epoch
    if step < warmup:
        return (step + 1) / warmup
    passed = (step - warmup) / max(1, recipe.epochs * steps_an_epoch - warmup)
    floor = recipe.final_rate_share
    return floor + (1 - floor) * (1 + math.cos(math.pi * passed)) / 2


def fit_by_descent(
    examples: Sequence[Example], recipe: Recipe, checkpoint: Path, device: str, report: Report
) -> Fit:
    training, validation = split_by_video(examples, recipe.validation, recipe.seed)
    torch.manual_seed(recipe.seed)
    scorer = _new_scorer(recipe, training).to(torch_device(device))
    optimiser = torch.optim.AdamW(scorer.parameters(), weight_decay=recipe.weight_decay)
    run = key_of(
        CHECKPOINT_VERSION, asdict(recipe), [(e.key, e.teacher.tolist()) for e in examples]
    )
    history = Epochs(scorer, optimiser, checkpoint, run).run(
        recipe.epochs,
        lambda epoch: _train_epoch(scorer, optimiser, training, recipe, epoch),
        lambda: mean_spearman(validation, _predict(scorer, validation)),
        report,
    )
    chosen = max(history, key=lambda each: each["spearman"])["epoch"]
    method = (
        f"{len(validation)} clips of held-out videos, which also chose the epoch "
        f"({chosen} of {recipe.epochs}); {len(training)} clips were trained on"
    )
    return Fit(
        scorer, method, measure(validation, _predict(scorer, validation), recipe.seed), history
    )


def _new_scorer(recipe: Recipe, training: Sequence[Example]) -> Any:
    size = training[0].embeddings().shape[1]
    if recipe.scorer == "transformer":
        return PeekTransformer(size)
    scorer = RelativeScorer(size)
    scorer.centre.copy_(torch.from_numpy(mean_embedding(training)))
    return scorer


def _train_epoch(
    scorer: Any,
    optimiser: torch.optim.Optimizer,
    examples: Sequence[Example],
    recipe: Recipe,
    epoch: int,
) -> float:
    # Each epoch has its own seed, so no random state needs to be saved.
    generator = np.random.default_rng([recipe.seed, epoch])
    torch.manual_seed(int(generator.integers(2**62)))
    order, size = generator.permutation(len(examples)), recipe.batch_size
    steps, total = math.ceil(len(examples) / size), 0.0
    device = next(scorer.parameters()).device
    scorer.train()
    for step in range(steps):
        clips = []
        for example in (examples[i] for i in order[step * size : (step + 1) * size]):
            seen = np.flatnonzero(example.seen_by(scorer.sees_blank_frames))
            kept = seen[augment(len(seen), generator)]
            targets = min_max(example.teacher)[kept].astype(np.float32)
            clips.append((example.embeddings()[kept], targets, np.ones(len(kept), bool)))
        embeddings, wanted, valid = (
            pad_sequence(list(map(torch.from_numpy, column)), batch_first=True).to(device)
            for column in zip(*clips, strict=True)
        )
        loss = losses.BY_NAME[recipe.loss](scorer(embeddings, valid), wanted, valid)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(scorer.parameters(), recipe.max_gradient_norm)
        share = rate_share(epoch * steps + step, steps, recipe)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
        optimiser.step()
        total += loss.item() * len(clips)
    return total / len(examples)


def _predict(scorer: Any, examples: Sequence[Example]) -> list[NDArray[np.float64]]:
    run, predictions = numpy_call(scorer.eval()), []
    for example in examples:
        seen = example.seen_by(scorer.sees_blank_frames)
        scores = score_in_batches(run, example.embeddings()[seen], scorer.most_candidates)
        predictions.append(on_all_frames(seen, scores))
    return predictions
