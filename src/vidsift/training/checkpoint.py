"""A training run after an epoch: the weights, the best ones so far and the optimiser."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from vidsift.models.torch_runtime import loading
from vidsift.system import write_atomically

CHECKPOINT, CHECKPOINT_VERSION = "checkpoint.safetensors", 1
Weights = dict[str, torch.Tensor]


def save_checkpoint(
    path: Path, notes: dict[str, str], scorer: Any, best: Weights, optimiser: torch.optim.Optimizer
) -> None:
    moments = {f"moments {n}": state for n, state in optimiser.state_dict()["state"].items()}
    groups = {"now": scorer.state_dict(), "best": best} | moments
    tensors = {f"{group}/{key}": t.cpu() for group in groups for key, t in groups[group].items()}
    write_atomically(path, safetensors.torch.save(tensors, notes))


def resume(
    path: Path, run: str, scorer: Any, optimiser: torch.optim.Optimizer
) -> tuple[list[dict[str, float]], Weights]:
    """Return the history and the best weights so far, unless the checkpoint is another run's."""
    if not path.exists():
        return [], {}
    groups: dict[str, Weights] = {}
    with loading(path), safetensors.safe_open(path, "pt") as file:
        if (notes := file.metadata())["run"] != run:
            return [], {}
        for name in list(file.keys()):
            group, key = name.split("/")
            groups.setdefault(group, {})[key] = file.get_tensor(name).clone()
    scorer.load_state_dict(groups.pop("now"))
    best = groups.pop("best")
    state = {int(group.split()[1]): moments for group, moments in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return json.loads(notes["history"]), best
