"""From a backbone's output to a logit for each label."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from vidsift.cache import Cache, key_of
from vidsift.classification.labels import TEMPLATE, ClassFinder, as_prompts
from vidsift.classification.loaded_model import LoadedModel
from vidsift.errors import OutputError, UsageError
from vidsift.tokens.arrays import Array, Floats, best_logit, like, softmax
from vidsift.tokens.backbones.pretrained import TextTower


@dataclass(frozen=True)
class Head:
    """Either `texts`, the labels' scaled embeddings, or the `columns` of a model's own classes."""

    labels: tuple[str, ...]
    texts: Floats | None = None
    columns: tuple[int, ...] = ()

    def logits(self, outputs: Array) -> Array:
        """An oracle passes tensors, and gets their gradients back."""
        if self.texts is None:
            return outputs[..., list(self.columns)]
        return outputs @ like(self.texts, outputs).T

    def probabilities(self, outputs: Floats) -> Floats:
        """Average over the views, which are the last dimension but one."""
        mean: Floats = softmax(self.logits(outputs)).mean(axis=-2)
        return mean

    def best_logit(self, outputs: Array) -> Array:
        return best_logit(self.logits(outputs))


def text_head(tower: TextTower, labels: Sequence[str], embeddings: Floats) -> Head:
    # SigLIP's bias is the same for every label, so no probability depends on it.
    return Head(tuple(labels), embeddings * tower.logit_scale)


def make_head(model: LoadedModel, labels: Sequence[str] | None, template: str = TEMPLATE) -> Head:
    classes, tower = model.pretrained.classes, model.pretrained.text_tower
    if tower and labels:
        prompts = as_prompts(labels, template)
        return text_head(tower, labels, _cached_embeddings(tower, model.identity, prompts))
    is_unnamed = all(re.fullmatch(r"LABEL_\d+", name) for name in classes)
    if labels is None or (is_unnamed and len(labels) == len(classes) and labels[0] not in classes):
        return Head(tuple(labels or classes), columns=tuple(range(len(classes))))
    finder, columns = ClassFinder(classes), []
    for label in labels:
        if (column := finder.find(label)) is None:
            known = f"its {len(classes)} classes begin {', '.join(classes[:3])}"
            raise UsageError(f"the model has no class {label!r}: {known}")
        columns.append(column)
    return Head(tuple(labels), columns=tuple(columns))


def _cached_embeddings(tower: TextTower, model: str, prompts: list[str]) -> Floats:
    """A cache that cannot be read or written only makes it slower."""
    key = key_of(model, prompts)
    with suppress(OutputError, ValueError, EOFError), Cache() as cache:
        if (stored := cache.get(key)) is not None:
            return stored
    embeddings = tower.embed(prompts)
    with suppress(OutputError), Cache() as cache:
        cache.put({key: embeddings})
    return embeddings
