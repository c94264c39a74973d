"""Spend a share of a clip's tokens: on fewer steps, on a smaller picture, on the best tokens."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import UsageError
from vidsift.system import whole_number
from vidsift.tokens.aids import Aids, shipped_aids
from vidsift.tokens.arrays import Array, Floats, Objective, best_logit
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.cost import charged_to
from vidsift.tokens.merging import merging_before_each_block
from vidsift.tokens.methods import joined, read_method
from vidsift.tokens.names import DEFAULT, LITE
from vidsift.tokens.plans import Plan
from vidsift.tokens.repeats import frames_differ
from vidsift.tokens.scorers.base import TokenScorer
from vidsift.tokens.sequence import Tokens
from vidsift.tokens.towers.filling import FillingTower


class Pruner:
    """Pixels and outputs are the backbone's own arrays. `scorer` is what `--scorer` names.

    A trained scorer brings its own aids. Any other gets `aids`, or else the shipped ones.
    """

    def __init__(
        self,
        backbone: Backbone,
        scorer: str | TokenScorer = DEFAULT,
        block: int | None = None,
        seed: int = 0,
        aids: Aids | None = None,
    ) -> None:
        if isinstance(scorer, str):
            method = read_method(scorer, backbone, block, seed)
        else:
            method = joined(LITE, scorer)
        self.backbone, self._method, self.name = backbone, method, method.name
        self.block, self.fills = self._checked(block), method.fills
        self.sees_answer = bool(method.scorer and method.scorer.sees_answer)
        if method.scorer and method.scorer.aids is not None:
            aids = method.scorer.aids
        self.aids = shipped_aids(backbone) if aids is None else aids
        self.identity = f"{method.identity} at block {self.block}{self.aids.identity}"

    def __call__(
        self,
        pixels: Array,
        keep: float,
        objective: Objective = best_logit,
        *,
        one_whole_frame: bool = False,
    ) -> Array:
        """With `one_whole_frame`, the default prefers that to two thinned frames."""
        plan = self.plan(pixels, keep, one_whole_frame=one_whole_frame)
        tokens = self._frames(pixels, plan, ())
        block = self.block
        if self._method.merges:
            (tokens,) = deque(self._merging(tokens, plan), maxlen=1)
            tokens = replace(tokens, variant=f" merged to {plan.tokens}")
            block = self.backbone.depth - 1
        elif self.backbone.sees_frames_apart and not self._drops_tokens(plan):
            block = 0
        else:
            tokens = self._best(tokens, plan, objective)
        share = plan.tokens / plan.grid.steps / self.backbone.grid_of(pixels).area
        return self.aids.restored(self.backbone.finish(tokens, block), share)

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
        plan = self.plan(pixels, keep, ranking)
        tokens = self._frames(pixels, plan, ranking)
        if self._method.merges:  # Merging goes on to the end, so these are only fit to be shown.
            return min(self._merging(tokens, plan), key=lambda each: abs(each.count - plan.tokens))
        return self._best(tokens, plan, objective)

    def fill(
        self, pixels: Array, keep: float, ranking: Sequence[int] = ()
    ) -> tuple[Tokens, NDArray[np.bool_]]:
        """Return a tower's output for whole pictures, and the mask of the patches that it ran."""
        plan, tower = self.plan(pixels, keep, ranking), cast(FillingTower, self.backbone)
        return tower.filled(self._frames(pixels, plan, ranking), plan.tokens)

    def plan(
        self,
        pixels: Array,
        keep: float,
        ranking: Sequence[int] = (),
        *,
        one_whole_frame: bool = False,
    ) -> Plan:
        grid, scorer = self.backbone.grid_of(pixels), self._method.scorer

        def needs_two_frames() -> bool:
            if self.backbone.feeds_a_prompt:
                return frames_differ(pixels, grid, ranking)
            # A classifier's clips come in batches, and one clip's plan must not depend on another.
            return not one_whole_frame

        plan = self._method.plan(grid, keep, needs_two_frames)
        if scorer and scorer.keeps_first_step:
            return plan._replace(tokens=max(plan.tokens, plan.grid.area))
        return plan

    def _frames(self, pixels: Array, plan: Plan, ranking: Sequence[int]) -> Tokens:
        """Return the plan's steps at its size. Frames that see each other have run to the block."""
        backbone, rule, grid = self.backbone, self._method.frame_rule, self.backbone.grid_of(pixels)
        if plan.grid[1:] == grid[1:]:
            tokens = replace(backbone.embed(pixels), registers=self.aids.registers)
        else:
            _, height, width = backbone.cell
            small = backbone.resized(pixels, plan.grid.rows * height, plan.grid.columns * width)
            tokens = backbone.embed(small)
            if self.aids.registers:
                tokens = backbone.with_registers(tokens, self.aids.registers)
        if not backbone.sees_frames_apart:
            tokens = backbone.run(tokens, 0, self.block)
        if not rule or plan.grid.steps == grid.steps:
            return tokens
        with charged_to("selector"):
            steps = rule(tokens, plan.grid.steps, ranking)
        if backbone.reads_first_token:
            steps[:, 0] = 0
        return tokens.take_steps(steps)

    def _best(self, tokens: Tokens, plan: Plan, objective: Objective) -> Tokens:
        if self.backbone.sees_frames_apart:
            tokens = self.backbone.run(tokens, 0, self.block)
        if not (self._method.scorer and self._drops_tokens(plan)):
            return tokens
        with charged_to("selector"):
            scores: Floats = self._method.scorer.score(tokens, self.block, objective)
        # Ties go to the earliest, and a whole first step must not crowd out the later registers.
        scores = np.where(self._must_stay(tokens)[tokens.places], np.inf, np.nan_to_num(scores))
        return tokens.best(scores, plan.tokens)

    def _merging(self, tokens: Tokens, plan: Plan) -> Iterator[Tokens]:
        return merging_before_each_block(
            self.backbone, tokens, plan.tokens, self._must_stay(tokens)
        )

    def _drops_tokens(self, plan: Plan) -> bool:
        return plan.tokens < plan.grid.size

    def _must_stay(self, tokens: Tokens) -> NDArray[np.bool_]:
        """Return a flag for each place of the grid."""
        stays = np.zeros((tokens.grid.steps, tokens.grid.area), bool)
        stays[:, [place for place in tokens.registers if 0 <= place < tokens.grid.area]] = True
        stays[0, 0] |= self.backbone.reads_first_token
        return stays.ravel()

    def _checked(self, block: int | None) -> int:
        method = self._method
        trained = method.scorer.block if method.scorer else None
        if block is not None:
            whole_number("block", block, self.backbone.depth - 1, lowest=0)
            if trained not in (None, block):
                cause = f"the scorer was trained for block {trained}, not {block}"
                raise UsageError(f"{cause}: `vidsift train tokens --block {block}` makes one")
            if block and method.merges:
                raise UsageError("tome merges before every block, so it takes no --block")
            if block and not (method.scorer or method.frame_rule):
                raise UsageError("a picture can be resized only before block 0")
        return block or trained or 0
