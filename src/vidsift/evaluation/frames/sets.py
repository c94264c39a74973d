"""Judge picks as a set: how much of a clip they show together, as the teacher sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidsift.evaluation.intervals import Bootstrap, Estimate

_Embeddings = NDArray[np.float32]  # at unit length

SAME_SCENE = 0.9  # the teacher's cosine


class SetFigures(NamedTuple):
    coverage: float  # the mean cosine of a reference frame to its nearest pick
    scenes_found: float  # as a share of the reference frames' scenes
    repeats: float  # the share of the picks that show the scene of an earlier pick


@dataclass(frozen=True)
class SetRow:
    selector: str
    k: int
    coverage: Estimate | None
    coverage_gap_closed: Estimate | None  # from uniform to the oracle
    scenes_found: Estimate | None
    repeats: Estimate | None


def set_figures(references: _Embeddings, picks: _Embeddings) -> SetFigures:
    likeness, scene = references @ picks.T, scenes_among(references)
    shown = scene[likeness.argmax(axis=0)][likeness.max(axis=0) >= SAME_SCENE]
    found = len(set(shown.tolist()))
    coverage = float(likeness.max(axis=1).mean())
    return SetFigures(coverage, found / (scene.max() + 1), (len(shown) - found) / len(picks))


def scenes_among(references: _Embeddings) -> NDArray[np.intp]:
    """Number the scenes. The frame that is like most others founds one, and takes those along."""
    alike, scene = references @ references.T >= SAME_SCENE, np.full(len(references), -1)
    np.fill_diagonal(alike, True)
    while (free := scene < 0).any():
        founder = np.where(free, alike[:, free].sum(axis=1), 0).argmax()
        scene[alike[founder] & free] = scene.max() + 1
    return scene


def covering(references: _Embeddings, k: int) -> list[int]:
    """The oracle: take the reference frame that adds most coverage, k times."""
    likeness = references @ references.T
    covered, picks = np.full((len(references), 1), -1.0), list[int]()
    for _ in range(min(k, len(references))):
        totals = np.maximum(likeness, covered).sum(axis=0)
        totals[picks] = -np.inf
        picks.append(int(totals.argmax()))
        covered = np.maximum(covered, likeness[:, picks[-1:]])
    return sorted(picks)


def set_row(
    name: str, k: int, figures: Mapping[str, Sequence[SetFigures]], bootstrap: Bootstrap
) -> SetRow:
    """`figures` has one entry a clip for `name`, for `uniform` and for `oracle`."""
    coverage, found, repeats = np.array(figures[name]).T
    uniform, oracle = (np.array(figures[who])[:, 0] for who in ("uniform", "oracle"))
    gap = bootstrap.ratio(coverage - uniform, oracle - uniform)
    return SetRow(
        name, k, bootstrap.mean(coverage), gap, bootstrap.mean(found), bootstrap.mean(repeats)
    )
