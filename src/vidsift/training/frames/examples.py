"""Training examples: a clip's embeddings and its teacher scores, by way of the cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from vidsift.cache import Cache, key_of
from vidsift.datasets.records import Dataset, Problem
from vidsift.errors import DatasetError
from vidsift.evaluation.footage import Footage, Grid
from vidsift.evaluation.passes import Passes
from vidsift.evaluation.teacher import Teacher
from vidsift.scenes.blank import usable_frames
from vidsift.scenes.thumbnail import thumbnail_of
from vidsift.training.frames.encoders import FrozenEncoder

_FRAMES_AT_ONCE = 512


@dataclass(frozen=True)
class Example:
    """Small enough to keep one for every clip: the embeddings stay on disk until asked for."""

    video: str  # clips of one video share it
    teacher: NDArray[np.float32]
    usable: NDArray[np.bool_]
    key: str
    cache: Cache

    def embeddings(self) -> NDArray[np.float32]:
        return self.cache[self.key]

    def seen_by(self, sees_blank_frames: bool) -> NDArray[np.bool_]:
        return self.usable | sees_blank_frames


def make_examples(
    dataset: Dataset, grid: Grid, teacher: Teacher, encoder: FrozenEncoder, passes: Passes
) -> tuple[list[Example], list[Problem]]:
    def keep(found: _Found) -> Example:
        if found.key not in passes.cache:  # a worker on another machine has its own cache
            passes.cache.put(
                {found.key: found.embeddings, key_of("usable", found.key): found.usable}
            )
        return Example(found.video, found.teacher, found.usable, found.key, passes.cache)

    work = partial(_find, grid=grid, teacher=teacher, encoder=encoder, cache=passes.cache)
    return passes.over(dataset, work, "scoring clips", keep)


class _Found(NamedTuple):
    video: str
    teacher: NDArray[np.float32]
    usable: NDArray[np.bool_]
    key: str
    embeddings: NDArray[np.float32]


def _find(
    footage: Footage, grid: Grid, teacher: Teacher, encoder: FrozenEncoder, cache: Cache
) -> _Found:
    times = footage.grid_times(grid)
    scores = teacher.scores(footage, times)
    key = key_of("embeddings", encoder.digest, footage.digest, times)
    usable_key = key_of("usable", key)
    if key not in cache:
        embeddings, thumbnails = [], []
        for first in range(0, len(times), _FRAMES_AT_ONCE):
            seen = footage.video.map_again(
                times[first : first + _FRAMES_AT_ONCE],
                lambda picture: (encoder.preprocessing.crop(picture), thumbnail_of(picture)),
            )
            embeddings.append(encoder.embed([crop for crop, _ in seen]))
            thumbnails += [thumbnail for _, thumbnail in seen]
        usable = usable_frames(thumbnails, np.zeros(len(thumbnails), np.intp))
        cache.put({key: np.concatenate(embeddings), usable_key: usable})
    return _Found(footage.origin, scores, cache[usable_key], key, cache[key])


class _OfVideo(Protocol):
    @property
    def video(self) -> str: ...


AnyExample = TypeVar("AnyExample", bound=_OfVideo)


def shuffled_videos(examples: Sequence[_OfVideo], seed: int) -> list[str]:
    """Order the videos at random, the same way whatever the order of the clips."""
    videos = sorted({example.video for example in examples}, key=lambda video: key_of(seed, video))
    if len(videos) < 2:
        raise DatasetError("training needs at least 2 different videos, to validate on one")
    return videos


def split_by_video(
    examples: Sequence[AnyExample], share: float, seed: int
) -> tuple[list[AnyExample], list[AnyExample]]:
    """Return training and validation clips; neither is empty."""
    videos = shuffled_videos(examples, seed)
    held_out = set(videos[: min(len(videos) - 1, max(1, round(share * len(videos))))])
    return [e for e in examples if e.video not in held_out], [
        e for e in examples if e.video in held_out
    ]


def mean_embedding(examples: Sequence[Example]) -> NDArray[np.float32]:
    total = sum(example.embeddings().mean(axis=0, dtype=np.float64) for example in examples)
    return np.asarray(total / len(examples), np.float32)
