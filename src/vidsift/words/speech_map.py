"""Where a sound track has speech, and in which language, found a section at a time.

A section begins at a pause just after each second minute. It depends only on the sound nearby, so
a stretch is cut into the same windows whether or not the rest of the recording was ever heard.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count, groupby
from typing import Any, NamedTuple, Protocol

from vidsift.video.sound import Samples, SoundReader
from vidsift.words.levels import RATE, levelled, mono
from vidsift.words.speech_models import SpeechModels
from vidsift.words.spoken_language import Evidence, gather_probabilities, likeliest_languages
from vidsift.words.voice import (
    WINDOW,
    Utterance,
    Window,
    find_utterances,
    longest_pause,
    pack_windows,
)

SECTION = 120 * RATE
_PAUSE_SEARCH = 15 * RATE
_LONGEST_SAMPLE = 6 * RATE  # of an utterance, for its language
_ENOUGH_TO_TELL_SECONDS = 30  # with less speech, a section's neighbours help to tell its language


class Remember(Protocol):
    def __call__(self, compute: Callable[[], object], *key: object) -> Any: ...


class Section(NamedTuple):
    number: int
    start: float
    end: float
    utterances: list[Utterance]  # their positions count from `start`
    is_last: bool


class SpeechMap:
    def __init__(self, reader: SoundReader, models: SpeechModels, remember: Remember) -> None:
        self._reader, self._models, self._remember = reader, models, remember
        self._sounds: dict[int, tuple[Samples, bool]] = {}

    def sections(self, start: float, end: float | None) -> Iterator[Section]:
        """Yield those that overlap the stretch."""
        first = int(start * RATE // SECTION)
        for number in count(first - (self._boundary(first) > start * RATE)):
            yield (section := self._section(number))
            if section.is_last or (end is not None and section.end >= end):
                return

    def windows(self, section: Section, language: str | None) -> list[tuple[str | None, Window]]:
        """No window holds two languages, as a recogniser would drop or translate one of them."""
        if language or self._models.server or not section.utterances:
            return [(language, window) for window in pack_windows(section.utterances)]
        spoken = zip(self._languages(section), section.utterances, strict=True)
        return [
            (code, window)
            for code, run in groupby(spoken, key=lambda pair: pair[0])
            for window in pack_windows([utterance for _, utterance in run])
        ]

    def sound(self, section: Section) -> Samples:
        return self._read(section.number)[0]

    def _boundary(self, number: int) -> int:
        def find() -> int:
            stereo, _ = self._reader.read(number * SECTION, number * SECTION + _PAUSE_SEARCH)
            ends_here = (length := stereo.shape[1]) < _PAUSE_SEARCH
            return length if ends_here else longest_pause(levelled(mono(stereo)))

        return number * SECTION + int(self._remember(find, "boundary", number)) if number else 0

    def _read(self, number: int) -> tuple[Samples, bool]:
        if number not in self._sounds:
            stereo, is_last = self._reader.read(self._boundary(number), self._boundary(number + 1))
            self._sounds = {n: held for n, held in self._sounds.items() if abs(n - number) <= 2}
            self._sounds[number] = levelled(mono(stereo)), is_last
        return self._sounds[number]

    def _section(self, number: int) -> Section:
        def find() -> tuple[list[Utterance], bool]:
            sound, is_last = self._read(number)
            return find_utterances(sound), is_last

        found, is_last = self._remember(find, "utterances", number)
        start, end = (self._boundary(each) / RATE for each in (number, number + 1))
        return Section(number, start, end, [Utterance(*each) for each in found], is_last)

    def _languages(self, section: Section) -> list[str]:
        own = self._evidence(section)
        before: list[Evidence] = []
        after: list[Evidence] = []
        if sum(each.seconds for each in own) < _ENOUGH_TO_TELL_SECONDS:
            if section.number:
                before = self._evidence(self._section(section.number - 1))
            if not section.is_last:
                after = self._evidence(self._section(section.number + 1))
        return likeliest_languages(before + own + after)[len(before) :][: len(own)]

    def _evidence(self, section: Section) -> list[Evidence]:
        def detect(number: int) -> dict[str, float]:
            first, *_, last = section.utterances[number]
            first += max(0, last - first - _LONGEST_SAMPLE) // 2
            sample = self.sound(section)[first:last][:_LONGEST_SAMPLE]
            # Whisper is surest with a whole window, so a few utterances share one between them.
            return detector().language_probabilities(sample, WINDOW // len(lengths))

        lengths, detector = (
            [each.seconds for each in section.utterances],
            cache(self._models.detector),
        )
        gather = partial(gather_probabilities, lengths, detect)
        found = self._remember(gather, "languages", section.number, self._models.identity)
        return list(map(Evidence, lengths, found))
