"""How likely a model finds some answers to a prompt, and what each image token adds to that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vidsift.captions.local.prompts import Prompt
from vidsift.captions.local.torch_batch import as_batch
from vidsift.tokens.towers.torch_base import TorchTower


class Likelihood(NamedTuple):
    log_probability: Tensor  # the mean over the answers' tokens
    top1: Tensor  # the share of them that the model would have written


def likelihood(tower: TorchTower, prompt: Prompt, answers: Sequence[Tensor]) -> Likelihood:
    """`answers` are token ids. Where the layers allow it, the prompt runs once for all of them."""
    if tower.is_recurrent:
        logits = torch.cat([_logits(tower, prompt, [answer]) for answer in answers])
    else:
        logits = _logits(tower, prompt, answers)
    wanted = torch.cat(list(answers))
    right = logits.float().log_softmax(dim=1).gather(1, wanted[:, None])
    return Likelihood(right.mean(), (logits.argmax(dim=1) == wanted).float().mean())


def token_values(tower: TorchTower, prompt: Prompt, answers: Sequence[Tensor]) -> dict[str, Tensor]:
    """Return both oracles' values for each image token, from gradients at the tower's output.

    They estimate the loss in likelihood if the token were replaced by the average one: Grad-CAM
    to first order, and the gradient's norm as a bound on that.
    """
    with torch.enable_grad():
        values = prompt.image_values.detach().clone().requires_grad_()
        value = likelihood(tower, prompt._replace(image_values=values), answers).log_probability
        gradient = torch.autograd.grad(value, values)[0].float()
    unusual = (prompt.image_values - prompt.image_values.mean(dim=0)).float()
    return {
        "grad-cam": (gradient * unusual).sum(dim=1),
        "grad-norm": gradient.norm(dim=1) * unusual.norm(dim=1),
    }


def _logits(tower: TorchTower, prompt: Prompt, answers: Sequence[Tensor]) -> Tensor:
    """Append the answers one after another, each blind to the others and placed as if alone."""
    device, length = tower.device, len(prompt.ids)
    steps = torch.cat([torch.arange(len(answer), device=device) for answer in answers])
    following = prompt.positions[:, -1:] + 1 + steps.cpu().numpy()
    positions = np.concatenate([prompt.positions, following], axis=1)
    ids = np.concatenate([prompt.ids, *(answer.cpu().numpy() for answer in answers)])
    inputs = as_batch(tower, [Prompt(ids, positions, prompt.image_values)], pad=0)
    if answers[1:]:
        owners = torch.cat([steps.new_zeros(length), (steps == 0).cumsum(dim=0)])
        visible = ((owners == 0) | (owners == owners[:, None])).tril()
        inputs["attention_mask"] = visible[None, None]
    before = torch.where(
        steps == 0, length - 1, torch.arange(length - 1, len(ids) - 1, device=device)
    )
    logits: Tensor = tower.model(**inputs, use_cache=False, logits_to_keep=before).logits[0]
    return logits
