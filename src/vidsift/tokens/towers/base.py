"""A vision tower as a backbone of one block. Its token is a group of patches, which the model
folds into one token of the prompt."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.names import BEST_FRAMES, LITE, SHIPPED_CAPTION_TOKENS
from vidsift.tokens.sequence import Grid, Tokens

# Given a whole picture and the way to compute the tower's output for it, returns that output.
Memory: TypeAlias = Callable[[Tensor, Callable[[], Tensor]], Tensor]


class Tower(Backbone):
    """Pixels are (tiles, frames, 3, height, width): each tile is a clip with a budget of its own.

    Before the block, values are (tiles, groups, patches, width); after it, (tiles, groups, width).
    """

    depth = 1
    feeds_a_prompt = True
    shipped_selector = SHIPPED_CAPTION_TOKENS
    default_scorers, default_step_rule = (LITE,), BEST_FRAMES
    is_recurrent = False  # some of its language layers take no attention mask
    _memory: Memory | None = None

    def __init__(self, model: Any, patch: int, merge: int) -> None:
        super().__init__(model)
        self.family, self.image_token = model.config.model_type, model.config.image_token_id
        self.patch, self.merge = patch, merge  # a patch's side in pixels, a group's in patches
        self.cell = 1, patch * merge, patch * merge

    @abstractmethod
    def pixels_in(self, inputs: Mapping[str, Tensor], frames: int) -> Tensor:
        """Take the processor's output for one prompt, whose frames are equally large."""

    @abstractmethod
    def see(self, patches: Tensor, places: Tensor, grid: Grid) -> Tensor:
        """Run the tower on some groups of one picture, and return a row for each."""

    def positions(self, ids: Tensor, scaled: Tensor, grid: Grid) -> Tensor:
        """Return the language model's (axes, tokens) positions of `ids[scaled]`.

        That is the prompt for pictures of `grid`, before any group is dropped. A model that knows
        one picture size only writes better if a smaller picture's tokens spread over that size.
        """
        return scaled.nonzero().T

    def position_ids(self, positions: Tensor, mask: Tensor) -> Tensor:
        """From a batch's (axes, prompts, tokens) positions to what the model takes."""
        return positions[0]

    def patch_embeddings(self, values: Tensor) -> Tensor:
        return values

    def run(self, tokens: Tokens, first: int, stop: int) -> Tokens:
        if first == stop:
            return tokens
        tiles = [torch.cat(list(self._each_picture(tokens, t))) for t in range(len(tokens.places))]
        return replace(tokens, values=torch.stack(tiles))

    def pool(self, tokens: Tokens) -> Tensor:
        return tokens.values

    def features(self, tokens: Tokens) -> Tensor:
        """A group's mean patch, how much its patches differ, and where it lies."""
        grid, patches = tokens.grid, self.patch_embeddings(tokens.values).float()
        row = (tokens.places % grid.area // grid.columns + 0.5) / grid.rows - 0.5
        column = (tokens.places % grid.columns + 0.5) / grid.columns - 0.5
        place = torch.stack([row, column, row.abs(), column.abs()], dim=-1)
        return torch.cat([patches.mean(dim=2), patches.std(dim=2).log1p(), place], dim=-1)

    @contextmanager
    def remembering(self, memory: Memory | None) -> Iterator[None]:
        self._memory = memory
        try:
            yield
        finally:
            self._memory = None

    def _each_picture(self, tokens: Tokens, tile: int) -> Iterator[Tensor]:
        grid, places = tokens.grid, tokens.places[tile]
        for step in (places // grid.area).unique().tolist():
            inside = places // grid.area == step
            see = partial(
                self.see,
                tokens.values[tile, inside],
                places[inside] % grid.area,
                grid._replace(steps=1),
            )
            is_whole = int(inside.sum()) == grid.area
            yield (
                self._memory(tokens.pixels[tile, step], see) if self._memory and is_whole else see()
            )
