"""Train epoch by epoch, keep the best weights, and resume to the same end after a stop."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from vidsift.errors import ModelError
from vidsift.evaluation.passes import Report
from vidsift.models.torch_runtime import loading
from vidsift.system import write_atomically

# A checkpoint is the state of a training run after an epoch, and nothing else goes by that word.
CHECKPOINT, CHECKPOINT_VERSION = "checkpoint.safetensors", 1
Weights = dict[str, torch.Tensor]
History = list[dict[str, float]]


@dataclass(frozen=True)
class Epochs:
    network: torch.nn.Module
    optimiser: torch.optim.Optimizer
    checkpoint: Path
    run_key: str  # names the recipe and the examples, so that another run's checkpoint is ignored

    def run(
        self,
        count: int,
        train: Callable[[int], float],
        validate: Callable[[], float],
        report: Report,
    ) -> History:
        """Leave the network at its best epoch, and return each epoch's figures.

        `train` runs one epoch and returns its loss. `validate` returns a Spearman correlation.
        """
        history, best = self._resume()
        for epoch in range(len(history), count):
            if not math.isfinite(loss := train(epoch)):
                raise ModelError(f"training diverged in epoch {epoch + 1}: lower the learning rate")
            agreement = validate()
            if all(agreement > earlier["spearman"] for earlier in history):
                best = {key: value.clone() for key, value in self.network.state_dict().items()}
            history.append({"epoch": epoch + 1, "loss": loss, "spearman": agreement})
            self._save(history, best)
            report(epoch + 1, count, f"epochs (loss {loss:.3f}, Spearman {agreement:.3f})")
        self.network.load_state_dict(best)
        return history

    def _save(self, history: History, best: Weights) -> None:
        states = self.optimiser.state_dict()["state"]
        groups = {"now": self.network.state_dict(), "best": best}
        groups |= {f"moments {number}": state for number, state in states.items()}
        tensors = {f"{name}/{key}": t.cpu() for name in groups for key, t in groups[name].items()}
        notes = {"run": self.run_key, "history": json.dumps(history)}
        write_atomically(self.checkpoint, safetensors.torch.save(tensors, notes))

    def _resume(self) -> tuple[History, Weights]:
        if not self.checkpoint.exists():
            return [], {}
        groups: dict[str, Weights] = {}
        with loading(self.checkpoint), safetensors.safe_open(self.checkpoint, "pt") as file:
            if (notes := file.metadata())["run"] != self.run_key:
                return [], {}
            for name in list(file.keys()):
                group, key = name.split("/")
                groups.setdefault(group, {})[key] = file.get_tensor(name).clone()
        self.network.load_state_dict(groups.pop("now"))
        best = groups.pop("best")
        state = {int(group.split()[1]): moments for group, moments in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return json.loads(notes["history"]), best
