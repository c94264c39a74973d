"""Find the speech in sound, and pack it into the windows that a recogniser hears.

Recognisers invent words in music and silence, and time is spent on those for nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from vidsift.models.onnx_model import import_runtime
from vidsift.video.sound import Samples
from vidsift.words.cue import ends_sentence
from vidsift.words.levels import RATE, quietest_moment
from vidsift.words.sentences import Word

WINDOW = 30 * RATE

_MARGIN = int(0.3 * RATE)  # kept around a voice, for its soft first and last sounds
_FRAME = 512  # samples, for which the detector gives one probability
_FRESH_START_FRAMES, _OVERLAP_FRAMES = 250, 50
# A voice is a run of frames above the first probability that reaches the second.
_MAY_BE_VOICE, _IS_VOICE = 0.15, 0.5
_SHORTEST_PAUSE = _SHORTEST_VOICE = int(0.2 * RATE)
_LONGEST_UTTERANCE = 28 * RATE
_FULL_ENOUGH = 22 * RATE  # from here on, a window ends at the longest pause
_END_SLACK = int(0.05 * RATE)
# Seconds of voice without a word that were passed over: a part of an utterance, a whole one, and
# all of them together.
_UNHEARD_PART, _UNHEARD_WHOLE, _UNHEARD_IN_ALL = 1.5, 0.6, 1.0


class Utterance(NamedTuple):
    """A voice between two pauses, inside margins. Positions count samples."""

    first: int
    voice_start: int
    voice_end: int
    last: int

    @property
    def seconds(self) -> float:
        return (self.voice_end - self.voice_start) / RATE


@dataclass(frozen=True)
class Window:
    """Utterances, which are heard joined end to end."""

    utterances: tuple[Utterance, ...]

    @property
    def start(self) -> float:
        return self.utterances[0].first / RATE

    @property
    def end(self) -> float:
        return self.utterances[-1].last / RATE

    def cut_from(self, sound: Samples) -> Samples:
        return np.concatenate([sound[each.first : each.last] for each in self.utterances])

    def place(self, word: Word) -> Word:
        """Turn a word's times in this window into times in the sound, inside one utterance.

        Whisper counts a pause to the word after it, so a word's end tells its utterance. Only the
        last word of a sentence may run on into the pause.
        """
        start, end = word.start * RATE, word.end * RATE
        telling = (start + end) / 2 if ends_sentence(word.text) else max(start, end - _END_SLACK)
        telling = max(telling, end - 2 * _MARGIN)
        position = 0
        for utterance in self.utterances:
            shift = utterance.first - position
            position += utterance.last - utterance.first
            if telling < position:
                break
        voice = utterance.voice_start, utterance.voice_end
        first, last = np.clip([start + shift, end + shift], *voice) / RATE
        return word._replace(start=round(float(first), 3), end=round(float(last), 3))

    def unheard(self, words: Sequence[Word]) -> Window | None:
        """Return the voices in which none of these placed words lies, if there are any."""
        spans = sorted((round(word.start * RATE), round(word.end * RATE)) for word in words)
        left_out = []
        for first, start, end, last in self.utterances:
            for word_start, word_end in spans:
                if word_end >= start and word_start <= end:
                    left_out.append(Utterance(first, start, word_start, word_start))
                    first = start = word_end
            left_out.append(Utterance(first, start, end, last))
        unheard = tuple(
            each
            for each in left_out
            if each.seconds >= (_UNHEARD_WHOLE if each in self.utterances else _UNHEARD_PART)
        )
        return Window(unheard) if sum(each.seconds for each in unheard) >= _UNHEARD_IN_ALL else None


def find_utterances(sound: Samples) -> list[Utterance]:
    voices, taken, found = _voices(sound), 0, []
    next_starts = [*(start for start, _ in voices[1:]), 2 * len(sound)]
    for (start, end), next_start in zip(voices, next_starts, strict=False):
        first = max(taken, start - _MARGIN)
        taken = min(end + _MARGIN, (end + next_start) // 2, len(sound))
        found.append(Utterance(first, start, end, taken))
    return found


def longest_pause(sound: Samples) -> int:
    """Return its middle. A long pause is the likeliest end of a sentence."""
    edges = [0, *(edge for voice in _voices(sound) for edge in voice), len(sound)]
    start, end = max(zip(edges[::2], edges[1::2], strict=True), key=lambda gap: gap[1] - gap[0])
    is_a_pause = end - start >= _SHORTEST_PAUSE
    return (start + end) // 2 if is_a_pause else quietest_moment(sound)


def pack_windows(utterances: Sequence[Utterance]) -> Iterator[Window]:
    while utterances:
        count = _best_count(utterances)
        yield Window(tuple(utterances[:count]))
        utterances = utterances[count:]


def _best_count(utterances: Sequence[Utterance]) -> int:
    lengths = list(accumulate(each.last - each.first for each in utterances))
    if lengths[-1] <= WINDOW:
        return len(utterances)
    fitting = [count for count in range(1, len(utterances)) if lengths[count - 1] <= WINDOW]
    full = [count for count in fitting if lengths[count - 1] >= _FULL_ENOUGH] or fitting[-1:]
    return max(full, key=lambda n: utterances[n].voice_start - utterances[n - 1].voice_end)


def _voices(samples: Samples) -> list[tuple[int, int]]:
    """Return each start and end, by Silero's detector, which comes with faster-whisper."""
    voices: list[tuple[int, int]] = []
    for start, end in _runs_of_voice(_voice_probabilities(samples)) if samples.any() else ():
        if voices and start - voices[-1][1] < _SHORTEST_PAUSE:
            start = voices.pop()[0]
        voices.append((start, min(end, len(samples))))
    long_enough = (voice for voice in voices if voice[1] - voice[0] >= _SHORTEST_VOICE)
    return [piece for voice in long_enough for piece in _fitting_a_window(samples, *voice)]


def _voice_probabilities(samples: Samples) -> Samples:
    """The detector grows deaf to a voice that is unlike those before it, so it starts afresh."""
    import_runtime()  # with its telemetry off, before faster-whisper imports it
    from faster_whisper.vad import get_vad_model

    frames = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME)
    probabilities = np.zeros(len(frames), np.float32)
    for first in range(0, len(frames), _FRESH_START_FRAMES):
        run = slice(first, first + _FRESH_START_FRAMES + _OVERLAP_FRAMES)
        found = get_vad_model()(frames[run].flatten()).ravel()
        probabilities[run] = np.maximum(probabilities[run], found)
    return probabilities


def _runs_of_voice(probabilities: Samples) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(probabilities >= _MAY_BE_VOICE, prepend=False, append=False))
    for first, after in edges.reshape(-1, 2).tolist():
        if probabilities[first:after].max() >= _IS_VOICE:
            yield first * _FRAME, after * _FRAME


def _fitting_a_window(samples: Samples, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > _LONGEST_UTTERANCE:
        earliest = start + _LONGEST_UTTERANCE // 2
        latest = min(start + _LONGEST_UTTERANCE, end - RATE)
        yield start, (start := earliest + quietest_moment(samples[earliest:latest]))
    yield start, end
