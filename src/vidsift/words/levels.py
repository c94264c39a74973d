"""Make one channel in which every speaker is about equally loud."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidsift.video.sound import Samples

RATE = 16_000

_FRAME = RATE // 10
_NEARBY_FRAMES = 11  # about a second: a word's loudness, and not that of a syllable
_LOUDEST_FRAME = 0.15  # the RMS that the loudest frame nearby is brought to
_FAINTEST_FRAME = 0.001  # what lies below -60 dB is raised no further
_HOP = 1024  # samples from one spectrum to the next


def mono(stereo: Samples) -> Samples:
    """At each pitch and moment, take the louder of the channels' sum and their difference.

    The sum alone would cancel a voice that is in opposite phase.
    """
    left, right = np.nan_to_num(stereo, posinf=0, neginf=0) / 2
    if np.array_equal(left, right):
        return np.asarray(left + right)
    taper = np.sin(np.linspace(0, np.pi, 2 * _HOP, endpoint=False, dtype=np.float32))
    padded = np.pad([left + right, left - right], ((0, 0), (_HOP, _HOP + -len(left) % _HOP)))
    spectra = np.fft.rfft(sliding_window_view(padded, 2 * _HOP, axis=1)[:, ::_HOP] * taper)
    sum_power, difference_power = (_nearby(abs(each) ** 2).mean(-1) for each in spectra)
    pieces = np.fft.irfft(np.where(sum_power >= difference_power, *spectra)) * taper
    return np.asarray((pieces[:-1, _HOP:] + pieces[1:, :_HOP]).ravel()[: len(left)], np.float32)


def levelled(samples: Samples) -> Samples:
    """The voice detector and the recognisers pass over a quiet voice that follows a loud one."""
    if not len(samples):
        return samples
    loudness = _nearby(np.sqrt(_by_frame(samples * samples))).max(1)
    gains = _LOUDEST_FRAME / np.maximum(loudness, _FAINTEST_FRAME)
    smooth = np.exp(_nearby(np.log(gains)).mean(1))
    return np.asarray(samples * _by_sample(smooth, len(samples)), np.float32)


def quietest_moment(samples: Samples) -> int:
    """Return where to cut speech that has no pause."""
    middle = int(np.argmin(_by_frame(samples * samples))) * _FRAME + _FRAME // 2
    return min(middle, len(samples))


def _by_frame(values: Samples) -> Samples:
    padded = np.pad(values, (0, -len(values) % _FRAME), "reflect")
    return np.asarray(padded.reshape(-1, _FRAME).mean(1))


def _nearby(frames: Samples) -> Samples:
    """Add a last axis that holds each frame's neighbours."""
    neighbours = np.arange(-(_NEARBY_FRAMES // 2), len(frames) + _NEARBY_FRAMES // 2)
    return sliding_window_view(frames.take(neighbours, 0, mode="clip"), _NEARBY_FRAMES, axis=0)


def _by_sample(frames: Samples, length: int) -> Samples:
    """Glide from each frame's value to the next one's, so that no step is heard."""
    values = frames.astype(np.float32)
    changes = np.diff(values, append=values[-1:])
    glide = np.linspace(0, 1, _FRAME, endpoint=False, dtype=np.float32)
    return np.asarray((values[:, None] + changes[:, None] * glide).ravel()[:length])
