"""One run of a command over its inputs: list them, hold the folder, and count the outcomes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from vidsift.corpus.engine import Engine
from vidsift.corpus.items import Item, list_items
from vidsift.corpus.output import MISSING_WINDOWS
from vidsift.corpus.runner import Result, run_items
from vidsift.corpus.store import Store, open_store
from vidsift.corpus.task import VideoTask
from vidsift.progress import Progress
from vidsift.storage import Folder


@dataclass
class Job:
    task: VideoTask
    items: list[Item]
    store: Store | None
    successes: Counter[str] = field(default_factory=Counter)  # by their state
    failures: Counter[str] = field(default_factory=Counter)  # by their kind

    @property
    def is_collection(self) -> bool:
        return any(item.listed_by for item in self.items)

    def results(
        self, engine: Engine, *, retry_failed: bool, progress: Progress | None
    ) -> Generator[Result]:
        results = run_items(
            self.task, self.items, engine, self.store, retry_failed=retry_failed, progress=progress
        )
        with closing(results):
            for result in results:
                if error := result.record.get("error"):
                    self.failures[error["kind"]] += 1
                elif result.record.get(MISSING_WINDOWS):
                    self.failures[MISSING_WINDOWS] += 1
                else:
                    self.successes[result.state] += 1
                yield result


@contextmanager
def open_job(
    task: VideoTask,
    inputs: Sequence[str],
    folder: Folder | None,
    *,
    videos: Path | None,
    split: str | None,
    exports: Collection[str],
    overwrite: bool,
    options: Collection[str],
    opener: Callable[..., AbstractContextManager[Store]] | None = None,
) -> Iterator[Job]:
    """The arguments are those of `list_items` and `open_store`, for which `opener` stands in."""
    items = list_items(inputs, videos, split, folder, sound=task.takes_sound_files)
    opening = folder and (opener or open_store)(
        folder,
        task.settings,
        extras=task.extras,
        exports=exports,
        overwrite=overwrite,
        options=options,
    )
    with opening or nullcontext() as store:
        yield Job(task, items, store)
