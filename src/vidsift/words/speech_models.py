"""Which model detects the language of speech, and which one hears each language."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import cast

from vidsift.errors import ModelError
from vidsift.models import PARAKEET
from vidsift.models.served.server import Server
from vidsift.words import LANGUAGE_DETECTOR, WHISPER_BASE, WHISPER_TURBO
from vidsift.words.recognisers import Recogniser, Slot, family_of, state_of, whisper

PARAKEET_LANGUAGES = frozenset(
    "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905
)
_SERVED_DEFAULT = "whisper-1"
_PEAK_MB = {None: 2000, PARAKEET: 1500, WHISPER_TURBO: 2000, WHISPER_BASE: 700}
_SERVED_PEAK_MB = 400

# Both defaults together would take over 2 GB, so they take turns.
_recogniser, _detector = Slot(), Slot()


@dataclass(frozen=True)
class SpeechModels:
    """Without a `name` or a `server`, the model follows the language."""

    name: str | None
    server: Server | None
    threads: int

    @cached_property
    def identity(self) -> tuple[str | None, ...]:
        if self.server:
            return self.name, self.server.name
        return (self.name, state_of(self.name)) if self.name else (LANGUAGE_DETECTOR,)

    @property
    def memory(self) -> int | None:
        """The peak of a process that listens, in bytes, where that is known."""
        megabytes = _SERVED_PEAK_MB if self.server else _PEAK_MB.get(self.name)
        return megabytes and megabytes << 20

    def name_for(self, language: str | None) -> str:
        if self.server:
            return self.name or _SERVED_DEFAULT
        return self.name or (PARAKEET if language in PARAKEET_LANGUAGES else WHISPER_TURBO)

    def lacks(self, language: str | None) -> bool:
        """Parakeet takes no language, so only we can tell that it does not know one."""
        return self.name == PARAKEET and not self.server and language not in PARAKEET_LANGUAGES

    def check(self, language: str | None) -> None:
        if language and self.lacks(language):
            cause = f"{self.name} does not know the language {language}"
            raise ModelError(cause, "unsupported_model")

    def recogniser(self, language: str | None) -> Recogniser:
        if self.server:
            return self._served
        return _recogniser.load(self.name_for(language), self.threads)

    def detector(self) -> whisper.Whisper:
        """A Whisper that was named detects for itself, so that no second model is needed."""
        if self.name and family_of(self.name) is whisper:
            return cast(whisper.Whisper, _recogniser.load(self.name, self.threads))
        return cast(whisper.Whisper, _detector.load(LANGUAGE_DETECTOR, self.threads))

    @cached_property
    def _served(self) -> Recogniser:
        from vidsift.words.recognisers.served import Served

        assert self.server
        return Served(self.server, self.name_for(None))
