"""Whisper, on faster-whisper."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from vidsift.errors import ModelError, first_line
from vidsift.video.sound import Samples
from vidsift.words.levels import RATE, quietest_moment
from vidsift.words.recognisers import Heard, windows_at_once
from vidsift.words.sentences import Word
from vidsift.words.voice import WINDOW
from vidsift.words.whisper_files import mended_files, runnable_folder

_WHISPERS_CODES = {"jv": "jw"}
_GUESS_ODDS = 10  # how much likelier another language must be to replace the guess
# Whisper wavers between these from one window to the next, and the guess rests on several.
_SOUND_ALIKE = {"hi", "ur"}, {"id", "ms"}, {"no", "nn"}, {"bs", "hr", "sr"}
_MOST_TOKENS = 440  # the decoder has 448 positions, and CTranslate2 by default uses half of them
_SHORTEST_HALVED = 4 * RATE
# The voice detector also passes groans and crashes, for which Whisper writes "Yeah." or "Hmmm".
_NO_SPEECH, _WORDS_IN_A_NOISE = 0.5, 4
_LOOP = re.compile(r"(\S.{1,80}?)(?:\s*\1){4,}")
_OPENING_MARKS, _CLOSING_MARKS = "\"'“¿([{-", "\"'.。,，!！?？:：”)]}、"  # noqa: RUF001


class Whisper:
    def __init__(self, name: str, threads: int) -> None:
        self._name = name
        folder = runnable_folder(name)
        with self._reporting("load"):
            self._model = _on_gpu(folder) or _open(folder, threads, "cpu", "int8")

    def language_probabilities(self, samples: Samples, shortest: int) -> dict[str, float]:
        """Pad only to `shortest` samples, as Whisper's usual 30 s take many times as long."""
        if not self._model.model.is_multilingual:
            return {"en": 1.0}
        with self._reporting("run"):
            length = min(max(len(samples) + RATE, shortest), WINDOW)
            return self._languages(self._encoded(samples, length))

    def hear(self, samples: Samples, language: str | None, *, is_guess: bool) -> Heard:
        with self._reporting("run"):
            encoded = self._encoded(samples, WINDOW)
            if not self._model.model.is_multilingual:
                language = language or "en"
            elif is_guess or language is None:
                language = _second_opinion(self._languages(encoded), language)
            return Heard(language, self._words(samples, encoded, self._tokenizer(language)))

    def _encoded(self, samples: Samples, length: int) -> Any:
        features = self._model.feature_extractor(np.pad(samples, (0, length - len(samples))))
        return self._model.encode(np.ascontiguousarray(features[:, :-1]))

    def _languages(self, encoded: Any) -> dict[str, float]:
        usual = {own: code for code, own in _WHISPERS_CODES.items()}
        [found] = self._model.model.detect_language(encoded)
        return {usual.get(token[2:-2], token[2:-2]): probability for token, probability in found}

    def _tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        code, vocabulary = _WHISPERS_CODES.get(language, language), self._model.hf_tokenizer
        if code not in self._model.supported_languages or not vocabulary.token_to_id(f"<|{code}|>"):
            cause = f"{self._name} does not know the language {language}"
            raise ModelError(cause, "unsupported_model")
        return Tokenizer(vocabulary, self._model.model.is_multilingual, "transcribe", code)

    def _words(self, samples: Samples, encoded: Any, tokenizer: Any) -> list[Word]:
        tokens, no_speech = self._generate(encoded, tokenizer)
        if _LOOP.search(tokenizer.decode(tokens)):
            # Greedy decoding can get stuck. Unlike the usual sampling, this retry is repeatable.
            tokens, no_speech = self._generate(encoded, tokenizer, no_repeat_ngram_size=4)
        if len(tokens) >= _MOST_TOKENS and len(samples) >= _SHORTEST_HALVED:
            return self._words_of_halves(samples, tokenizer)
        seconds = len(samples) / RATE
        segment: dict[str, Any] = {"seek": 0, "start": 0.0, "end": seconds, "tokens": tokens}
        frames = max(2, len(samples) // self._model.feature_extractor.hop_length)
        self._model.add_word_timestamps(
            [[segment]], tokenizer, encoded, frames, _OPENING_MARKS, _CLOSING_MARKS, 0.0
        )
        words = [
            Word(float(w["start"]), float(w["end"]), _whole(w["word"]), float(w["probability"]))
            for w in segment["words"]
        ]
        return [] if no_speech > _NO_SPEECH and len(words) <= _WORDS_IN_A_NOISE else words

    def _words_of_halves(self, samples: Samples, tokenizer: Any) -> list[Word]:
        """In scripts that take many tokens a word, the decoder runs out before the window ends."""
        third = len(samples) // 3
        cut = third + quietest_moment(samples[third : 2 * third])
        early, late = (
            self._words(half, self._encoded(half, WINDOW), tokenizer)
            for half in (samples[:cut], samples[cut:])
        )
        return early + [word.shifted(cut / RATE) for word in late]

    def _generate(self, encoded: Any, tokenizer: Any, **search: int) -> tuple[list[int], float]:
        from faster_whisper.transcribe import get_suppressed_tokens

        [result] = self._model.model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
            beam_size=1,
            max_length=2 * _MOST_TOKENS,
            return_no_speech_prob=True,
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            **search,
        )
        return result.sequences_ids[0], result.no_speech_prob

    @contextmanager
    def _reporting(self, step: str) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, ValueError, OSError) as error:
            raise ModelError(f"cannot {step} {self._name}: {first_line(error)}") from None


def _second_opinion(probabilities: dict[str, float], guess: str | None) -> str:
    alike = next((group for group in _SOUND_ALIKE if guess in group), {guess})
    support = sum(probability for code, probability in probabilities.items() if code in alike)
    best = max(probabilities, key=probabilities.__getitem__)
    return guess if guess and _GUESS_ODDS * support >= probabilities[best] else best


def _open(folder: Path, threads: int, device: str, compute_type: str) -> Any:
    from faster_whisper import WhisperModel

    at_once = windows_at_once(threads)
    return WhisperModel(
        str(folder),
        device=device,
        compute_type=compute_type,
        cpu_threads=threads // at_once,
        num_workers=at_once,
        files=mended_files(folder),
    )


def _on_gpu(folder: Path) -> Any:
    """A GPU without NVIDIA's libraries, or without room, shows that only when it is first used."""
    from ctranslate2 import get_cuda_device_count

    with suppress(RuntimeError, ValueError):
        if get_cuda_device_count():
            model = _open(folder, 2, "cuda", "auto")
            model.encode(model.feature_extractor(np.zeros(RATE, np.float32)))
            return model
    return None


download, load = runnable_folder, Whisper


def _whole(text: str) -> str:
    """Whisper writes bytes, and now and then only a part of a letter."""
    return text.replace("\N{REPLACEMENT CHARACTER}", "")
