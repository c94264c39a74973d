"""A prompt without the image tokens that were dropped. Those that stay keep their positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers.modeling_outputs import BaseModelOutputWithPooling

from vidsift.spacing import even_indices
from vidsift.tokens.sequence import Grid, Tokens
from vidsift.tokens.towers.torch_base import TorchTower


class Prompt(NamedTuple):
    ids: Tensor
    positions: Tensor  # (axes, tokens)
    seen: Tensor  # the tower's output, with a row for each image token


def cut_prompt(tower: TorchTower, ids: Tensor, whole: Grid, tokens: Tokens) -> Prompt:
    """`ids` are the processor's, for pictures of the `whole` grid. `tokens` have left the tower.

    A frame of which nothing is left goes with its marks, as if it had not been picked.
    """
    stays = (
        torch.from_numpy(tokens.mask()).to(ids.device).transpose(0, 1).flatten(2)
    )  # frames, tiles, groups
    shown = stays.flatten(1).any(dim=1)
    ids = _without_frames(ids, tower.image_token, whole.steps, int((~shown).sum()))
    pictures = stays[shown].flatten(0, 1)
    covered = _nearest(whole, tokens.grid).to(ids.device).expand(len(pictures), -1)
    scaled = _survivors(ids, tower.image_token, covered)
    placed = tower.positions(ids.cpu().numpy(), scaled.cpu().numpy(), tokens.grid)
    ids, positions = ids[scaled], torch.from_numpy(placed).to(ids.device)
    kept = _survivors(ids, tower.image_token, pictures)
    by_frame = (tokens.places // tokens.grid.area).flatten().argsort(stable=True)
    return Prompt(ids[kept], positions[:, kept], tokens.values.flatten(0, 1)[by_frame])


def as_batch(tower: TorchTower, prompts: Sequence[Prompt], pad: int) -> dict[str, Any]:
    """Return the model's arguments, padded on the left."""
    longest = max(len(prompt.ids) for prompt in prompts)

    def padded(rows: list[Tensor], value: int = 0) -> Tensor:
        longer = [functional.pad(row, (longest - row.shape[-1], 0), value=value) for row in rows]
        return torch.stack(longer, dim=-2)

    mask = padded([torch.ones_like(prompt.ids) for prompt in prompts])
    seen: Any = [prompt.seen for prompt in prompts]
    return {
        "input_ids": padded([prompt.ids for prompt in prompts], pad),
        "attention_mask": mask,
        "position_ids": tower.position_ids(padded([p.positions for p in prompts]), mask),
        "mm_encoder_outputs": {"image": BaseModelOutputWithPooling(pooler_output=seen)},
    }


def _survivors(ids: Tensor, image_token: int, stays: Tensor) -> Tensor:
    return (ids != image_token).masked_scatter(ids == image_token, stays.flatten())


def _nearest(whole: Grid, small: Grid) -> Tensor:
    """Mark the places of a whole picture that lie at the centres of a smaller one's."""
    marks = torch.zeros(whole[1:], dtype=torch.bool)
    rows, columns = (
        torch.tensor(even_indices(*sides)) for sides in zip(whole[1:], small[1:], strict=True)
    )
    marks[rows[:, None], columns] = True
    return marks.flatten()


def _without_frames(ids: Tensor, image_token: int, frames: int, count: int) -> Tensor:
    """The frames' parts of a prompt are alike, so it does not matter which of them go."""
    if not count:
        return ids
    first, second = (ids == image_token).nonzero().view(frames, -1)[:2, 0].tolist()
    return torch.cat([ids[:first], ids[first + count * (second - first) :]])
