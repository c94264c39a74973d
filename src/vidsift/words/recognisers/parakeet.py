"""NVIDIA's Parakeet TDT (CC BY 4.0), on onnx-asr."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from vidsift.errors import ModelError, first_line
from vidsift.models.onnx.store import converted_model
from vidsift.models.onnx_model import choose_providers, import_runtime, open_on_gpu
from vidsift.video.sound import Samples
from vidsift.words.recognisers import Heard, windows_at_once
from vidsift.words.sentences import Word

_CPU = ["CPUExecutionProvider"]
_LONGEST_TOKEN = 0.32  # seconds: the model gives a token four of its frames at most


class Parakeet:
    """It tells its languages apart by itself, and cannot be told which one to hear."""

    def __init__(self, name: str, threads: int) -> None:
        self._name, folder = name, download(name)
        providers = choose_providers(import_runtime().get_available_providers(), "auto")
        try:
            self._model = _on_gpu(folder, providers) or _open(folder, threads, _CPU)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"cannot load {name}: {first_line(error)}") from None

    def hear(self, samples: Samples, language: str | None, *, is_guess: bool) -> Heard:
        try:
            result = self._model.recognize(samples)
        except Exception as error:
            raise ModelError(f"cannot run {self._name}: {first_line(error)}") from None
        return Heard(language, list(_words(result.tokens, result.timestamps, result.logprobs)))


def _words(tokens: list[str], times: list[float], logprobs: list[float]) -> Iterator[Word]:
    starts = [n for n, token in enumerate(tokens) if n == 0 or token.startswith(" ")]
    for first, after in zip(starts, [*starts[1:], len(tokens)], strict=False):
        # A full stop may come well into the pause, so it does not time its word.
        spoken = [n for n in range(first, after) if any(map(str.isalnum, tokens[n]))]
        end = min([times[max(spoken, default=first)] + _LONGEST_TOKEN, *times[after : after + 1]])
        text = "".join(token for token in tokens[first:after] if not token.startswith("<"))
        probability = fmean(np.exp(logprobs[first:after]))
        yield Word(times[first], end, text if first else f" {text.lstrip()}", probability)


def _open(folder: Path, threads: int, providers: list[str]) -> Any:
    options = import_runtime().SessionOptions()
    options.intra_op_num_threads = threads // windows_at_once(threads)
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # It keeps a plan for each length of window.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    from onnx_asr import load_model

    return load_model(
        "nemo-conformer-tdt",
        folder,
        quantization="int8" if providers == _CPU else None,
        sess_options=options,
        providers=providers,
    ).with_timestamps()


def _on_gpu(folder: Path, providers: list[str]) -> Any:
    """Where a GPU's provider fails, ONNX Runtime would run the GPU's graph on the CPU, in 6 GB."""
    if providers == _CPU:
        return None
    runtime, decoder = import_runtime(), folder / "decoder_joint-model.onnx"
    probe = open_on_gpu(runtime, decoder, runtime.SessionOptions(), providers)
    return None if probe.get_providers() == _CPU else _open(folder, 2, providers)


def download(name: str) -> Path:
    return converted_model(name, "parakeet_tdt").file("")


load = Parakeet
