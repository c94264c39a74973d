"""Selectors by name. A new one is a file with a `load` function, and a line in `BUILT_IN`."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from vidsift.choices import did_you_mean
from vidsift.errors import UsageError
from vidsift.frames.pickers import COVER, STRATIFIED
from vidsift.models.hub import is_hub_id

if TYPE_CHECKING:
    from vidsift.frames.scorers.base import Options, Scorer


class Entry(NamedTuple):
    module: str
    summary: str
    licence: str = "Apache-2.0"
    shipped: tuple[str, ...] = ()  # the files of the default selector that it runs
    download_mb: int = 0
    extra: str | None = None
    pick: str = COVER  # unless the user names another


BUILT_IN = {
    "default": Entry(
        "trained",
        "a small scorer distilled from SigLIP 2",
        shipped=("encoder.onnx", "scorer.onnx"),
    ),
    "central": Entry("central", "the frame most like the whole video", shipped=("encoder.onnx",)),
    "maxinfo": Entry(
        "maxinfo",
        "the frames that differ most (MaxInfo)",
        shipped=("encoder.onnx",),
        pick=STRATIFIED,
    ),
    "random": Entry("random", "a seeded random candidate from each bin", pick=STRATIFIED),
    "uniform": Entry("uniform", "the exact frame at each bin's centre", pick=STRATIFIED),
    "peek": Entry(
        "peek",
        "the PEEK authors' weights on MobileCLIP2-S0",
        "non-commercial (CC-BY-NC-SA-4.0, Apple research)",
        download_mb=53,
        extra="torch",
        pick=STRATIFIED,
    ),
    "query": Entry("query", "the frames that match --query, by SigLIP 2", download_mb=1540),
}


def load_scorer(name: str, options: Options) -> Scorer:
    if (name == "query") != (options.query is not None):
        raise UsageError(
            "the query selector needs a query"
            if name == "query"
            else f"a query brings its own scoring, so it does not go with the selector {name!r}"
        )
    if name not in BUILT_IN and not (name and os.path.isdir(name)) and not is_hub_id(name):
        choices = (
            f"{', '.join(BUILT_IN)}, a trained folder or a hub id{did_you_mean(name, BUILT_IN)}"
        )
        raise UsageError(f"unknown selector {name!r}: choose {choices}", "unknown_model")
    module = BUILT_IN[name].module if name in BUILT_IN else "trained"
    scorer: Scorer = import_module(f"{__name__}.{module}").load(name, options)
    return scorer
