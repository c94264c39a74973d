"""A recogniser behind an OpenAI-compatible `/audio/transcriptions`."""

from __future__ import annotations

import io
import json
import math
import re
import wave
from collections.abc import Iterator
from typing import Any

import numpy as np

from vidsift.errors import AnswerError
from vidsift.models.served.connection import Connection
from vidsift.models.served.server import Server
from vidsift.video.sound import Samples
from vidsift.words.languages import language_code
from vidsift.words.levels import RATE
from vidsift.words.recognisers import Heard
from vidsift.words.sentences import Word

# From the most that a server can tell to the least. Some refuse the fields that they lack.
_FORMATS: tuple[dict[str, Any], ...] = (
    {"response_format": "verbose_json", "timestamp_granularities[]": ["word", "segment"]},
    {"response_format": "verbose_json"},
    {"response_format": "json"},
)
_WORD = re.compile(r"\s*[^\s。！？、，]*(?:[。！？、，]+|\S)")  # noqa: RUF001


class Served:
    def __init__(self, server: Server, model: str) -> None:
        self._name, self._model, self._formats = server.name, model, _FORMATS
        self._connection = Connection(server, too_large="let the server take files of 1 MB")

    def hear(self, samples: Samples, language: str | None, *, is_guess: bool) -> Heard:
        fields = {"model": self._model} | ({"language": language} if language else {})
        body = self._post(fields, _as_wav(samples))
        try:
            reply = json.loads(body)
            words = list(_words(reply, len(samples) / RATE))
            return Heard(language or language_code(reply.get("language")), words)
        except (ValueError, TypeError, KeyError, AttributeError):
            said = self._connection.one_line(body)
            raise AnswerError(f"{self._name} sent no transcript: {said}", "bad_reply") from None

    def _post(self, fields: dict[str, str], wav: bytes) -> str:
        formats, files = self._formats, {"file": ("speech.wav", wav, "audio/wav")}
        while True:
            try:
                body = self._connection.post(data=fields | formats[0], files=files)
            except AnswerError as error:
                if error.kind != "rejected" or not (formats := formats[1:]):
                    raise
            else:
                self._formats = formats
                return body


def _words(reply: dict[str, Any], seconds: float) -> Iterator[Word]:
    """The text has the punctuation, and the timed words have none, so each gives its part."""
    timed = reply.get("words") or []
    segments = reply.get("segments") or [{"start": 0, "end": seconds, "text": reply["text"]}]
    words = [word for segment in segments for word in _spread(segment)]
    for number, word in enumerate(words):
        times = timed[number] if len(timed) == len(words) else word._asdict()
        start, end = float(times["start"]), float(times["end"])
        if not math.isfinite(start + end):
            raise ValueError
        yield word._replace(start=start, end=max(start, end))


def _spread(segment: dict[str, Any]) -> Iterator[Word]:
    """Share a segment's time among its words, by their lengths."""
    text, start = " " + segment["text"].strip(), float(segment["start"])
    pace = (float(segment["end"]) - start) / len(text)
    probability = math.exp(min(segment.get("avg_logprob") or 0, 0))
    for word in _WORD.finditer(text):
        yield Word(start + pace * word.start(), start + pace * word.end(), word[0], probability)


def _as_wav(samples: Samples) -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype(np.int16).tobytes())
    return buffer.getvalue()
