"""What the commands that learn from or measure on a data set share."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.engine import engine_options
from vidsift.cli.help import (
    DATA,
    OUTPUT,
    under,
)
from vidsift.cli.terminal import ProgressBar, tell
from vidsift.datasets.records import Dataset, Problem, count_problems
from vidsift.system import json_bytes
from vidsift.urls import public_name

if TYPE_CHECKING:
    from vidsift.corpus.claim import Claim
    from vidsift.corpus.engine import Engine
    from vidsift.evaluation.passes import Needs, Passes

_claim: ContextVar[Claim] = ContextVar("the claim of `claim_results`")

clip_options = options.together(
    options.dataset,
    options.videos,
    options.split,
    under(
        DATA,
        click.option(
            "--limit", type=click.IntRange(1), metavar="N", help="Use only N clips, evenly spaced."
        ),
    ),
    options.max_captions,
    options.cache,
    options.overwrite,
    engine_options,
    options.seed,
    options.device,
    options.as_json,
)
results_option = under(
    OUTPUT,
    click.option(
        "-o", "--output", type=Path, metavar="DIR", help="Save the JSON and the pictures here."
    ),
)


def take_clips(asked: dict[str, Any], needs: Needs = None) -> tuple[Dataset, dict[str, Any]]:
    """Read the data set that `clip_options` name, and return the settings that name its rows."""
    path, videos, split, limit = options.take(asked, "dataset", "videos", "split", "limit").values()
    from vidsift.datasets.reader import read_dataset
    from vidsift.evaluation.passes import require
    from vidsift.spacing import spread

    dataset = read_dataset(path, videos, split)
    require(dataset, needs)
    if limit:
        clips, listed = (tuple(spread(each, limit)) for each in (dataset.clips, dataset.listed))
        dataset = replace(dataset, clips=clips, listed=listed)
    tell(f"{dataset.path}: {dataset.format}, {len(dataset.clips)} clips")
    for note in dataset.notes:
        tell(f"note: {note}")
    tell_left_out(dataset.problems)
    return dataset, {"dataset": Path(dataset.path).name, "rows": dataset.digest, "limit": limit}


@contextmanager
def open_passes(cache: Path | None, engine: Engine) -> Iterator[Passes]:
    from vidsift.cache import Cache
    from vidsift.evaluation.passes import Passes

    with Cache(cache) as store, store.pinned(), ProgressBar(logged=True) as bar:
        yield Passes(store, engine, bar)


@contextmanager
def claim_results(
    output: Path | None,
    command: str,
    settings: dict[str, Any],
    files: Sequence[str],
    overwrite: bool,
) -> Iterator[None]:
    """Hold the folder. Its earlier results stay until `hand_over`, inside, has new ones."""
    from vidsift.corpus.claim import claim_folder

    if output is None:
        yield
        return
    import vidsift.evaluation.plot  # noqa: F401  a missing extra shows before the work

    with claim_folder(output, {"command": command} | settings, files, overwrite=overwrite) as claim:
        token = _claim.set(claim)
        try:
            yield
        finally:
            _claim.reset(token)


def hand_over(
    record: dict[str, Any],
    as_json: bool,
    print_tables: Callable[[], None],
    file: Path | None,
    pictures: Callable[[], dict[str, bytes]],
) -> None:
    """Print an evaluation, and save it as `file` with its pictures beside it."""
    record = with_public_names(record)
    if as_json:
        click.echo(json.dumps(record))
    else:
        print_tables()
    if file:
        drawn: dict[str, bytes] = {}
        try:
            drawn = pictures()
        finally:  # The figures took long to measure, so they are saved even without their plots.
            _claim.get().store(drawn | {file.name: json_bytes(record)})


def with_public_names(content: Any) -> Any:
    """Return a copy of JSON content in which no URL has its secrets."""
    if isinstance(content, dict):
        return {name: with_public_names(value) for name, value in content.items()}
    if isinstance(content, list | tuple):
        return list(map(with_public_names, content))
    return public_name(content) if isinstance(content, str) else content


def tell_left_out(problems: Sequence[Problem]) -> None:
    for kind, count in count_problems(problems).items():
        first = next(problem for problem in problems if problem.kind == kind)
        tell(f"warning: {count} left out as {kind.replace('_', ' ')}; the first: {first}")
