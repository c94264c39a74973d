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
_SHORTEST_PAUSE_MS, _SHORTEST_VOICE_MS = 200, 200
# With Silero's usual 0.5, half of the speech in an echoing classroom was left out.
_VOICE_BEGINS, _VOICE_ENDS = 0.3, 0.15
_LONGEST_UTTERANCE_SECONDS = 28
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
    is_a_pause = end - start >= _SHORTEST_PAUSE_MS * RATE // 1000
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
    """Ask Silero's detector, which comes with faster-whisper."""
    if not samples.any():
        return []
    import_runtime()  # with its telemetry off, before faster-whisper imports it
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(
        threshold=_VOICE_BEGINS,
        neg_threshold=_VOICE_ENDS,
        min_speech_duration_ms=_SHORTEST_VOICE_MS,
        min_silence_duration_ms=_SHORTEST_PAUSE_MS,
        max_speech_duration_s=_LONGEST_UTTERANCE_SECONDS,
        speech_pad_ms=0,
    )
    return [
        (int(each["start"]), int(each["end"])) for each in get_speech_timestamps(samples, options)
    ]
