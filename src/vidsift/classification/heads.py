"""From a backbone's output to a logit for each label."""

from __future__ import annotations

import hashlib
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidsift.classification.labels import TEMPLATE, ClassFinder, as_prompts
from vidsift.classification.loaded_model import LoadedModel
from vidsift.errors import OutputError, UsageError
from vidsift.models.siglip import Siglip
from vidsift.system import cache_folder, write_atomically


@dataclass(frozen=True)
class Head:
    """Either `texts`, SigLIP's scaled label embeddings, or the `columns` of a fixed head."""

    labels: tuple[str, ...]
    texts: NDArray[np.float32] | None = None
    columns: tuple[int, ...] = ()

    def logits(self, outputs: Tensor) -> Tensor:
        if self.texts is None:
            return outputs[..., list(self.columns)]
        return outputs @ torch.from_numpy(self.texts).to(outputs).T

    def probabilities(self, outputs: Tensor) -> Tensor:
        """Average over the views, which are the last dimension but one."""
        return self.logits(outputs.float()).softmax(dim=-1).mean(dim=-2)

    def best_logit(self, outputs: Tensor) -> Tensor:
        return self.logits(outputs).amax(dim=-1)


def text_head(model: LoadedModel, labels: Sequence[str], texts: NDArray[np.float32]) -> Head:
    # SigLIP's bias is the same for every label, so no probability depends on it.
    return Head(tuple(labels), texts * model.backbone.model.logit_scale.exp().item())


def make_head(model: LoadedModel, labels: Sequence[str] | None, template: str = TEMPLATE) -> Head:
    classes = model.classes
    if model.siglip and labels:
        prompts = as_prompts(labels, template)
        return text_head(model, labels, _embedded(model.siglip, model.files.identity, prompts))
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


def _embedded(siglip: Siglip, model: str, prompts: list[str]) -> NDArray[np.float32]:
    name = hashlib.sha256(json.dumps([model, prompts]).encode()).hexdigest()[:32]
    path = cache_folder() / "labels-v1" / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        stored: NDArray[np.float32] = np.load(path, allow_pickle=False)
        return stored
    embeddings = siglip.embed_texts(prompts)
    np.save(file := io.BytesIO(), embeddings)
    with suppress(OutputError):  # without a cache it is only slower
        write_atomically(path, file.getvalue())
    return embeddings
