"""From prompts whose pictures have been through the tower to the arguments of transformers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers.modeling_outputs import BaseModelOutputWithPooling

from vidsift.captions.local.prompts import Prompt
from vidsift.tokens.arrays import Integers
from vidsift.tokens.towers.torch_base import TorchTower


def as_batch(tower: TorchTower, prompts: Sequence[Prompt], pad: int) -> dict[str, Any]:
    """Shorter prompts are padded on the left."""
    longest = max(len(prompt.ids) for prompt in prompts)

    def padded(rows: list[Integers], value: int = 0) -> Tensor:
        longer = [
            functional.pad(torch.tensor(row), (longest - row.shape[-1], 0), value=value)
            for row in rows
        ]
        return torch.stack(longer, dim=-2).to(tower.device)

    mask = padded([np.ones_like(prompt.ids) for prompt in prompts])
    values: Any = [prompt.image_values for prompt in prompts]
    return {
        "input_ids": padded([prompt.ids for prompt in prompts], pad),
        "attention_mask": mask,
        "position_ids": tower.position_ids(padded([p.positions for p in prompts]), mask),
        "mm_encoder_outputs": {"image": BaseModelOutputWithPooling(pooler_output=values)},
    }
