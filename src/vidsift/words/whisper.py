"""Whisper on faster-whisper: the language and the timed words of one window of sound."""

from __future__ import annotations

import re
import threading
from functools import lru_cache
from typing import Any

from vidsift.errors import ModelError, first_line, needs_extra
from vidsift.video.sound import Samples
from vidsift.words.sentences import Word
from vidsift.words.voice import RATE
from vidsift.words.whisper_files import runnable_folder, state_of

_WHISPERS_CODES = {"jv": "jw"}
_UNHEARD_SECONDS = 2.0  # with this much left after the last word, Whisper stopped early
# The voice detector also passes groans and crashes, for which Whisper writes "Yeah." or "Hmmm".
_NO_SPEECH, _WORDS_IN_A_NOISE = 0.5, 4
_LOOP = re.compile(r"(\S.{1,80}?)(?:\s*\1){4,}")
# Greedy decoding can get stuck on a phrase. Unlike the usual sampling, this retry is repeatable.
_GREEDY: dict[str, Any] = {"beam_size": 1}
_OUT_OF_A_LOOP: dict[str, Any] = {"beam_size": 1, "no_repeat_ngram_size": 4}

_loading = threading.Lock()


class Whisper:
    def __init__(self, name: str, threads: int) -> None:
        with needs_extra("words", "recognising speech"):
            from faster_whisper import WhisperModel

        folder, at_once = runnable_folder(name), self.windows_at_once(threads)
        try:
            self._model = WhisperModel(
                str(folder),
                device="cpu",
                compute_type="int8",
                cpu_threads=threads // at_once,
                num_workers=at_once,
            )
        except (RuntimeError, ValueError, OSError) as error:
            raise ModelError(f"cannot load {name}: {first_line(error)}") from None

    @staticmethod
    def windows_at_once(threads: int) -> int:
        """Two windows use two cores better than one window does. More would fill the memory."""
        return min(2, threads)

    def knows(self, language: str) -> bool:
        return _WHISPERS_CODES.get(language, language) in self._model.supported_languages

    def language_probabilities(self, samples: Samples) -> dict[str, float]:
        if not self._model.model.is_multilingual:
            return {"en": 1.0}
        usual = {own: code for code, own in _WHISPERS_CODES.items()}
        return {usual.get(code, code): p for code, p in self._model.detect_language(samples)[2]}

    def words(self, samples: Samples, language: str) -> list[Word]:
        """Times count from the start of `samples`, which last 30 s at most."""
        words = self._decode(samples, language, _GREEDY)
        if _LOOP.search("".join(word.text for word in words)):
            words = self._decode(samples, language, _OUT_OF_A_LOOP)
        return words

    def _decode(self, samples: Samples, language: str, search: dict[str, Any]) -> list[Word]:
        segments, _ = self._model.transcribe(
            samples,
            language=_WHISPERS_CODES.get(language, language),
            temperature=0.0,
            no_speech_threshold=_NO_SPEECH,
            without_timestamps=True,
            word_timestamps=True,
            condition_on_previous_text=False,
            **search,
        )
        words: list[Word] = []
        # Each further segment is a whole pass of the model over what follows the last word.
        for segment in segments:
            heard = [
                Word(float(w.start), float(w.end), w.word, float(w.probability))
                for w in segment.words
            ]
            if segment.no_speech_prob > _NO_SPEECH and len(heard) <= _WORDS_IN_A_NOISE:
                break
            words += heard
            if words and len(samples) / RATE - words[-1].end < _UNHEARD_SECONDS:
                break
        return words


def load_whisper(name: str, threads: int) -> Whisper:
    """The last model stays loaded, until its folder changes."""
    with _loading:
        return _loaded(name, state_of(name), threads)


@lru_cache(maxsize=1)
def _loaded(name: str, state: str | None, threads: int) -> Whisper:
    return Whisper(name, threads)
