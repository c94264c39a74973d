"""Spend a share of a clip's tokens: on fewer steps, on a smaller picture, on the best tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vidsift.errors import UsageError
from vidsift.system import whole_number
from vidsift.tokens.arrays import Array, Objective, best_logit
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.cost import charged_to
from vidsift.tokens.methods import joined, read_method
from vidsift.tokens.names import DEFAULT, LITE
from vidsift.tokens.plans import Plan
from vidsift.tokens.repeats import frames_differ
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens


class Pruner:
    """Pixels and outputs are the backbone's own arrays. `scorer` is what `--scorer` names."""

    def __init__(
        self,
        backbone: Backbone,
        scorer: str | TokenScorer = DEFAULT,
        block: int | None = None,
        seed: int = 0,
    ) -> None:
        if isinstance(scorer, str):
            method = read_method(scorer, backbone, block, seed)
        else:
            method = joined(LITE, scorer)
        self.backbone, self._method, self.name = backbone, method, method.name
        self.block = self._checked(block)
        self.sees_answer = bool(method.scorer and method.scorer.sees_answer)
        self.identity = f"{method.identity} at block {self.block}"

    def __call__(self, pixels: Array, keep: float, objective: Objective = best_logit) -> Array:
        return self.backbone.finish(self.choose(pixels, keep, objective), self.block)

    def choose(
        self,
        pixels: Array,
        keep: float,
        objective: Objective = best_logit,
        ranking: Sequence[int] = (),
    ) -> Tokens:
        """Run the backbone as far as the block, and drop tokens there.

        `ranking` lists the frames, the best first, where a frame selector has scored them.
        """
        backbone, method, grid = self.backbone, self._method, self.backbone.grid_of(pixels)
        plan = self.plan(pixels, keep, ranking)
        if plan.grid[1:] != grid[1:]:
            _, height, width = backbone.cell
            pixels = backbone.resized(pixels, plan.grid.rows * height, plan.grid.columns * width)
        tokens = backbone.run(backbone.embed(pixels), 0, self.block)
        with charged_to("selector"):
            if method.frame_rule and plan.grid.steps < grid.steps:
                steps, weights = method.frame_rule(tokens, plan.grid.steps, ranking)
                if backbone.reads_first_token:
                    steps[:, 0] = 0
                tokens = replace(tokens, weights=weights).take_steps(steps)
            if method.scorer and plan.tokens < plan.grid.size:
                scores = method.scorer.score(tokens, self.block, objective)
                if backbone.reads_first_token:
                    scores = np.where(tokens.places == 0, np.inf, scores)
                tokens = tokens.best(scores, plan.tokens)
        return tokens

    def plan(self, pixels: Array, keep: float, ranking: Sequence[int] = ()) -> Plan:
        grid, scorer = self.backbone.grid_of(pixels), self._method.scorer
        plan = self._method.plan(grid, keep, partial(frames_differ, pixels, grid, ranking))
        if scorer and scorer.keeps_first_step:
            return plan._replace(tokens=max(plan.tokens, plan.grid.area))
        return plan

    def _checked(self, block: int | None) -> int:
        scorer = self._method.scorer
        trained = scorer.block if scorer else None
        if block is not None:
            whole_number("block", block, self.backbone.depth - 1, lowest=0)
            if trained not in (None, block):
                raise UsageError(f"the scorer was trained for block {trained}, not {block}")
            if block and not (scorer or self._method.frame_rule):
                raise UsageError("a picture can be resized only before block 0")
        return block or trained or 0
