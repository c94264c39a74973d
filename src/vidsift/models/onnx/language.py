"""Greedy writing with a Llama model, from embeddings at given positions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import AnswerError
from vidsift.models.onnx import Floats, Integers
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.session import Session
from vidsift.models.onnx.store import Converted

_CHUNK = 512  # A long prompt is read in parts, as attention's memory grows with a part's length.


class EmbeddedPrompt(NamedTuple):
    values: Floats  # (tokens, width)
    positions: Integers  # (tokens,); they skip the places of tokens that were dropped

    @property
    def extent(self) -> int:
        return max(len(self.values), int(self.positions.max()) + 1)


class Written(NamedTuple):
    ids: list[int]  # with the end token, if one was written
    was_cut: bool  # it reached the limit without an end token


class LanguageModel:
    """Each call has a key-value cache of its own, so any number of threads may call it."""

    def __init__(self, converted: Converted, threads: int) -> None:
        self._settings, self._published = converted.settings, Published(converted.source)
        self.session = Session(converted, "language", threads)
        self.end_ids: frozenset[int] = frozenset(self._settings["end_ids"])
        self.context: int = self._settings["context"]  # the most tokens, prompt and answer together

    def embed(self, ids: Sequence[int] | Integers) -> Floats:
        return self._published.rows("model.text_model.embed_tokens.weight", np.asarray(ids))

    def generate(
        self,
        prompts: Sequence[EmbeddedPrompt],
        max_tokens: int,
        stop: Callable[[list[int]], bool] | None = None,
    ) -> list[Written]:
        """Answer all prompts together. `stop` sees one answer's ids after each new token."""
        if not prompts:
            return []
        limits = [min(max_tokens, self.room_after(prompt.extent)) for prompt in prompts]
        lengths = np.array([len(prompt.values) for prompt in prompts])
        starts = np.array([prompt.positions[-1] for prompt in prompts])
        cache = self._new_cache(len(prompts), int((lengths + limits).max()))
        logits = np.concatenate(
            [self._read(prompt, cache[:, row : row + 1], 1) for row, prompt in enumerate(prompts)]
        )
        answers: list[list[int]] = [[] for _ in prompts]
        active, binding = list(range(len(prompts))), self._bind(cache)
        while True:
            for number, token in zip(active, logits.argmax(axis=-1).tolist(), strict=True):
                answers[number].append(token)
            rows = [
                row
                for row, number in enumerate(active)
                if answers[number][-1] not in self.end_ids
                and len(answers[number]) < limits[number]
                and not (stop and stop(answers[number]))
            ]
            if not rows:
                break
            written = len(answers[active[0]])
            if len(rows) < len(active):
                active, used = [active[row] for row in rows], lengths.max() + written
                for new, old in enumerate(rows):
                    cache[:, new, :, :used] = cache[:, old, :, :used]
                binding = self._bind(cache[:, : len(rows)])
            values = self.embed([answers[number][-1] for number in active])[:, None]
            positions = starts[active, None] + written
            logits = self._step(binding, values, positions, lengths[active] + written, 1)
        return [
            Written(ids, len(ids) >= limit and ids[-1] not in self.end_ids)
            for ids, limit in zip(answers, limits, strict=True)
        ]

    def logits(self, prompt: EmbeddedPrompt, answer: Sequence[int]) -> Floats:
        """Return (answer, vocabulary): the logits for each token, given those before it.

        A row differs from the float model's by a constant, on which no probability depends.
        """
        self.room_after(prompt.extent, len(answer))
        following = prompt.positions[-1] + 1 + np.arange(len(answer))
        whole = EmbeddedPrompt(
            np.concatenate([prompt.values, self.embed(answer)])[:-1],
            np.concatenate([prompt.positions, following])[:-1],
        )
        return self._read(whole, self._new_cache(1, len(whole.values)), len(answer))

    def room_after(self, used: int, needed: int = 1) -> int:
        """Return how many tokens may follow a prompt of `used`, and refuse one that is too long."""
        if used + needed > self.context:
            cause = f"the prompt has {used} tokens, and the model takes {self.context}: lower -k"
            raise AnswerError(cause)
        return self.context - used

    def _new_cache(self, rows: int, tokens: int) -> Floats:
        """Return (each layer's keys and values, rows, heads, tokens, a head's width)."""
        layers, heads, width = self._settings["cache"]
        with self.session.reporting():
            return np.zeros((2 * layers, rows, heads, tokens, width), np.float32)

    def _bind(self, cache: Floats) -> Any:
        """With one buffer as both its past and its present, attention appends in place."""
        binding = self.session.load().io_binding()
        for number, part in enumerate(cache):
            buffer = "cpu", 0, np.float32, part.shape, part.ctypes.data
            binding.bind_input(f"past{number}", *buffer)
            binding.bind_output(f"present{number}", *buffer)
        return binding

    def _read(self, prompt: EmbeddedPrompt, cache: Floats, wanted: int) -> Floats:
        """Fill one row of the cache, and return the logits after the last `wanted` tokens."""
        binding, total, found = self._bind(cache), len(prompt.values), []
        for first in range(0, total, _CHUNK):
            stop = min(first + _CHUNK, total)
            values, positions = prompt.values[None, first:stop], prompt.positions[None, first:stop]
            count = max(1, min(stop - first, stop - (total - wanted)))
            found.append(self._step(binding, values, positions, np.array([stop]), count))
        return np.concatenate(found)[-wanted:]

    def _step(
        self, binding: Any, values: Floats, positions: Integers, lengths: Integers, wanted: int
    ) -> Floats:
        """`lengths` counts each row's tokens with the new ones. Only one row may want several."""
        tokens = positions.size
        inputs: dict[str, Floats | Integers | NDArray[np.int32]] = {
            "values": np.ascontiguousarray(values.reshape(tokens, -1), np.float32),
            "positions": np.ascontiguousarray(positions, np.int64),
            "last": (lengths - 1).astype(np.int32),
            "longest": np.array([lengths.max()], np.int32),
            "wanted": np.arange(tokens - wanted * len(values), tokens, dtype=np.int64),
        }
        logits = np.empty((len(inputs["wanted"]), self._settings["vocabulary"]), np.float32)
        with self.session.reporting():
            for name, array in inputs.items():
                binding.bind_cpu_input(name, array)
            binding.bind_output("output", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
            self.session.load().run_with_iobinding(binding)
        return self.session.checked(logits)
