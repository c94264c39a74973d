"""`search_video`: one video, the videos of a folder, or an index."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from PIL import Image

from vidsift.errors import UsageError, VideoError
from vidsift.frames.frame import Frame
from vidsift.frames.scorers.base import Options
from vidsift.frames.selection import shrunk
from vidsift.integrations.mcp.jobs import Job
from vidsift.integrations.mcp.reply import Reply, as_notes, shown
from vidsift.integrations.mcp.root import Root
from vidsift.retrieval.catalogue import IndexedVideo
from vidsift.retrieval.contents import NEEDS_WORDS_EXTRA, lacks_extra
from vidsift.retrieval.hits import KINDS, Hit, Kind, best_of
from vidsift.retrieval.index import Index, is_index
from vidsift.retrieval.searching import Found, Searcher
from vidsift.times import format_spans
from vidsift.urls import is_url
from vidsift.video.sources.digest import content_id
from vidsift.words.transcriber import Transcriber


@dataclass(frozen=True)
class Question:
    text: str
    top: int
    kinds: Sequence[Kind] | None
    start: float
    end: float | None
    max_side: int
    grid: bool


class Finder:
    """Holds the search model, and the index that was used last, between calls."""

    def __init__(self, root: Root, transcriber: Transcriber, options: Options) -> None:
        self._root, self._transcriber, self._options = root, transcriber, options
        self._last_index: tuple[str, Index] | None = None

    def find(self, job: Job, place: str, question: Question) -> Reply:
        if not os.path.isdir(place):
            return self._in_videos(job, [place], question, is_folder=False)
        if question.start or question.end is not None:
            raise UsageError("start and end apply to one video, and not to a folder or an index")
        if is_index(place):
            return self._in_index(job, place, question)
        if not (videos := self._root.videos_in(place)):
            raise VideoError(f"{self._root.name_of(place)} holds no videos", "not_found")
        return self._in_videos(job, videos, question, is_folder=True)

    def indexed(self, folder: str) -> dict[str, str]:
        """Return a path for the id of each video in an index, unless it lies outside the root."""
        self._root.refuse_links_out(folder)
        videos = self._index(folder).list_videos()
        return {video.id: path for video in videos if (path := self._allowed_path(video))}

    def _allowed_path(self, video: IndexedVideo) -> str | None:
        if video.path and self._root.holds(video.path):
            return video.path
        for name in filter(self._root.holds, video.places):
            path = name if is_url(name) else os.path.abspath(name)
            if not video.path or (os.path.isfile(path) and content_id(path) == video.id):
                return path
        return None

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(None, self._options.runtime, self._options.device, self._transcriber)

    def _index(self, folder: str) -> Index:
        if not (last := self._last_index) or last[0] != folder:
            last = folder, Index(folder, device=self._options.device, create=False)
            self._last_index = last
        return last[1]

    def _in_index(self, job: Job, folder: str, question: Question) -> Reply:
        job.begin("searching the index", needs_model=True)
        if not (paths := self.indexed(folder)):
            raise UsageError(f"no video of that index lies under {self._root.folder}")
        hits = self._index(folder).search(
            question.text, question.top, kinds=question.kinds, video_ids=list(paths)
        )
        return self._reply(hits, [paths[hit.video_id] for hit in hits], question, [])

    def _in_videos(
        self, job: Job, videos: list[str], question: Question, *, is_folder: bool
    ) -> Reply:
        kinds = question.kinds or KINDS
        search = partial(
            self._searcher.search,
            question.text,
            top=question.top,
            start=question.start,
            end=question.end,
        )
        found: dict[str, Found] = {}

        def reply() -> Reply:
            ordered = list(found.items())
            hits = best_of((hit for _, each in ordered for hit in each.hits), question.top)
            notes = [NEEDS_WORDS_EXTRA] * lacks_extra(kinds) + [
                f"{self._root.name_of(video)}: {warning}" if is_folder else warning
                for video, each in ordered
                for warning in each.warnings
            ]
            return self._reply(hits, [str(hit.video) for hit in hits], question, notes)

        def visit(video: str, kinds: Sequence[Kind], *, cached_only: bool = False) -> None:
            try:
                result = search(video, kinds=kinds, progress=job.progress, cached_only=cached_only)
            except VideoError as error:
                if not is_folder:
                    raise
                result = Found([], [error.message])
            found[video] = result

        job.so_far = lambda: reply() if any(each.hits for each in list(found.values())) else []
        job.begin("reading subtitles")
        # Subtitles and the words that earlier searches found need no model, so they come first.
        if of_words := [kind for kind in kinds if kind != "seen"]:
            for video in videos:
                job.progress(len(found), len(videos))
                visit(video, of_words, cached_only=True)
        for number, video in enumerate(videos, 1):
            name = f"video {number} of {len(videos)}" if is_folder else "the video"
            job.begin(f"searching {name}", needs_model=True)
            # One walk serves the pictures and their text. Listening may take much longer.
            if "said" in kinds and (by_looking := [kind for kind in kinds if kind != "said"]):
                visit(video, by_looking)
                visit(video, kinds, cached_only=True)
            visit(video, kinds)
        return reply()

    def _reply(
        self, hits: list[Hit], paths: list[str], question: Question, notes: list[str]
    ) -> Reply:
        frames, details = [], []
        for hit, path in zip(hits, paths, strict=True):
            detail = f" of {self._root.name_of(path)}, {hit.match}"
            detail += f" in {format_spans([(hit.start, hit.end)])}, score {hit.score:.2f}"
            detail += " (weak)" * hit.is_weak
            detail += " (the file has changed since it was indexed)" * hit.is_stale
            detail += " (the file is away)" * hit.is_away
            details.append(detail + (f": {hit.words}" if hit.words else ""))
            frames.append(Frame(_picture(hit, path, question.max_side), hit.time, hit.score))
        if not hits:
            return ["\n".join(["Nothing matches.", *as_notes(notes)])]
        notes = ["nothing matches well"] * all(hit.is_weak for hit in hits) + notes
        ending = ["\n".join(as_notes(notes))] if notes else []
        return [*shown(frames, details, grid=question.grid), *ending]


def _picture(hit: Hit, path: str, side: int) -> Image.Image:
    """An index has a small picture for a video that is away or has changed."""
    try:
        if not hit.is_away:
            return replace(hit, video=path).image(side)
    except VideoError:
        pass
    if hit.thumbnail is None:
        return Image.new("RGB", (64, 36), "grey")
    return shrunk(Image.open(io.BytesIO(hit.thumbnail)).convert("RGB"), side)
