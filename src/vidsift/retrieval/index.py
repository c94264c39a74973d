"""An index of many videos, to add to and to search."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from PIL import Image

from vidsift.corpus.engine import Engine
from vidsift.corpus.items import list_items
from vidsift.corpus.places import Place
from vidsift.corpus.runner import run_items
from vidsift.datasets.files import is_video_name
from vidsift.errors import UsageError, VideoError
from vidsift.frames.query import Example, Query, read_query
from vidsift.logs import log
from vidsift.progress import Progress
from vidsift.retrieval.catalogue import CatalogueEntry, IndexedVideo
from vidsift.retrieval.contents import NEEDS_WORDS_EXTRA, TitledScene, lacks_extra
from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.hits import MAX_TOP, Hit, read_kinds
from vidsift.retrieval.index_task import index_settings, index_task
from vidsift.retrieval.indexing import open_index
from vidsift.retrieval.meaning import METHOD
from vidsift.retrieval.migrations import AnyCatalogue, scenes_from
from vidsift.retrieval.moment_table import MomentTable, Stretch, ThumbnailTable
from vidsift.retrieval.passage_hits import name_hits
from vidsift.retrieval.passage_table import PassageTable
from vidsift.retrieval.passages import cues_in
from vidsift.retrieval.picture_hits import seen_hits
from vidsift.retrieval.ranking import candidates, ranked
from vidsift.retrieval.scene_table import SceneTable
from vidsift.retrieval.tables import Database, check_location
from vidsift.storage import is_stored_remotely, open_folder
from vidsift.system import whole_number
from vidsift.urls import public_name
from vidsift.video.sources.source import is_remote
from vidsift.words.transcriber import Transcriber

_Name = str | os.PathLike[str]

_FEWEST_ROWS, _ROWS_A_HIT, _MOST_ROWS = 50, 5, 10_000
_FEWEST_PASSAGES, _PASSAGES_A_HIT = 96, 2  # by their words, and as many by their meaning


@dataclass(frozen=True)
class Added:
    """What `Index.add` did with each video."""

    new: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # in the index already, and unchanged
    failed: dict[str, str] = field(default_factory=dict)  # with the cause


class Index:
    """Opens an index, or makes it. One process may add while any processes and threads search.

    Args:
        folder: A path, or a URL such as `s3://bucket/index`.
        model: A SigLIP model's hub id or folder. An index keeps the one that it was made with.
        runtime: `auto`, `onnx` or `torch`. It keeps that too.
        keep: The share of a frame's tokens that SigLIP sees, which it also keeps.
        device: `auto`, `cpu`, `cuda` or `mps`.
        create: Whether to make the index if the folder is none yet.
    """

    def __init__(
        self,
        folder: _Name,
        *,
        model: str | None = None,
        runtime: str = "auto",
        keep: float | None = None,
        device: str = "auto",
        create: bool = True,
    ) -> None:
        self._folder = open_folder(os.fspath(folder))
        if self._folder.is_local:  # The program may change its working folder later.
            self._folder = open_folder(os.path.abspath(folder))
        check_location(self._folder)
        if not (settings := index_settings(self._folder)) and not create:
            raise UsageError(
                f"{public_name(os.fspath(folder))} is no index: vidsift index makes one"
            )
        self._task = index_task(settings, model, runtime, device, keep)
        if not settings:
            with open_index(self._folder, self._task):
                pass
        self._refuse_a_mix()
        database = Database(self._folder)
        self._catalogue, self._moments = AnyCatalogue(database), MomentTable(database)
        self._passages, self._thumbnails = PassageTable(database), ThumbnailTable(database)
        self._scenes = SceneTable(database)

    def __repr__(self) -> str:
        return f"Index({str(self._folder)!r})"

    @property
    def videos(self) -> list[str]:
        return sorted({name for video in self.list_videos() for name in video.places})

    def add(
        self,
        videos: _Name | Iterable[_Name],
        *,
        kinds: str | Collection[str] | None = None,
        language: str | None = None,
        subtitles: _Name | None = None,
        speech_model: _Name | None = None,
        hear_again: bool = False,
        retry_failed: bool = False,
        workers: int | None = None,
        timeout: float | None = None,
        engine: str = "local",
        address: str | None = None,
        progress: Progress | None = None,
    ) -> Added:
        """Index the videos that are new or have changed, and add the words that others lack.

        `videos` is a file, a folder, a glob, a data set file or a URL, or a list of them. One
        video that fails raises a `VideoError`; one among many is logged and passed over. The other
        arguments are the options of `vidsift index`.
        """
        runner = Engine(engine, workers, timeout, address=address)
        transcriber = Transcriber(speech_model, language=language, subtitles=subtitles or "auto")
        task = replace(
            self._task, transcriber=transcriber, kinds=read_kinds(kinds), hear_again=hear_again
        )
        if lacks_extra(task.kinds):
            log.warning("%s", NEEDS_WORDS_EXTRA)
        items, added = list_items(_names(videos), output=self._folder, sound=True), Added()
        is_one = isinstance(videos, str | os.PathLike) and not any(i.listed_by for i in items)
        with (
            open_index(self._folder, task) as store,
            closing(
                run_items(
                    task,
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
        """Drop videos by their names or a folder's, and return those that the index had."""
        names = _names(videos)
        with open_index(self._folder, self._task, frees=True) as store:
            store.forget(names)
            store.finish([])
        return store.dropped

    def prune(self) -> list[str]:
        """Drop the videos whose files were deleted, and return their names.

        Those of a folder that is absent or empty as a whole stay, as its drive may be unplugged.
        """
        with open_index(self._folder, self._task, frees=True) as store:
            store.prune()
            store.finish([])
        for name, count in store.unplugged.items():
            log.warning("%s is absent or empty, so its %d videos stay: use remove", name, count)
        return store.dropped

    def search(
        self,
        text: str | Image.Image | None = None,
        top: int = 5,
        *,
        image: Example | None = None,
        kinds: str | Collection[str] | None = None,
        only: _Name | None = None,
        video_ids: Collection[str] | None = None,
    ) -> list[Hit]:
        """Return the moments that fit a text or look like an `image`, the best first.

        `kinds` are some of `seen`, `said` and `written`. `only` is a name or a glob that a video's
        path, or the end of it, must match.
        """
        criteria = Criteria.of(read_query(text, image), kinds, self._task.embedder)
        top = whole_number("top", top, MAX_TOP)
        self._refuse_a_mix()  # Another process may have made the index anew.
        entries = self._catalogue.entries()
        videos = None if video_ids is None else [key for key in video_ids if key in entries]
        if only is not None:
            matching = self._matching(os.fspath(only))
            videos = matching if videos is None else [key for key in videos if key in matching]
        if not entries or videos == []:
            return []
        hits = best_hits(self._moments, self._passages, criteria, top, entries, videos)
        located = {key: entries[key].located(self._folder) for key in {h.video_id for h in hits}}
        thumbnails = self._thumbnails.on_show([(hit.video_id, hit.time) for hit in hits])
        return [
            self._placed(hit, entries[hit.video_id], located[hit.video_id], thumbnail)
            for hit, thumbnail in zip(hits, thumbnails, strict=True)
        ]

    def load(self) -> None:
        """Load the models now, so that the first search is as quick as the rest."""
        self.search("a picture")
        self._task.embedder.images([Image.new("RGB", (32, 32))])

    def list_videos(self) -> list[IndexedVideo]:
        videos = (entry.located(self._folder) for entry in self._catalogue.entries().values())
        return sorted(videos, key=lambda video: (video.name, video.id))

    def video(self, video_id: str) -> IndexedVideo | None:
        entry = self._catalogue.entries().get(video_id)
        return entry.located(self._folder) if entry else None

    def count_without_words(self) -> int:
        """Count the videos whose speech or printed text has not been indexed."""
        entries = self._catalogue.entries().values()
        return sum(not (entry.has_speech and entry.has_text) for entry in entries)

    def scenes(self, video_id: str) -> list[Stretch]:
        """Return each stored frame's time with the start and end of what it stands for."""
        return self._moments.stretches(video_id) if self._has(video_id) else []

    def count_without_meaning(self) -> int:
        """Count the videos whose words can be found only as they stand."""
        entries = self._catalogue.entries().values()
        return sum(e.passages != METHOD and (e.has_speech or e.has_text) for e in entries)

    def pages(self, video_id: str) -> list[TitledScene]:
        """Return the video's scenes, which are the pages of its notes."""
        if not self._has(video_id):
            return []
        return self._scenes.of_video(video_id) or scenes_from(self.scenes(video_id))

    def cues(self, video_id: str) -> list[tuple[float, float, str, str | None]]:
        """Return each cue's start, end, text and speaker."""
        return cues_in(self._passages.of_video(video_id)) if self._has(video_id) else []

    def thumbnail(self, video_id: str, time: float) -> bytes | None:
        """Return the JPEG of the stored frame that is on show at a time."""
        is_valid = self._has(video_id) and math.isfinite(time)
        return self._thumbnails.on_show([(video_id, time)])[0] if is_valid else None

    def thumbnails(self, video_id: str) -> dict[float, bytes]:
        return self._thumbnails.of_video(video_id) if self._has(video_id) else {}

    def _has(self, video_id: str) -> bool:
        return video_id in self._catalogue.entries()

    def _placed(
        self, hit: Hit, entry: CatalogueEntry, video: IndexedVideo, thumbnail: bytes | None
    ) -> Hit:
        remote = (p.stamp for p in entry.places if not p.absolute and p.source == video.path)
        return replace(
            hit,
            source=video.name,
            places=video.places,
            video=video.path
            or (video.name if is_remote(video.name) else os.path.abspath(video.name)),
            is_stale=video.state == "stale",
            is_away=video.state == "away",
            thumbnail=thumbnail,
            _remote_stamp=next(remote, ""),
        )

    def _matching(self, pattern: str) -> list[str]:
        def matches(place: Place) -> bool:
            names = (n.replace(os.sep, "/") for n in (place.source, *place.paths(self._folder)))
            return any(
                f"/{name}".endswith(f"/{pattern}") or fnmatchcase(f"/{name}", f"*/{pattern}")
                for name in names
            )

        pattern = public_name(pattern).replace(os.sep, "/")
        entries = self._catalogue.entries().values()
        return [entry.id for entry in entries if any(map(matches, entry.places))]

    def _refuse_a_mix(self) -> None:
        stored, ours = index_settings(self._folder), self._task.settings
        if not stored:
            raise UsageError(f"{self._folder} is no longer an index")
        if stored != ours:
            was, now = (
                f"{s['model']} ({s['weights']}) on {s['runtime']}, keeping {s['keep']:g}"
                for s in (stored, ours)
            )
            raise UsageError(f"the index {self._folder} was made with {was}, not with {now}")


