"""Spend a share of a clip's tokens: on fewer steps, on a smaller picture, on the best tokens."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vidsift.errors import UsageError
from vidsift.spacing import even_indices
from vidsift.system import whole_number
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.cost import charged_to
from vidsift.tokens.names import (
    BEST_FRAMES,
    BUILT_IN,
    CAPTION_SCORERS,
    DEFAULT,
    FEWER_FRAMES,
    LITE,
    RESIZE,
    STEP_RULES,
    check_scorer,
    scorer_parts,
)
from vidsift.tokens.oracle import Objective
from vidsift.tokens.plans import Plan, equal_shares, whole_frames_first
from vidsift.tokens.repeats import best_steps, frames_differ
from vidsift.tokens.scorers import load_scorer
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.frame_rules.distinct import distinct_steps


def best_logit(outputs: Tensor) -> Tensor:
    return outputs.amax(dim=-1)


class Pruner:
    """`name` is one way to save, or up to three joined by `+`, which then save equal shares."""

    def __init__(
        self,
        backbone: Backbone,
        name: str | TokenScorer = DEFAULT,
        block: int | None = None,
        seed: int = 0,
    ) -> None:
        self.backbone, self.name = backbone, name if isinstance(name, str) else LITE
        self._plans_frames = name == DEFAULT and bool(backbone.default_step_rule)
        self._step_rule: str | None = None
        self._resizes, self._scorer = False, None if isinstance(name, str) else name
        if name == DEFAULT:
            self._read_default(block, seed)
        elif isinstance(name, str):
            self._read(name, seed)
        self.block = self._checked(block)
        self.sees_answer = bool(self._scorer and self._scorer.sees_answer)
        parts = [DEFAULT] if self._plans_frames else [self._step_rule, self._resizes and RESIZE]
        parts += [self._scorer.identity] if self._scorer else []
        self.identity = f"{'+'.join(map(str, filter(None, parts)))} at block {self.block}"

    def __call__(self, pixels: Tensor, keep: float, objective: Objective = best_logit) -> Tensor:
        return self.finish(self.choose(pixels, keep, objective))

    def finish(self, tokens: Tokens) -> Tensor:
        return self.backbone.finish(tokens, self.block)

    def choose(
        self,
        pixels: Tensor,
        keep: float,
        objective: Objective = best_logit,
        ranking: Sequence[int] = (),
    ) -> Tokens:
        """Run the backbone as far as the block, and drop tokens there.

        `ranking` lists the frames, the best first, where a frame selector has scored them.
        """
        backbone, grid = self.backbone, self.backbone.grid_of(pixels)
        plan = self.plan(pixels, keep, ranking)
        tokens = backbone.run(backbone.embed(self._resized(pixels, grid, plan.grid)), 0, self.block)
        with charged_to("selector"):
            if plan.grid.steps < grid.steps:
                tokens = self._fewer_steps(tokens, plan.grid.steps, ranking)
            if self._scorer and plan.tokens < plan.grid.size:
                scores = self._scorer.score(tokens, self.block, objective).float()
                if backbone.reads_first_token:
                    scores = scores.masked_fill(tokens.places == 0, math.inf)
                tokens = tokens.best(scores, plan.tokens)
        return tokens

    def plan(self, pixels: Tensor, keep: float, ranking: Sequence[int] = ()) -> Plan:
        grid, scores = self.backbone.grid_of(pixels), bool(self._scorer)
        if self._plans_frames:
            differ = partial(frames_differ, pixels, grid, ranking)
            return whole_frames_first(grid, keep, scores, self.backbone.feeds_a_prompt, differ)
        plan = equal_shares(grid, keep, bool(self._step_rule), self._resizes, scores)
        if self._scorer and self._scorer.keeps_first_step:
            return plan._replace(tokens=max(plan.tokens, plan.grid.area))
        return plan

    def _read_default(self, block: int | None, seed: int) -> None:
        for name in self.backbone.default_scorers:
            if block and name == LITE:
                continue
            with suppress(UsageError):  # a learned scorer fits one checkpoint only
                self._read(name, seed)
                break
        if self._plans_frames:
            self._step_rule, self._resizes = self.backbone.default_step_rule, True

    def _read(self, name: str, seed: int) -> None:
        check_scorer(name, CAPTION_SCORERS if self.backbone.feeds_a_prompt else BUILT_IN)
        for part in scorer_parts(name):
            if part in STEP_RULES and not self._step_rule:
                self._step_rule = part
            elif part == RESIZE and not self._resizes:
                self._resizes = True
            elif part not in (*STEP_RULES, RESIZE, DEFAULT) and not self._scorer:
                self._scorer = load_scorer(part, self.backbone, seed)
            else:
                raise UsageError(f"{name!r} may join one frame rule, resize and one token scorer")

    def _checked(self, block: int | None) -> int:
        trained = self._scorer.block if self._scorer else None
        if block is not None:
            whole_number("block", block, self.backbone.depth - 1, lowest=0)
            if trained not in (None, block):
                raise UsageError(f"the selector was trained for block {trained}, not {block}")
            if block and not (self._scorer or self._step_rule):
                raise UsageError("a picture can be resized only before block 0")
        return block or trained or 0

    def _resized(self, pixels: Tensor, grid: Grid, small: Grid) -> Tensor:
        if small[1:] == grid[1:]:
            return pixels
        size = small.rows * self.backbone.cell[1], small.columns * self.backbone.cell[2]
        frames = functional.interpolate(
            pixels.flatten(0, 1).float(), size, mode="bilinear", antialias=True
        )
        return frames.view(*pixels.shape[:3], *size).to(pixels.dtype)

    def _fewer_steps(self, tokens: Tokens, count: int, ranking: Sequence[int]) -> Tokens:
        total, device = tokens.grid.steps, tokens.places.device
        if self._step_rule == FEWER_FRAMES:
            steps = torch.tensor([even_indices(total, count)] * len(tokens.places), device=device)
        elif self._step_rule == BEST_FRAMES:
            best = best_steps(tokens, count, ranking)
            steps = torch.tensor([best] * len(tokens.places), device=device)
        else:
            chosen, weights = zip(
                *(distinct_steps(clip, total, count) for clip in tokens.pixels), strict=True
            )
            steps = torch.tensor(chosen, device=device)
            tokens = replace(
                tokens, weights=torch.tensor(np.stack(weights), dtype=torch.float32, device=device)
            )
        if self.backbone.reads_first_token:
            steps[:, 0] = 0
        return tokens.take_steps(steps)
