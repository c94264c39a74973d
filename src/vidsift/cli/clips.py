"""What the commands that learn from or measure on a data set share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from vidsift.cli.terminal import tell
from vidsift.datasets.records import Dataset, Problem, count_problems


def read_captioned(path: Path, videos: Path | None, split: str | None) -> Dataset:
    from vidsift.datasets.reader import read_dataset
    from vidsift.evaluation.footage import require_captions

    dataset = read_dataset(path, videos, split)
    require_captions(dataset)
    tell(f"{path}: {dataset.format}, {len(dataset.clips)} clips")
    for note in dataset.notes:
        tell(f"note: {note}")
    tell_left_out(dataset.problems)
    return dataset


def tell_left_out(problems: Sequence[Problem]) -> None:
    for kind, count in count_problems(problems).items():
        first = next(problem for problem in problems if problem.kind == kind)
        tell(f"warning: {count} left out as {kind.replace('_', ' ')}; the first: {first}")
