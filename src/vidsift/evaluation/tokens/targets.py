"""The right answers of a data set's clips: their labels, or their captions among all others."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vidsift.cache import Cache, key_of
from vidsift.classification.heads import Head, make_head, text_head
from vidsift.classification.labels import ClassFinder
from vidsift.classification.loaded_model import LoadedModel
from vidsift.classification.model_settings import ModelSettings
from vidsift.datasets.records import Clip, Dataset, Problem
from vidsift.errors import DatasetError
from vidsift.evaluation.teacher import Teacher
from vidsift.models.runtimes import TORCH
from vidsift.spacing import spread
from vidsift.tokens.arrays import Array, Floats
from vidsift.tokens.backbones.pretrained import TextTower
from vidsift.tokens.embedding_cache import EmbeddingCache

_STAND_IN_LABELS = 64


@dataclass(frozen=True)
class Targets:
    """A head for each round. In round j of caption matching, every clip offers its j-th caption."""

    kind: Literal["labels", "captions", "predictions"]
    heads: list[Head]
    truths: dict[Clip, list[int]]  # a column for each head; empty for predictions

    def first_round(self) -> Targets:
        return replace(self, heads=self.heads[:1])

    def objective(self, clip: Clip, outputs: Array) -> Array:
        """Return what an oracle raises: the true logit, or else the highest."""
        if clip not in self.truths:
            return self.heads[0].best_logit(outputs)
        return self.heads[0].logits(outputs)[..., self.truths[clip][0]]

    def objective_key(self, clip: Clip) -> str:
        head = self.heads[0]
        known = np.asarray(head.columns if head.texts is None else head.texts)
        mine = known[self.truths[clip][0]] if clip in self.truths else known
        return hashlib.sha256(mine.tobytes()).hexdigest()[:16]


def find_targets(
    dataset: Dataset,
    setup: ModelSettings,
    model: LoadedModel,
    cache: Cache,
    max_captions: int | None,
    rounds: int | None = None,
) -> tuple[Targets, Dataset]:
    """Also return the data set without the clips that have no right answer."""
    clips, tower = dataset.clips, model.pretrained.text_tower
    if tower and setup.labels is None and any(clip.captions for clip in clips):
        embed = _caption_embedder(setup, model, tower, cache)
        targets = _by_captions(clips, tower, embed, max_captions, rounds)
    elif any(clip.label for clip in clips):
        targets = _by_labels(clips, setup, model)
    else:
        return Targets("predictions", [_own_head(setup, model)], {}), dataset
    problems = [_no_answer(clip, targets) for clip in clips if clip not in targets.truths]
    if len(problems) == len(clips):
        raise DatasetError(f"{dataset.path}: {problems[0]}, and so for every clip (see --labels)")
    answered = tuple(clip for clip in clips if clip in targets.truths)
    return targets, replace(dataset, clips=answered, problems=(*dataset.problems, *problems))


def _by_labels(clips: tuple[Clip, ...], setup: ModelSettings, model: LoadedModel) -> Targets:
    listed = sorted({clip.label for clip in clips if clip.label})
    labels = setup.labels or (listed if model.pretrained.text_tower else None)
    if labels is not None and len(labels) < 2:
        raise DatasetError(f"every clip has the label {listed[0]!r}: name the others with --labels")
    head = make_head(model, labels, setup.template)
    finder, columns = ClassFinder(head.labels), {}
    for label in listed:
        column = finder.find(label)
        columns[label] = finder.find(f"LABEL_{label}") if column is None else column
    found = ((clip, columns.get(clip.label or "")) for clip in clips)
    return Targets(
        "labels", [head], {clip: [column] for clip, column in found if column is not None}
    )


def _by_captions(
    clips: tuple[Clip, ...],
    tower: TextTower,
    embed: Callable[[list[str]], Floats],
    max_captions: int | None,
    rounds: int | None,
) -> Targets:
    offered = {
        clip: [text.lower() for text in spread(clip.captions, max_captions or len(clip.captions))]
        for clip in clips
        if clip.captions
    }
    heads = []
    truths: dict[Clip, list[int]] = {clip: [] for clip in offered}
    for number in range(rounds or max(map(len, offered.values()))):
        columns: dict[str, int] = {}  # two clips may offer the same words
        for clip, texts in offered.items():
            truths[clip].append(columns.setdefault(texts[number % len(texts)], len(columns)))
        heads.append(text_head(tower, list(columns), embed(list(columns))))
    return Targets("captions", heads, truths)


def _caption_embedder(
    setup: ModelSettings, model: LoadedModel, tower: TextTower, cache: Cache
) -> Callable[[list[str]], Floats]:
    """On PyTorch it is the frame teacher's, so that the two share their cached captions."""
    if setup.runtime == TORCH:
        return Teacher(setup.model, cache, device=setup.device).text_embeddings
    stored = EmbeddingCache(cache, model.identity)

    def embed(texts: list[str]) -> Floats:
        keys = [key_of("caption", model.identity, text) for text in texts]
        return stored.embeddings(keys, lambda missing: tower.embed([texts[i] for i in missing]))

    return embed


def _own_head(setup: ModelSettings, model: LoadedModel) -> Head:
    if setup.labels or not (tower := model.pretrained.text_tower):
        return make_head(model, setup.labels, setup.template)
    # With no words at all, fixed random directions show what moves the embedding.
    width = tower.width
    directions = np.random.default_rng(0).standard_normal((_STAND_IN_LABELS, width), np.float32)
    return text_head(tower, list(map(str, range(_STAND_IN_LABELS))), directions / width**0.5)


def _no_answer(clip: Clip, targets: Targets) -> Problem:
    if targets.kind == "labels" and clip.label:
        return Problem("unknown_label", f"the model has no class {clip.label!r}", clip.line)
    lacking = targets.kind.removesuffix("s")
    return Problem(f"no_{lacking}", f"{clip.video} has no {lacking}", clip.line)
