"""How much of what one candidate stands for is missed when another is shown in its place."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.scenes.marks import is_same_picture
from vidsift.frames.scenes.sample import Sample, usual_embedding
from vidsift.frames.scenes.states import States

_NOISE = 0.1  # of the usual embedding's length; a smaller difference is not blown up
_UNRELATED = 0.9  # beyond this, a distance says nothing more
_MARKS, _HALF_OF_MARKS = 0.3, 20  # the most that lost marks add, and how many add half of it
_DRIFT = 0.6  # of the distance to its nearer neighbour


def missed_table(
    samples: Sequence[Sample],
    seconds: NDArray[np.float64],
    states: States,
    rests: NDArray[np.bool_],
    on_pages: NDArray[np.bool_],
) -> NDArray[np.float32]:
    """Return a row for each candidate that is stood for, and a column for each that stands in."""
    firsts = [samples[0]]
    for each in samples[1:]:  # or the noise in a still picture would pass for variety
        is_same = is_same_picture(firsts[-1].thumbnail, each.thumbnail)
        firsts.append(firsts[-1] if is_same else each)
    embeddings = np.stack([each.embedding for each in firsts])
    # What all of the video has in common is shown by any frame.
    embeddings -= np.average(embeddings, axis=0, weights=seconds).astype(np.float32)
    floor = (_NOISE * np.linalg.norm(usual_embedding())) ** 2
    embeddings /= np.sqrt(np.square(embeddings).sum(axis=1, keepdims=True) + floor)
    lengths = np.square(embeddings).sum(axis=1)
    missed = ((lengths[:, None] + lengths) / 2 - embeddings @ embeddings.T).clip(0, _UNRELATED)
    missed[on_pages] /= 2  # the embedding sees the speaker more than the words
    # A finished page shows everything that it had before.
    missed[states.differ & (states.lost == 0)] /= 4
    missed += _MARKS * states.lost / (states.lost + np.float32(_HALF_OF_MARKS))
    # A candidate stands for some seconds around it, and where things move it misses part of them.
    steps = missed.diagonal(1)
    nearer = np.minimum(np.append(steps, _UNRELATED), np.append(_UNRELATED, steps))
    np.fill_diagonal(missed, _DRIFT * nearer * ~rests)
    return np.asarray(missed, np.float32)
