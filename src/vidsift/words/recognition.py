"""Recognise the speech of a recording a window at a time, and store each step with the video."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from vidsift.cache import Parts
from vidsift.progress import Progress
from vidsift.video.recording import Recording, Track
from vidsift.video.sound import Samples, SoundReader
from vidsift.words.cue import Cue
from vidsift.words.languages import in_one_script, language_code
from vidsift.words.levels import RATE
from vidsift.words.recognisers import Heard, Recogniser, windows_at_once
from vidsift.words.sentences import Word, sentence_cues, without_lone_murmurs
from vidsift.words.sound_tracks import choose_track, speech_seconds
from vidsift.words.speech_map import Section, SpeechMap
from vidsift.words.speech_models import SpeechModels
from vidsift.words.transcript import Transcript
from vidsift.words.voice import Window

METHOD = 5  # raise it whenever a stored step changes, so that older ones are not used
_HEARINGS = 3  # of a window: the first, and then of what was passed over
# A word's mean probability is 0.8 to 0.95 in good transcripts, and 0.6 to 0.7 in garbled ones.
_SURE_OF_WORDS, _ENOUGH_WORDS = 0.75, 30


class _NotStoredError(Exception):
    pass


class _Step(NamedTuple):
    """The recording is heard up to `end` once this is done."""

    end: float
    model: str | None = None
    heard: Future[Any] | None = None

    @property
    def is_done(self) -> bool:
        return self.heard is None or self.heard.done()


class Recognition:
    """One stretch of a recording. A model is loaded only for speech that is not stored yet."""

    def __init__(
        self,
        recording: Recording,
        models: SpeechModels,
        language_tag: str | None,
        start: float,
        end: float | None,
        *,
        stored_only: bool,
    ) -> None:
        self._recording, self._models, self._start, self._end = recording, models, start, end
        self._tag, self._language = language_tag, language_code(language_tag)
        self._parts, self._stored_only = Parts(recording.content_id), stored_only
        self.heard_until: float | None = start  # None once the stretch is complete

    def transcript(
        self, tracks: Sequence[Track], progress: Progress, on_cue: Callable[[Cue], None]
    ) -> Transcript:
        length = min(self._recording.duration, self._end or math.inf) - self._start
        total = max(1, round(length)) if length < math.inf else 1
        cues: list[Cue] = []
        probabilities: list[float] = []
        models: dict[str, None] = {}
        warnings: tuple[str, ...] = ()
        progress(0, total)
        with suppress(_NotStoredError):
            track, warnings = self._track(tracks)
            with closing(self._steps(track)) as steps:
                for step in steps:
                    if step.heard and step.model:
                        language, stored = step.heard.result()
                        words = [Word(*word) for word in stored]
                        probabilities += (word.probability for word in words)
                        for cue in self._cues(words, language, step.end):
                            models[step.model] = None
                            cues.append(cue)
                            on_cue(cue)
                    self.heard_until = max(self._start, step.end)
                    progress(min(total, round(self.heard_until - self._start)), total)
            self.heard_until = None
            progress(total, total)
        name = " and ".join(models) or self._models.name_for(self._language or "en")
        warnings += self._doubts(name, cues, probabilities)
        language = _main_language(cues) or self._language
        return Transcript(self._recording.name, (*cues,), language, "recognised", name, warnings)

    def _cues(self, words: list[Word], language: str | None, window_end: float) -> Iterator[Cue]:
        for cue in without_lone_murmurs(list(sentence_cues(words, window_end))):
            if cue.overlaps(self._start, self._end):
                text = in_one_script(cue.text, self._tag or language)
                yield replace(cue, text=text, language=language)

    def _doubts(self, name: str, cues: list[Cue], probabilities: list[float]) -> tuple[str, ...]:
        advice = ": the default follows the language" if self._models.name else ""
        if unknown := {cue.language or "" for cue in cues if self._models.lacks(cue.language)}:
            return (f"{name} does not know the language {', '.join(sorted(unknown))}{advice}",)
        if len(probabilities) >= _ENOUGH_WORDS and fmean(probabilities) < _SURE_OF_WORDS:
            return (f"{name} was unsure of many words{advice}",)
        return ()

    def _track(self, tracks: Sequence[Track]) -> tuple[Track, tuple[str, ...]]:
        if len(tracks) == 1:
            return tracks[0], ()
        compute = partial(speech_seconds, self._recording, tracks)
        seconds = self._remember([track.index for track in tracks], compute, "seconds")
        return choose_track(
            self._recording, dict(zip(tracks, seconds, strict=True)), self._language
        )

    def _steps(self, track: Track) -> Generator[_Step, None, None]:
        """The next windows are found and begun while the caller waits for an earlier one."""
        at_once, loaded = windows_at_once(self._models.threads), None
        pending: deque[_Step] = deque()
        with ExitStack() as opened:
            reader = opened.enter_context(closing(SoundReader(self._recording, track, RATE)))
            opened.callback((pool := ThreadPoolExecutor(at_once)).shutdown, cancel_futures=True)
            speech = SpeechMap(reader, self._models, partial(self._remember, track.index))
            for section in speech.sections(self._start, self._end):
                for language, window in speech.windows(section, self._language):
                    start, end = section.start + window.start, section.start + window.end
                    if not Cue(start, end, "").overlaps(self._start, self._end):
                        continue
                    model = self._models.name_for(language)
                    while pending and model != loaded:  # so that one model is in memory at a time
                        yield pending.popleft()
                    heard = self._begin(pool, track, speech, section, window, language)
                    pending.append(_Step(end, loaded := model, heard))
                    yield from _take_due(pending, at_once)
                pending.append(_Step(section.end))
                yield from _take_due(pending, at_once)
            yield from pending

    def _begin(
        self,
        pool: ThreadPoolExecutor,
        track: Track,
        speech: SpeechMap,
        section: Section,
        window: Window,
        language: str | None,
    ) -> Future[Any]:
        is_guess = self._language is None
        model = self._models.identity, self._models.name_for(language)
        key = (
            "speech",
            METHOD,
            track.index,
            section.start,
            window.utterances,
            model,
            language,
            is_guess,
        )
        if (stored := self._stored(*key)) is not None:
            (done := Future[Any]()).set_result(stored)
            return done
        recogniser, sound = self._models.recogniser(language), speech.sound(section)

        def hear() -> Heard:
            heard = _hear_all(recogniser, sound, window, language, is_guess)
            return heard._replace(words=[word.shifted(section.start) for word in heard.words])

        return pool.submit(self._parts.remember, hear, *key)

    def _remember(self, tracks: object, compute: Callable[[], object], *step: object) -> Any:
        key = "speech", METHOD, tracks, *step
        return (
            self._parts.remember(compute, *key) if (value := self._stored(*key)) is None else value
        )

    def _stored(self, *key: object) -> Any:
        if (value := self._parts.get(*key)) is None and self._stored_only:
            raise _NotStoredError
        return value


def _hear_all(
    recogniser: Recogniser, sound: Samples, window: Window, language: str | None, is_guess: bool
) -> Heard:
    """Recognisers pass over a voice now and then, most of all that of another speaker."""
    words: list[Word] = []
    for _ in range(_HEARINGS):
        language, fresh = recogniser.hear(window.cut_from(sound), language, is_guess=is_guess)
        placed, is_guess = [window.place(word) for word in fresh], False
        words += placed
        if (rest := window.unheard(placed)) is None or rest == window:
            break
        window = rest
    return Heard(language, sorted(words, key=lambda word: word.start))


def _take_due(pending: deque[_Step], at_once: int) -> Iterator[_Step]:
    """Take the steps that are done, and those that must be before more are begun."""
    while pending:
        busy = sum(not step.is_done for step in pending)
        if busy <= at_once and not pending[0].is_done:
            return
        yield pending.popleft()


def _main_language(cues: Sequence[Cue]) -> str | None:
    lengths = Counter[str | None]()
    for cue in cues:
        lengths[cue.language] += round(1000 * (cue.end - cue.start))
    return max(lengths, key=lengths.__getitem__, default=None)
