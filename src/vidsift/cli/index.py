"""`vidsift index`"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, input_options, runner_options
from vidsift.cli.help import MANY, command, under
from vidsift.cli.search import model_options
from vidsift.cli.terminal import printable, tell
from vidsift.errors import UsageError
from vidsift.models.runtimes import AUTO, TORCH
from vidsift.times import format_time

if TYPE_CHECKING:
    from vidsift.corpus.store import Store


@command(
    "index videos/ -o library", "index s3://bucket/videos -o library --prune", epilog=INPUT_HELP
)
@input_options
@under(MANY, click.option("--prune", is_flag=True, help="Drop the videos whose files are gone."))
@runner_options
@model_options
def index(prune: bool, **asked: Any) -> int:
    """Embed videos once, so that searching all of them is quick."""
    batch = Batch.take(asked | {"formats": ()})
    if batch.folder is None:
        raise UsageError("an index needs -o DIR")

    from vidsift.retrieval.indexing import index_settings, index_task, open_index

    @contextmanager
    def opener(*arguments: Any, **more: Any) -> Iterator[Store]:
        with open_index(*arguments, prune=prune, **more) as store:
            yield store
        for name in store.dropped:
            tell(f"dropped: {name}")

    settings = {} if batch.overwrite else index_settings(batch.folder)
    if batch.engine.gpus and asked["runtime"] == AUTO and not settings:
        asked["runtime"] = TORCH  # The workers have GPUs, though this machine may have none.
    task = index_task(settings, **options.take(asked, "model", "runtime", "device"))
    return batch.run(task, _print, opener)


def _print(record: dict[str, Any]) -> None:
    count, length = record["moments"], format_time(record["duration"])
    click.echo(
        f"{printable(record['source'])} ({length}, {count} frame{'s' * (count > 1)} embedded)"
    )
