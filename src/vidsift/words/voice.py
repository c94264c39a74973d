"""Find the speech in a stream of sound, and pack it into the windows that Whisper hears.

Whisper invents words in music and silence, and a window costs the same however empty it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from vidsift.video.sound import Samples
from vidsift.words.cue import ends_sentence
from vidsift.words.sentences import Word

RATE = 16_000
WINDOW = 30 * RATE

_BLOCK = 60 * RATE  # the detector gets this much at a time
_WARM_UP = 2 * RATE  # and hears this much again, as it starts each block afresh
_MARGIN = int(0.4 * RATE)  # kept around a voice, for its soft first and last sounds
_SHORTEST_PAUSE_MS = 200
_LONGEST_STRETCH_SECONDS = 28
_FULL_ENOUGH = 24 * RATE  # from here on, a window ends at the longest pause
_END_SLACK = int(0.05 * RATE)


class Stretch(NamedTuple):
    """A voice between two pauses. Positions count samples from the start of the stream."""

    first: int  # of `samples`, which include a margin on both sides
    samples: Samples
    voice_start: int
    voice_end: int


@dataclass(frozen=True)
class Window:
    """Stretches of speech, joined end to end."""

    stretches: tuple[Stretch, ...]

    @property
    def samples(self) -> Samples:
        return np.concatenate([stretch.samples for stretch in self.stretches])

    @property
    def end(self) -> float:
        return self.stretches[-1].voice_end / RATE

    def place(self, word: Word) -> Word:
        """Turn a word's times in this window into times in the stream, inside one stretch.

        Whisper counts a pause to the word after it, so a word's end tells its stretch. Only the
        last word of a sentence may run on into the pause.
        """
        start, end = word.start * RATE, word.end * RATE
        telling = (start + end) / 2 if ends_sentence(word.text) else max(start, end - _END_SLACK)
        telling = max(telling, end - 2 * _MARGIN)
        position = 0
        for stretch in self.stretches:
            shift, position = stretch.first - position, position + len(stretch.samples)
            if telling < position:
                break
        first, last = np.clip([start + shift, end + shift], stretch.voice_start, stretch.voice_end)
        return word._replace(start=float(first / RATE), end=float(last / RATE))


def speech_windows(sound: Iterable[Samples], on_block: Callable[[float], None]) -> Iterator[Window]:
    """`on_block` is told how many seconds have been searched."""
    held: list[Stretch] = []
    for stretch in _stretches(sound, on_block):
        held.append(stretch)
        while sum(len(each.samples) for each in held) > WINDOW:
            count = _best_cut(held)
            yield Window(tuple(held[:count]))
            del held[:count]
    if held:
        yield Window(tuple(held))


def _best_cut(stretches: list[Stretch]) -> int:
    """Return how many go into the window. A long pause is the likeliest end of a sentence."""
    lengths = list(accumulate(len(stretch.samples) for stretch in stretches))
    fitting = [count for count in range(1, len(stretches)) if lengths[count - 1] <= WINDOW]
    full = [count for count in fitting if lengths[count - 1] >= _FULL_ENOUGH] or fitting[-1:]
    return max(full, key=lambda n: stretches[n].voice_start - stretches[n - 1].voice_end)


def _stretches(sound: Iterable[Samples], on_block: Callable[[float], None]) -> Iterator[Stretch]:
    blocks, held, offset, is_last = iter(sound), np.empty(0, np.float32), 0, False
    while not is_last:
        parts, length = [held], len(held)
        while length < _BLOCK and (block := next(blocks, None)) is not None:
            parts.append(block)
            length += len(block)
        held, is_last = np.nan_to_num(np.concatenate(parts)), length < _BLOCK
        voices, taken, resume = _voices(held), 0, length
        next_starts = [*(start for start, _ in voices[1:]), 2 * length]
        for (start, end), next_start in zip(voices, next_starts, strict=False):
            if not is_last and end > length - _WARM_UP:  # it may go on in the next block
                resume = start
                break
            first, taken = max(taken, start - _MARGIN), min(end + _MARGIN, (end + next_start) // 2)
            yield Stretch(offset + first, held[first:taken].copy(), offset + start, offset + end)
        resume = max(taken, resume - _WARM_UP)
        held, offset = held[resume:], offset + resume
        on_block(offset / RATE)


def _voices(samples: Samples) -> list[tuple[int, int]]:
    """Ask Silero's detector, which comes with faster-whisper."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    if not samples.any():
        return []
    options = VadOptions(
        min_silence_duration_ms=_SHORTEST_PAUSE_MS,
        max_speech_duration_s=_LONGEST_STRETCH_SECONDS,
        speech_pad_ms=0,
    )
    return [
        (int(each["start"]), int(each["end"])) for each in get_speech_timestamps(samples, options)
    ]
