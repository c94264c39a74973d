"""Pickers by name. A new one is a file with a `pick` function, and a line in `PICKERS`."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from vidsift.frames.candidates import Candidates, Scores


class Entry(NamedTuple):
    summary: str
    by_bin: bool = False  # its candidates are scored, and judged as faded, within time bins
    by_scene: bool = False  # its candidates come from a search for scenes


COVER, STRATIFIED, TOP_K = "cover", "stratified", "topk"
PICKERS = {
    COVER: Entry("the frames that together show the most", by_scene=True),
    STRATIFIED: Entry("the best of each of k time bins", by_bin=True),
    TOP_K: Entry("the k best anywhere"),
}


def load_picker(name: str) -> Callable[[Candidates, Scores], list[int]]:
    """A picker returns the numbers of at most `candidates.k` candidates, in time order."""
    pick: Callable[[Candidates, Scores], list[int]] = import_module(f"{__name__}.{name}").pick
    return pick
