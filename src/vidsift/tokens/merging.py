"""Token Merging (ToMe, arXiv 2210.09461), as a baseline: before each block, the most alike pairs
of tokens become one. Likeness is that of the tokens themselves, as no adapter gives away its keys,
and attention does not weigh a token by its size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vidsift.tokens.arrays import Floats, as_numpy, like
from vidsift.tokens.backbones.base import Backbone
from vidsift.tokens.cost import charged_to, product
from vidsift.tokens.sequence import Tokens


def merging_before_each_block(
    backbone: Backbone, tokens: Tokens, count: int, must_stay: NDArray[np.bool_]
) -> Iterator[Tokens]:
    """Yield the tokens that enter each block. Over the blocks, they number `count` on average."""
    sets = tokens.layout.steps if backbone.sees_frames_apart else 1  # only their own tokens merge
    sizes, counts = (
        np.ones(tokens.places.shape, np.float32),
        _counts(tokens.count, count, backbone.depth),
    )
    for block, wanted in enumerate(counts):
        with charged_to("selector"):
            while (surplus := (tokens.count - max(wanted, sets)) // sets) > 0:
                tokens, sizes = _merged(tokens, sizes, sets, surplus, must_stay)
        yield tokens
        if block + 1 < backbone.depth:
            tokens = backbone.run(tokens, block, block + 1)


def _counts(whole: int, mean: int, depth: int) -> list[int]:
    """Each block gets the same share of the tokens of the one before it."""
    shares = np.linspace(0, 1, 2001)[:, None] ** np.arange(1, depth + 1)
    return [
        round(whole * each) for each in shares[abs(shares.mean(axis=1) - mean / whole).argmin()]
    ]


def _merged(
    tokens: Tokens, sizes: Floats, sets: int, most: int, must_stay: NDArray[np.bool_]
) -> tuple[Tokens, Floats]:
    """In each set, merge up to `most` of the odd tokens into the even token most like each."""
    clips, length = len(sizes), tokens.count // sets
    values = as_numpy(tokens.values).reshape(clips * sets, length, -1)
    sizes, stays = (
        sizes.reshape(len(values), -1).copy(),
        must_stay[tokens.places].reshape(len(values), -1),
    )
    unit = values / np.linalg.norm(values, axis=-1, keepdims=True).clip(1e-8)
    alike = product(unit[:, 1::2], unit[:, ::2].mT) - 4 * (
        stays[:, 1::2, None] | stays[:, None, ::2]
    )
    # What must stay merges only when nothing else is left to.
    most = min(most, max(1, (alike.max(axis=2) > -2).sum(axis=1).min()))
    going = (-alike.max(axis=2)).argsort(axis=1, stable=True)[:, :most]
    rows = np.arange(len(values))[:, None]
    sources, targets = (rows, 2 * going + 1), (rows, 2 * alike.argmax(axis=2)[rows, going])
    sums = values * sizes[..., None]
    np.add.at(sums, targets, sums[sources])
    np.add.at(sizes, targets, sizes[sources])
    left = np.ones(sizes.shape, bool)
    left[sources] = False
    means = (sums / sizes[..., None])[left].reshape(clips, -1, *tokens.values.shape[2:])
    places = tokens.places[left.reshape(clips, -1)].reshape(clips, -1)
    return replace(tokens, values=like(means, tokens.values), places=places), sizes[left].reshape(
        clips, -1
    )
