"""Run a command's task over its inputs: skip what is stored, store what is new, keep the order."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from vidsift.corpus.done import Done, Record, with_version
from vidsift.corpus.engine import Engine, run_here
from vidsift.corpus.items import Item
from vidsift.corpus.output import MISSING_WINDOWS, map_paths, stem_of
from vidsift.corpus.store import TOP_FILES, Store
from vidsift.corpus.task import Task, VideoTask
from vidsift.errors import (
    AnswerError,
    DiskFullError,
    ModelError,
    OutputError,
    PassingDownloadError,
    UsageError,
    VideoError,
    VidsiftError,
)
from vidsift.progress import Progress
from vidsift.urls import without_secrets

_TEMPORARY_KINDS = ("server_error", "timeout", "unreachable", "content_filter", "dropped_frames")


@dataclass(frozen=True)
class Result:
    item: Item
    record: Record
    state: Literal["new", "stored", "not_run"]


def run_items(
    task: VideoTask,
    items: Sequence[Item],
    engine: Engine,
    store: Store | None = None,
    *,
    retry_failed: bool = False,
    progress: Progress | None = None,
) -> Generator[Result]:
    """Yield a result for each item, in order. `progress` counts videos, or one video's steps.

    A model that fails is no video's fault: the rest are not run, and its error is raised last.
    """
    items = _with_subfolder_names(store.recognise(items) if store else items)
    by_key = {item.key: item for item in reversed(items)}
    if store:
        store.watch_side_files({key: task.side_files(i) for key, i in by_key.items() if i.stamp})
    stored = {
        k for k, item in by_key.items() if store and store.has(item, retry_failed=retry_failed)
    }
    pending = [item for item in items if by_key[item.key] is item and item.key not in stored]
    pending = [store.with_earlier(item) if store else item for item in pending if not item.error]
    outcomes = _start(task, pending, engine, len(by_key) == 1, progress)
    uses = Counter(item.key for item in items)
    arrived: dict[str, Record] = {}  # outcomes that wait for the items before them
    final: dict[str, Item] = {}  # a stream gets its key only once it is read
    stopped: ModelError | None = None

    def accept(item: Item, outcome: Done | VidsiftError) -> None:
        if store and isinstance(outcome, Done):
            try:
                outcome = store.save(item, outcome)
            except OutputError as error:
                if store.has_replaced_nothing:
                    raise
                outcome = error
        done = outcome if isinstance(outcome, Done) else _failure(item, outcome)
        if store:
            done = replace(done, record=with_version(done.record))
            store.add(item, done, may_pass=_is_temporary(outcome))
        final[item.key] = replace(item, key=done.key) if done.key != item.key else item
        arrived[item.key] = map_paths(done.record, store.folder.path) if store else done.record

    with closing(outcomes):
        for item in items:
            if store and item.key in stored:
                yield Result(item, store.record_of(item), "stored")
                continue
            if item.error:
                accept(item, item.error)
            while item.key not in arrived and not stopped:
                number, outcome = next(outcomes)
                if isinstance(outcome, ModelError) and not isinstance(outcome, AnswerError):
                    stopped = outcome
                    outcomes.close()
                else:
                    accept(pending[number], outcome)
                if progress and len(by_key) > 1:
                    progress(len(stored) + len(final), len(by_key))
            if stopped and item.key not in arrived:
                yield Result(item, _error_record(item, stopped), "not_run")
                continue
            uses[item.key] -= 1
            record = arrived[item.key] if uses[item.key] else arrived.pop(item.key)
            yield Result(
                item, record if item.is_stream else record | {"source": item.source}, "new"
            )
    if stopped:
        raise stopped
    if store:
        store.finish([final.get(item.key, item) for item in items])


def _start(
    task: Task[Item, Done],
    pending: list[Item],
    engine: Engine,
    is_only_video: bool,
    progress: Progress | None,
) -> Generator[tuple[int, Done | VidsiftError]]:
    needs_worker = engine.name != "local" or engine.timeout
    has_stream = any(item.is_stream for item in pending)
    if has_stream and needs_worker:
        raise UsageError("no worker can read standard input, so Ray and --timeout cannot apply")
    if has_stream or (is_only_video and not needs_worker):
        return run_here(task, pending, progress if is_only_video else None)
    return engine.run(task, pending)


def _with_subfolder_names(items: Sequence[Item]) -> list[Item]:
    """Give a plain subfolder name to its first claimant, so that no race of workers decides."""
    taken, named = set(TOP_FILES), []
    for item in items:
        name = unicodedata.normalize("NFC", stem_of(item.source)).casefold()
        named.append(replace(item, may_take_plain_name=False) if name in taken else item)
        taken.add(name)
    return named


def _failure(item: Item, error: VidsiftError) -> Done:
    """Return a failed video's outcome, or raise the error if every video would meet it."""
    is_of_this_video = isinstance(error, VideoError | AnswerError | OutputError)
    if not is_of_this_video or isinstance(error, DiskFullError):
        raise error
    record = _error_record(item, error)
    if not (item.earlier and item.earlier.record.get(MISSING_WINDOWS)):
        return Done(item.key, record)
    # The windows that an earlier run captioned stay, and the others now have this error.
    missing = [each | {"error": record["error"]} for each in item.earlier.record[MISSING_WINDOWS]]
    return replace(item.earlier, record=item.earlier.record | {MISSING_WINDOWS: missing})


def _is_temporary(outcome: Done | VidsiftError) -> bool:
    """A request that timed out may work next time. A video that did is a `VideoError`."""
    if isinstance(outcome, AnswerError):
        return outcome.kind in _TEMPORARY_KINDS
    needs_extra = isinstance(outcome, VideoError) and outcome.kind == "missing_extra"
    return needs_extra or isinstance(outcome, PassingDownloadError)


def _error_record(item: Item, error: VidsiftError) -> Record:
    failure = {"error": {"kind": error.kind, "message": without_secrets(error.message)}}
    return {"source": item.source} | item.segment | failure