def is_index(name: _Name) -> bool:
    name = os.fspath(name)
    is_folder = os.path.isdir(name) or (
        is_stored_remotely(name) and not is_video_name(name, sound=True)
    )
    return is_folder and bool(index_settings(open_folder(name)))


def rows_for(top: int) -> int:
    return max(_FEWEST_ROWS, _ROWS_A_HIT * top)


def best_hits(
    moments: MomentTable,
    passages: PassageTable,
    criteria: Criteria,
    top: int,
    known: Mapping[str, CatalogueEntry],
    videos: Collection[str] | None,
) -> list[Hit]:
    """Rows of videos that are not `known` are still being written, and are passed over."""

    def of_known(by_video: Mapping[str, Iterable[Hit]]) -> list[Hit]:
        return [
            replace(hit, source=key, video_id=key)
            for key, own in by_video.items()
            if key in known
            for hit in own
        ]

    def worded() -> list[Hit]:
        found = passages.candidates(criteria, max(_FEWEST_PASSAGES, _PASSAGES_A_HIT * top), videos)
        hits = {key: candidates(criteria, [], own, top) for key, own in found.items()}
        for key in known if videos is None else videos:
            start, end = (entry := known[key]).segment
            names = (place.source for place in entry.places)
            if named := name_hits(names, (start or 0, end or entry.duration), criteria):
                hits[key] = hits.get(key, []) + named
        return of_known(hits)

    with ThreadPoolExecutor(1) as beside:  # The words are ranked while SigLIP's text tower runs.
        by_words = beside.submit(worded)
        seen = _seen(moments, criteria.query, top, videos) if criteria.query else {}
        return ranked([*of_known(seen), *by_words.result()], top)


def _seen(
    moments: MomentTable, query: Query, top: int, videos: Collection[str] | None
) -> dict[str, list[Hit]]:
    """Several rows can make one hit, so more are read until there are enough."""
    count = rows_for(top)
    while True:
        rows = moments.nearest(query.direction, count, videos)
        hits = {key: list(islice(seen_hits(own, query), top)) for key, own in rows.items()}
        is_all = sum(map(len, rows.values())) < count or count >= _MOST_ROWS
        if is_all or sum(map(len, hits.values())) >= top:
            return hits
        count = min(4 * count, _MOST_ROWS)


def _names(videos: Any) -> list[str]:
    many = isinstance(videos, Iterable) and not isinstance(videos, str | bytes)
    names = list(videos) if many and not hasattr(videos, "read") else [videos]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise UsageError(
                f"an index knows a video by its path or URL, not {type(name).__name__}"
            )
    return list(map(os.fspath, names))
