"""What a local model needs of its runtime. Choosing tokens and cutting prompts exist only once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from vidsift.captions.answer import Answer, Frames, Question
from vidsift.captions.local.prompts import Prompt
from vidsift.captions.presets import Preset
from vidsift.tokens.arrays import Array, Integers
from vidsift.tokens.towers.base import Tower


class Network(Protocol):
    """A captioner's loaded weights."""

    @property
    def tower(self) -> Tower: ...

    def memory_key(self, preset: Preset) -> str | None:
        """Name the tower in a cache of its outputs, if they are slow enough to be worth a disk."""

    def running(self) -> AbstractContextManager[Any]:
        """The calls below belong inside this block."""

    def answer_unpruned(self, batch: Sequence[Question], preset: Preset) -> list[Answer]:
        """Run the model as its publisher does."""

    def pixels(self, images: Frames, preset: Preset) -> Array:
        """Return (tiles, frames, 3, height, width), as the tower takes them."""

    def prompt_ids(
        self, labels: tuple[str, ...], size: tuple[int, int], preset: Preset
    ) -> Integers:
        """Return the whole prompt for pictures of this size, each after its label."""

    def write(self, prompts: Sequence[Prompt], preset: Preset) -> list[Answer]: ...
