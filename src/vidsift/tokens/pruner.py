"""Spend a share of a clip's tokens: on fewer steps, on a smaller picture, on the best tokens."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vidsift.errors import UsageError
from vidsift.system import whole_number
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.cost import charged_to
from vidsift.tokens.names import DEFAULT, FEWER_FRAMES, RESIZE, STEP_RULES
from vidsift.tokens.oracle import Objective
from vidsift.tokens.scorers import load_scorer
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.steps import distinct_steps, even_steps

_LITE_DOWN_TO = 0.75  # of a frame's tokens; SigLIP suffers from deeper cuts inside a frame


class Plan(NamedTuple):
    grid: Grid  # after dropping steps and shrinking the picture
    tokens: int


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
        self.backbone, self.name = backbone, name if isinstance(name, str) else "lite"
        self._whole_frames_first = name == DEFAULT and backbone.family == "siglip"
        self._step_rule: str | None = None
        self._resizes, self._scorer = False, None if isinstance(name, str) else name
        if self._whole_frames_first:
            self._step_rule, self._resizes = "distinct", True
            with suppress(UsageError):  # it was trained for one checkpoint
                self._scorer = None if block else load_scorer("lite", backbone, seed)
        elif isinstance(name, str):
            self._read("motion" if name == DEFAULT else name, seed)
        self.block = self._checked(block)
        self.sees_answer = bool(self._scorer and self._scorer.sees_answer)
        parts = (
            [DEFAULT] if self._whole_frames_first else [self._step_rule, self._resizes and RESIZE]
        )
        parts += [self._scorer.identity] if self._scorer else []
        self.identity = f"{'+'.join(map(str, filter(None, parts)))} at block {self.block}"

    def __call__(self, pixels: Tensor, keep: float, objective: Objective = best_logit) -> Tensor:
        return self.finish(self.choose(pixels, keep, objective))

    def finish(self, tokens: Tokens) -> Tensor:
        return self.backbone.finish(tokens, self.block)

    def choose(self, pixels: Tensor, keep: float, objective: Objective = best_logit) -> Tokens:
        """Run the backbone as far as the block, and drop tokens there."""
        backbone, grid = self.backbone, self.backbone.grid_of(pixels)
        plan = self.plan(grid, keep)
        tokens = backbone.run(backbone.embed(self._resized(pixels, grid, plan.grid)), 0, self.block)
        with charged_to("selector"):
            if plan.grid.steps < grid.steps:
                tokens = self._fewer_steps(tokens, plan.grid.steps)
            if self._scorer and plan.tokens < plan.grid.size:
                scores = self._scorer.score(tokens, self.block, objective).float()
                if backbone.reads_first_token:
                    scores = scores.masked_fill(tokens.places == 0, math.inf)
                tokens = tokens.best(scores, plan.tokens)
        return tokens

    def plan(self, grid: Grid, keep: float) -> Plan:
        count = max(1, round(keep * grid.size))
        if self._whole_frames_first:
            small = grid._replace(steps=math.ceil(count / grid.area))
            if self._scorer and count >= _LITE_DOWN_TO * small.size:
                return Plan(small, count)
            if count >= grid.area:
                return Plan(small := grid._replace(steps=count // grid.area), small.size)
            return Plan(small := _shrunk(small, count / small.size), small.size)
        ways = bool(self._step_rule) + self._resizes + bool(self._scorer)
        small = grid
        if self._step_rule:
            steps = max(
                math.ceil(keep * grid.steps - 1e-9) * (ways > 1),
                round(keep ** (1 / ways) * grid.steps),
                1,
            )
            small, ways = grid._replace(steps=steps), ways - 1
        if self._resizes:
            small = _shrunk(small, (count / small.size) ** (1 / ways))
        return Plan(small, min(count, small.size) if self._scorer else small.size)

    def _read(self, name: str, seed: int) -> None:
        for part in [name] if os.path.isdir(name) else name.split("+"):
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

    def _fewer_steps(self, tokens: Tokens, count: int) -> Tokens:
        total, device = tokens.grid.steps, tokens.places.device
        if self._step_rule == FEWER_FRAMES:
            steps = torch.tensor([even_steps(total, count)] * len(tokens.places), device=device)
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


def _shrunk(grid: Grid, share: float) -> Grid:
    """Return the grid of about the same shape whose area is nearest to that share."""
    sides = [side * math.sqrt(min(1.0, share)) for side in grid[1:]]
    choices = product(*(sorted({max(1, math.floor(s)), math.ceil(s - 1e-9)}) for s in sides))
    rows, columns = min(choices, key=lambda each: abs(math.prod(each) - share * grid.area))
    return Grid(grid.steps, rows, columns)
