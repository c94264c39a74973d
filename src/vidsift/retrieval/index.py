"""An index of many videos, to add to and to search."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from PIL import Image

from vidsift.corpus.engine import Engine
from vidsift.corpus.items import list_items
from vidsift.corpus.runner import run_items
from vidsift.corpus.task import Progress
from vidsift.errors import UsageError, VideoError
from vidsift.frames.query import Example, Query, read_query
from vidsift.logs import log
from vidsift.retrieval.hits import MAX_TOP, Hit, best_of, distinct_hits
from vidsift.retrieval.indexing import IndexStore, index_settings, index_task, open_index
from vidsift.retrieval.places import Place
from vidsift.retrieval.table import MomentTable, Row
from vidsift.storage import Folder, open_folder
from vidsift.system import whole_number
from vidsift.urls import public_name

_Name = str | os.PathLike[str]

_FEWEST_ROWS, _ROWS_A_HIT, _MOST_ROWS = 50, 5, 10_000


@dataclass(frozen=True)
class Added:
    """What `Index.add` did with each video."""

    new: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # in the index already, and unchanged
    failed: dict[str, str] = field(default_factory=dict)  # with the cause


class Index:
    """Opens an index, or makes it. One process may add while any number search.

    Args:
        folder: A path, or a URL such as `s3://bucket/index`.
        model: A SigLIP model's hub id or folder. An index keeps the one that it was made with.
        runtime: `auto`, `onnx` or `torch`. It keeps that too.
        device: `auto`, `cpu`, `cuda` or `mps`.
    """

    def __init__(
        self,
        folder: _Name,
        *,
        model: str | None = None,
        runtime: str = "auto",
        device: str = "auto",
    ) -> None:
        self._folder = open_folder(os.fspath(folder))
        if self._folder.is_local:  # The program may change its working folder later.
            self._folder = open_folder(os.path.abspath(folder))
        settings = index_settings(self._folder)
        self._task = index_task(settings, model, runtime, device)
        if not settings:
            with self._writing():
                pass
        self._refuse_a_mix()
        self._table = MomentTable(self._folder)

    def __repr__(self) -> str:
        return f"Index({str(self._folder)!r})"

    @property
    def videos(self) -> list[str]:
        return sorted({place.name(self._folder) for place in self._table.places().values()})

    def add(
        self,
        videos: _Name | Iterable[_Name],
        *,
        retry_failed: bool = False,
        workers: int | None = None,
        timeout: float | None = None,
        engine: str = "local",
        address: str | None = None,
        progress: Progress | None = None,
    ) -> Added:
        """Index the videos that are new or have changed.

        `videos` is a file, a folder, a glob, a data set file or a URL, or a list of them. One
        video that fails raises a `VideoError`; one among many is logged and passed over. The other
        arguments are the options of `vidsift index`.
        """
        runner = Engine(engine, workers, timeout, address=address)
        items, added = list_items(_names(videos), output=self._folder), Added()
        is_one = isinstance(videos, str | os.PathLike) and not any(i.listed_by for i in items)
        with (
            self._writing() as store,
            closing(
                run_items(
                    self._task,
                    items,
                    runner,
                    store,
                    retry_failed=retry_failed or is_one,
                    progress=progress,
                )
            ) as results,
        ):
            for result in results:
                name = result.item.source
                if error := result.record.get("error"):
                    added.failed[name] = error["message"]
                else:
                    (added.new if result.state == "new" else added.skipped).append(name)
                if result.state == "new" and not (error and is_one):
                    for cause in [error["message"]] if error else result.record["warnings"]:
                        log.warning("%s: %s", name, cause)
        if is_one and error:
            raise VideoError(error["message"], error["kind"])
        return added

    def remove(self, videos: _Name | Iterable[_Name]) -> list[str]:
        """Drop videos by their names, and return those that the index had."""
        names = _names(videos)
        wanted = {*map(public_name, names), *map(os.path.realpath, names)}
        with self._writing() as store:
            places = store.places.items()
            store.drop([key for key, place in places if place.path(self._folder) in wanted])
            store.finish([])
        return store.dropped

    def prune(self) -> list[str]:
        """Drop the videos whose files are gone, and return their names."""
        with self._writing(prune=True) as store:
            store.finish([])
        return store.dropped

    def search(
        self,
        text: str | Image.Image | None = None,
        top: int = 5,
        *,
        image: Example | None = None,
        only: _Name | None = None,
    ) -> list[Hit]:
        """Return the moments that fit a text or look like an `image`, the best first.

        `only` is a name or a glob that a video's path, or the end of it, must match.
        """
        query = Query(self._task.embedder, read_query(text, image))
        top = whole_number("top", top, MAX_TOP)
        self._refuse_a_mix()  # Another process may have made the index anew.
        videos = None if only is None else self._matching(os.fspath(only))
        return best_hits(self._table, self._folder, query, top, videos)

    def _matching(self, pattern: str) -> list[str]:
        def matches(place: Place) -> bool:
            names = (n.replace(os.sep, "/") for n in (place.source, place.path(self._folder)))
            return any(
                f"/{name}".endswith(f"/{pattern}") or fnmatchcase(f"/{name}", f"*/{pattern}")
                for name in names
            )

        pattern = public_name(pattern).replace(os.sep, "/")
        return [key for key, place in self._table.places().items() if matches(place)]

    def _writing(self, *, prune: bool = False) -> AbstractContextManager[IndexStore]:
        return open_index(self._folder, self._task.settings, prune=prune)

    def _refuse_a_mix(self) -> None:
        stored, ours = index_settings(self._folder), self._task.settings
        if not stored:
            raise UsageError(f"{self._folder} is no longer an index")
        if stored != ours:
            was, now = (f"{s['model']} ({s['weights']}) on {s['runtime']}" for s in (stored, ours))
            raise UsageError(f"the index {self._folder} was made with {was}, not with {now}")


def rows_for(top: int) -> int:
    return max(_FEWEST_ROWS, _ROWS_A_HIT * top)


def best_hits(
    table: MomentTable,
    folder: Folder,
    query: Query,
    top: int,
    videos: Collection[str] | None = None,
) -> list[Hit]:
    """Several rows can make one hit, so more are read until there are enough."""
    count = rows_for(top)
    while True:
        rows = table.nearest(query.direction, count, videos)
        hits = best_of(_hits_among(rows, folder, query, top), top)
        if len(hits) == top or len(rows) < count or count >= _MOST_ROWS:
            return hits
        count = min(4 * count, _MOST_ROWS)


def _hits_among(rows: list[Row], folder: Folder, query: Query, top: int) -> Iterable[Hit]:
    by_video: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_video[row.video].append(row)
    for own in by_video.values():
        place, moments = own[0].place, [row.moment for row in own]
        yield from islice(
            distinct_hits(place.name(folder), place.path(folder), moments, query), top
        )


def _names(videos: Any) -> list[str]:
    many = isinstance(videos, Iterable) and not isinstance(videos, str | bytes)
    names = list(videos) if many and not hasattr(videos, "read") else [videos]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise UsageError(
                f"an index knows a video by its path or URL, not {type(name).__name__}"
            )
    return list(map(os.fspath, names))
