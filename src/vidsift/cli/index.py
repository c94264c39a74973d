"""`vidsift index`"""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, input_options, runner_options
from vidsift.cli.help import MANY, command, under
from vidsift.cli.search import keep_option, model_options, word_options
from vidsift.cli.speech_options import take_transcriber
from vidsift.cli.terminal import ProgressBar, printable, tell
from vidsift.errors import UsageError
from vidsift.models.runtimes import AUTO, TORCH
from vidsift.times import format_time

if TYPE_CHECKING:
    from vidsift.corpus.store import Store
    from vidsift.retrieval.indexing import IndexStore
    from vidsift.storage import Folder


@command(
    "index videos/ -o library",
    "index --remove /mnt/old-drive -o library",
    epilog=INPUT_HELP,
)
@input_options
@word_options
@under(
    MANY,
    click.option("--prune", is_flag=True, help="Drop the videos whose files were deleted."),
    click.option("--remove", is_flag=True, help="Drop the INPUTs: videos, or all in a folder."),
    click.option("--hear-again", is_flag=True, help="Take anew the speech that 0.3.0 indexed."),
)
@runner_options
@model_options
@keep_option
def index(prune: bool, remove: bool, hear_again: bool, kinds: str | None, **asked: Any) -> int:
    """Look at, listen to and read videos once, so that searching all of them is quick."""
    batch = Batch.take(asked | {"formats": ()})
    if batch.folder is None:
        raise UsageError("an index needs -o DIR")

    from vidsift.retrieval.contents import NEEDS_WORDS_EXTRA, lacks_extra
    from vidsift.retrieval.hits import read_kinds
    from vidsift.retrieval.index import Index
    from vidsift.retrieval.index_task import index_settings, index_task
    from vidsift.retrieval.indexing import open_index
    from vidsift.retrieval.tables import check_location

    check_location(batch.folder)
    if remove:
        if not (dropped := Index(asked["output"], create=False).remove(batch.inputs)):
            raise UsageError(f"the index {batch.folder} has no video there")
        for name in dropped:
            tell(f"dropped: {name}")
        return 0

    @contextmanager
    def opener(folder: Folder, _: object, **more: Any) -> Iterator[Store]:
        with (
            open_index(folder, task, prunes=prune, **more) as store,
            ProgressBar("adding meaning") as store.on_refresh,
        ):
            if lacks_extra(task.kinds):
                tell(f"note: {NEEDS_WORDS_EXTRA}")
            try:
                yield store
            finally:
                _tell_pruned(store)
            if count := store.count_outdated_speech():
                taken = f"0.3.0 took the speech of {count} video{'s' * (count > 1)}"
                tell(f"note: {taken}, and today's models hear better: add --hear-again")

    settings = {} if batch.overwrite else index_settings(batch.folder)
    if batch.engine.gpus and asked["runtime"] == AUTO and not settings:
        asked["runtime"] = TORCH  # The workers have GPUs, though this machine may have none.
    task = index_task(settings, **options.take(asked, "model", "runtime", "device", "keep"))
    task = replace(
        task, transcriber=take_transcriber(asked), kinds=read_kinds(kinds), hear_again=hear_again
    )
    return batch.run(task, _print, opener)


def _tell_pruned(store: IndexStore) -> None:
    for name in store.dropped:
        tell(f"dropped: {name}")
    for name, count in store.unplugged.items():
        call = shlex.join(["vidsift", "index", "--remove", name, "-o", str(store.folder)])
        kept = f"{count} video{'s' * (count > 1)} of {name}"
        tell(f"kept: {kept}, which is absent or empty and may be unplugged. To drop them: {call}")


def _print(record: dict[str, Any]) -> None:
    count, length = record["moments"], format_time(record["duration"])
    done = f"{count} frame{'s' * (count > 1)} embedded"
    if not count:
        done = "sound only"
    elif "seen" not in record.get("added", ["seen"]):
        done = "embedded before"
    click.echo(f"{printable(record['source'])} ({length}, {done})")
