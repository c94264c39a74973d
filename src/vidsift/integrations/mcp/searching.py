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
from vidsift.integrations.mcp.reply import Reply, as_notes, label_of, shown
from vidsift.integrations.mcp.root import Root
from vidsift.retrieval.catalogue import IndexedVideo
from vidsift.retrieval.contents import NEEDS_WORDS_EXTRA, lacks_extra
from vidsift.retrieval.hits import KINDS, WEAK_WARNING, Hit, Kind, nothing_matches_well
from vidsift.retrieval.index import Index, is_index
from vidsift.retrieval.ranking import ranked
from vidsift.retrieval.searching import Found, Searcher
from vidsift.times import format_spans
from vidsift.urls import is_url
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
        name = next(filter(self._root.holds, video.places), None)  # a copy, or where it was
        return name and (name if is_url(name) else os.path.abspath(name))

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
            hits = ranked((hit for _, each in ordered for hit in each.hits), question.top)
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
        parts: Reply = []
        for hit, path in zip(hits, paths, strict=True):
            detail = f" of {self._root.name_of(path)}, {_described(hit)}"
            if (image := _picture(hit, path, question.max_side)) is None:
                parts.append(label_of(hit.time, "Moment") + detail)
            elif question.grid:
                frames.append(Frame(image, hit.time, hit.score))
                details.append(detail)
            else:
                parts += [label_of(hit.time) + detail, image]
        if frames:
            parts = [*shown(frames, details, grid=True), *parts]
        status = "The best hits come first."
        if nothing_matches_well(hits):
            status = f"{WEAK_WARNING.capitalize()}." if hits else "Nothing matches."
        return ["\n".join([status, *as_notes(notes)]), *parts]


def _described(hit: Hit) -> str:
    text = f"{hit.match} in {format_spans([(hit.start, hit.end)])}"
    text += f", found by {' and '.join(hit.why)}, score {hit.score:.2f}"
    text += " (weak)" * hit.is_weak
    text += " (the file has changed since it was indexed)" * hit.is_stale
    text += " (the file is away)" * hit.is_away
    return text + (f": {hit.words}" if hit.words else "")


def _picture(hit: Hit, path: str, side: int) -> Image.Image | None:
    """An index has a small picture for a video that is away or has changed. Sound has none."""
    try:
        if not hit.is_away:
            return replace(hit, video=path).image(side)
    except VideoError:
        pass
    if hit.thumbnail is None:
        return None
    return shrunk(Image.open(io.BytesIO(hit.thumbnail)).convert("RGB"), side)
