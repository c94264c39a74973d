"""LITE's training loop: binary cross-entropy against the oracle."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from vidsift.cache import key_of
from vidsift.evaluation.frames.ranking import spearman
from vidsift.evaluation.passes import Report
from vidsift.spacing import spread
from vidsift.training.epochs import CHECKPOINT_VERSION, Epochs
from vidsift.training.tokens.cleaning import oracle_targets
from vidsift.training.tokens.examples import Features, TokenExample
from vidsift.training.tokens.networks import TokenNetwork
from vidsift.training.tokens.recipe import TokenRecipe

_CLIPS_FOR_SCALE = 32


class ScorerTraining:
    def __init__(
        self,
        features: Features,
        recipe: TokenRecipe,
        seed: int,
        examples: Sequence[TokenExample],
        registers: Sequence[int] = (),
    ) -> None:
        self._registers = list(registers)
        self._features, self._recipe, self._seed, self._examples = features, recipe, seed, examples
        sample = torch.cat([features[example] for example in spread(examples, _CLIPS_FOR_SCALE)])
        torch.manual_seed(seed)
        self.network = TokenNetwork(recipe.scorer, sample.shape[1]).to(sample.device)
        self.network.centre.copy_(sample.mean(dim=0))
        self.network.scale.copy_(sample.std(dim=0).clamp(min=1e-4))
        self._optimiser = torch.optim.AdamW(self.network.parameters(), recipe.learning_rate)

    def run(
        self, validation: Sequence[TokenExample], checkpoint: Path, report: Report
    ) -> list[dict[str, float]]:
        """Leave the network at its best epoch, and return each epoch's figures."""
        keys = [example.key for example in (*self._examples, *validation)]
        run = key_of(CHECKPOINT_VERSION, self._recipe.settings, self._seed, keys)
        return Epochs(self.network, self._optimiser, checkpoint, run).run(
            self._recipe.epochs,
            self._train_epoch,
            lambda: float(np.mean([np.nan_to_num(self._spearman(each)) for each in validation])),
            report,
        )

    def _train_epoch(self, epoch: int) -> float:
        recipe, total = self._recipe, 0.0
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._examples))
        for first in range(0, len(order), recipe.batch_size):
            if recipe.decays:
                done = (epoch + first / len(order)) / recipe.epochs
                rate = recipe.learning_rate * (1 + math.cos(math.pi * done)) / 2
                self._optimiser.param_groups[0]["lr"] = rate
            batch = [self._examples[i] for i in order[first : first + recipe.batch_size]]
            logits = torch.cat([self._logits(each) for each in batch])  # their sizes may differ
            wanted = [self._targets(each) for each in batch]
            loss = functional.binary_cross_entropy_with_logits(logits, torch.cat(wanted).to(logits))
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            self._optimiser.step()
            total += loss.item() * len(batch)
        return total / len(order)

    def _logits(self, example: TokenExample) -> torch.Tensor:
        logits: torch.Tensor = self.network(self._features[example][None], example.grid)[0]
        return logits[self._is_learnt(example)]

    def _targets(self, example: TokenExample) -> torch.Tensor:
        oracle, cleanings = self._recipe.oracle, self._recipe.cleanings
        targets = oracle_targets(example.values(oracle), oracle, cleanings, self._registers)
        return targets.flatten()[self._is_learnt(example)]

    def _is_learnt(self, example: TokenExample) -> torch.Tensor:
        """Registers always stay, so nothing is spent on learning them."""
        is_learnt = torch.ones(example.grid.steps, example.grid.area, dtype=torch.bool)
        is_learnt[:, self._registers] = False
        return is_learnt.flatten()

    def _spearman(self, example: TokenExample) -> float:
        with torch.no_grad():
            scores = self._logits(example).cpu()
        values = example.values(self._recipe.oracle).flatten()[self._is_learnt(example)]
        return spearman(scores.numpy(), values.numpy())
