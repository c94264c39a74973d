"""Does one frame show all that another held? A small fitted network answers.

`scripts/fit_containment.py` fits it, and its card lies beside its weights.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from vidsift.models import SHIPPED
from vidsift.scenes.measures import measure
from vidsift.scenes.motion import CENTRE, Motion
from vidsift.scenes.thresholds import THRESHOLDS
from vidsift.scenes.thumbnail import COLUMNS, Floats

WEIGHTS = SHIPPED.parent / "containment" / "weights.safetensors"

_BATCH = 32  # rows; a larger product wakes BLAS's threads, which then spin beside the decoder
_DOUBT = 0.02  # A probability so near 0 or 1 is not changed by what more looks tell of motion.


class Loss(NamedTuple):
    """How likely it is that held content is missing, judged by the most telling spot."""

    probability: float = 0.0
    cell: int | None = None
    measures: Floats | None = None  # in the order of `measures.NAMES`

    def __bool__(self) -> bool:
        return self.probability >= 0.5


class Containment:
    """Answers for the candidates of one `Motion`, by their numbers."""

    def __init__(self, motion: Motion, settled: dict[tuple[float, ...], Loss]) -> None:
        """`settled` keeps the clear answers from one pass of a walk to the next."""
        self.motion, self._settled = motion, settled
        self._losses: dict[tuple[int, int], Loss] = {}

    def loss(self, first: int, second: int) -> Loss:
        """Judge what the first holds and the second lacks."""
        loss = self._by_network(first, second)
        is_in_doubt = THRESHOLDS.rewritten < loss.probability < 0.5
        if is_in_doubt and self._is_rewritten(first, second):
            return loss._replace(probability=0.5)
        return loss

    def _by_network(self, first: int, second: int) -> Loss:
        if (first, second) not in self._losses:
            motion, pair = self.motion, (first, second)
            key = (
                *(motion.candidates[n].time for n in pair),
                *(motion.near_sides[n] for n in pair),
            )
            loss = self._settled[key] if key in self._settled else self._judge(first, second)
            if not _DOUBT < loss.probability < 1 - _DOUBT:
                self._settled[key] = loss
            self._losses[first, second] = loss
        return self._losses[first, second]

    def _is_rewritten(self, first: int, second: int) -> bool:
        """Tell that all is at rest but one spot, of which each may hold what the other lacks.

        Either half could be a pointer on a letter. Together they are a digit in small print.
        """
        motion, change = self.motion, self.motion.change(first, second)
        if change.has_camera_moved or motion.unrest(change.changed) > THRESHOLDS.pointer_share:
            return False
        loss, gain = self._by_network(first, second), self._by_network(second, first)
        if loss.cell is None or gain.cell is None or gain.probability < THRESHOLDS.rewritten:
            return False
        (row, column), (other_row, other_column) = (
            divmod(c, COLUMNS) for c in (loss.cell, gain.cell)
        )
        is_one_spot = abs(row - other_row) <= 1 and abs(column - other_column) <= 2
        are_held = motion.near_sides[first] == motion.near_sides[second] == 2
        return is_one_spot and are_held and CENTRE.start <= row < CENTRE.stop

    def difference(self, first: int, second: int) -> float:
        """Return the probability that either holds what the other lacks."""
        return max(self.loss(first, second).probability, self.loss(second, first).probability)

    def _judge(self, first: int, second: int) -> Loss:
        rows, cells = measure(self.motion, first, second)
        if not len(rows):
            return Loss()
        logits = spot_logits(rows)
        if self.motion.change(first, second).has_camera_moved:
            logits -= THRESHOLDS.aligned_doubt
        best = int(logits.argmax())
        return Loss((1 + float(np.tanh(logits[best] / 2))) / 2, int(cells[best]), rows[best].copy())


def spot_logits(rows: Floats) -> Floats:
    *hidden, (weight, bias) = _layers()
    values = np.zeros((-(-len(rows) // _BATCH), _BATCH, rows.shape[1]), np.float32)
    values.reshape(-1, rows.shape[1])[: len(rows)] = rows
    for each, offset in hidden:
        values = np.maximum(values @ each + offset, 0)
    logits: Floats = (values @ weight + bias).ravel()[: len(rows)]
    return logits


@cache
def _layers() -> list[tuple[Floats, Floats]]:
    from safetensors.numpy import load_file

    tensors = load_file(WEIGHTS)
    return [(tensors[f"{n}.weight"], tensors[f"{n}.bias"]) for n in range(len(tensors) // 2)]
