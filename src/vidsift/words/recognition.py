"""Recognise the speech of a sound track, a window at a time, and keep the result in the cache."""

from __future__ import annotations

import hashlib
import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from itertools import chain

from vidsift.cache import key_of, recall_json, store_json
from vidsift.errors import ModelError
from vidsift.progress import Progress
from vidsift.video.recording import Recording, Track
from vidsift.video.sound import read_sound
from vidsift.words.cue import Cue
from vidsift.words.sentences import Word, sentence_cues
from vidsift.words.transcript import Transcript
from vidsift.words.voice import RATE, Window, speech_windows
from vidsift.words.whisper import Whisper, load_whisper
from vidsift.words.whisper_files import state_of

METHOD = 2  # raise it whenever the cues change, so that cached ones are not used
_CONTEXT_SECONDS = 5  # heard on both sides of a stretch, so that no word is cut
_SEARCH_LEAD_SECONDS = 200
# A word's mean probability is 0.8 to 0.95 in good transcripts, and 0.6 to 0.7 in garbled ones.
_SURE_OF_WORDS, _ENOUGH_WORDS = 0.75, 30
_SURE_OF_LANGUAGE, _LANGUAGE_WINDOWS = 0.7, 3


class Recognition:
    """One track of one recording. The model is loaded only when there is a voice to hear."""

    def __init__(self, recording: Recording, track: Track, model: str, threads: int) -> None:
        self._recording, self._track = recording, track
        self._model, self._threads = model, threads
        self._words, self._probability_sum = 0, 0.0
        self._method = METHOD, model, state_of(model)

    def transcript(
        self,
        language: str | None,
        start: float,
        end: float | None,
        progress: Progress,
        on_cue: Callable[[Cue], None],
    ) -> Transcript:
        content = self._recording.content_id
        key, key_of_whole = (
            key_of("transcript", self._method, content, self._track.index, language, *stretch)
            for stretch in ((start, end), (0.0, None))
        )
        # An edit of plain sound keeps the file's size, and so may keep its id.
        stored = self._recording.has_video and (recall_json(key_of_whole) or recall_json(key))
        if stored:
            transcript = Transcript.from_dict(stored | {"source": self._recording.name})
            transcript = transcript.between(start, end)
            for cue in transcript.cues:
                on_cue(cue)
            return transcript
        detected, heard = self._listen(language, start, end, progress)
        cues = []
        with closing(heard):
            for cue in heard:
                if cue.text and cue.overlaps(start, end):
                    cues.append(cue)
                    on_cue(cue)
        language = detected if cues else language
        transcript = Transcript(
            self._recording.name, tuple(cues), language, "recognised", self._model, self._doubts()
        )
        store_json(key, transcript.to_dict() | {"source": None})
        return transcript

    def _doubts(self) -> tuple[str, ...]:
        if self._words >= _ENOUGH_WORDS and self._probability_sum < _SURE_OF_WORDS * self._words:
            return (f"{self._model} was unsure of many words: a larger --model hears better",)
        return ()

    def _listen(
        self, language: str | None, start: float, end: float | None, progress: Progress
    ) -> tuple[str | None, Generator[Cue, None, None]]:
        first = max(0.0, start - _CONTEXT_SECONDS)
        last = None if end is None else end + _CONTEXT_SECONDS
        length = min(self._recording.duration, end or math.inf) - first
        total, done = max(1, round(length)) if length < math.inf else 1, 0

        def report(seconds: float) -> None:
            nonlocal done
            done = max(done, round(min(seconds, total)))
            progress(done, total)

        def report_search(seconds: float) -> None:
            """The search for a voice runs ahead of the model, but is all there is in music."""
            report(seconds - _SEARCH_LEAD_SECONDS)

        report(0)
        sound = read_sound(self._recording, self._track, first, last, rate=RATE)
        windows = speech_windows((block[0] for block in sound), report_search)
        if language is None:
            language, windows = self._detect_language(windows)

        def words() -> Iterator[Word]:
            for window, heard in self._heard(windows, language) if language else ():
                for word in map(window.place, heard):
                    self._words += 1
                    self._probability_sum += word.probability
                    yield word._replace(start=first + word.start, end=first + word.end)
                report(window.end)
            report(math.inf)

        return language, sentence_cues(words())

    def _detect_language(self, windows: Iterator[Window]) -> tuple[str | None, Iterator[Window]]:
        """Also return the windows again, from the first."""
        seen: list[Window] = []
        votes: Counter[str] = Counter()
        for window in windows:
            seen.append(window)
            key = self._key_of(window, "language")
            if (probabilities := recall_json(key)) is None:
                probabilities = self._whisper.language_probabilities(window.samples)
                store_json(key, probabilities)
            votes.update(probabilities)
            if max(votes.values()) >= _SURE_OF_LANGUAGE or len(seen) == _LANGUAGE_WINDOWS:
                break
        return max(votes, key=votes.__getitem__, default=None), chain(seen, windows)

    def _heard(
        self, windows: Iterator[Window], language: str
    ) -> Iterator[tuple[Window, list[Word]]]:
        """Each window is cached by its samples, so a run that was stopped goes on where it was."""
        pending: deque[tuple[Window, str, Future[list[Word]]]] = deque()

        def finish() -> tuple[Window, list[Word]]:
            window, key, future = pending.popleft()
            store_json(key, future.result())
            return window, future.result()

        at_once = Whisper.windows_at_once(self._threads)
        pool = ThreadPoolExecutor(at_once)
        try:
            for window in windows:
                key = self._key_of(window, language)
                if (stored := recall_json(key)) is None:
                    if not self._whisper.knows(language):
                        cause = f"{self._model} does not know the language {language}"
                        raise ModelError(cause, "unsupported_model")
                    future = pool.submit(self._whisper.words, window.samples, language)
                else:
                    future = Future()
                    future.set_result([Word(*word) for word in stored])
                pending.append((window, key, future))
                while pending and (pending[0][2].done() or len(pending) > at_once):
                    yield finish()
            while pending:
                yield finish()
        finally:
            pool.shutdown(cancel_futures=True)

    @cached_property
    def _whisper(self) -> Whisper:
        return load_whisper(self._model, self._threads)

    def _key_of(self, window: Window, asked: str) -> str:
        return key_of(
            "speech", self._method, asked, hashlib.sha256(window.samples.data).hexdigest()
        )
