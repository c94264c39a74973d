"""Search videos without an index. What was found in a file is cached, for the next question."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import numpy as np
from PIL import Image

from vidsift.corpus.items import Item
from vidsift.corpus.keys import absolute_key
from vidsift.corpus.stamps import UNKNOWN_URL, stamp_of, url_stamps
from vidsift.corpus.task import Task
from vidsift.frames.embedder import Embedder, recall, remember
from vidsift.frames.moments import VERSION, Moment, find_moments
from vidsift.frames.pool import Progress
from vidsift.frames.query import Example, Query, read_query
from vidsift.logs import log
from vidsift.retrieval.hits import MAX_TOP, Hit, best_of, distinct_hits
from vidsift.system import whole_number
from vidsift.times import parse_stretch
from vidsift.video.reader import Video
from vidsift.video.source import Source, VideoInput, is_remote, source_name
from vidsift.video.span import span_of


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    warnings: list[str]


@dataclass(frozen=True)
class SearchTask(Task[Item, Found]):
    """Search one of a command's inputs. `held` keeps a stream's copy for its hits' frames."""

    query: Query
    top: int
    start: float
    end: float | None
    held: ExitStack

    def run(self, item: Item, progress: Progress | None) -> Found:
        video = item.video
        if item.is_stream:
            video = self.held.enter_context(_copy_of(video))
        start, end = (item.start or 0, item.end) if item.segment else (self.start, self.end)
        found = search_video(self.query, video, self.top, start, end, progress)
        return replace(found, hits=[replace(hit, source=item.source) for hit in found.hits])


def search(
    text: str | Image.Image | None,
    video: VideoInput | list[VideoInput] | tuple[VideoInput, ...],
    top: int = 5,
    *,
    image: Example | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    model: str | None = None,
    runtime: str = "auto",
    device: str = "auto",
    progress: Progress | None = None,
) -> list[Hit]:
    """Return the moments that fit a text best, the best first.

    Args:
        text: What to find. With `image`, it is None.
        video: A path, an http(s) URL, bytes or a binary file, or a list of them.
        top: The most hits. A video of few scenes gives fewer.
        image: A picture or its path, to find frames like it.
        start: Seconds, or a clock time such as `"1:23.5"`.
        end: Likewise.
        model: A SigLIP model's hub id or folder.
        runtime: `auto`, `onnx` or `torch`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        progress: Called with a video's seconds done and in all, also from worker threads. An
            exception from it ends the search, and the frames embedded so far stay in the cache.
    """
    wanted, top = read_query(text, image), whole_number("top", top, MAX_TOP)
    stretch = parse_stretch(start, end)
    query, hits = Query(Embedder(model, runtime, device), wanted), []
    for each in video if isinstance(video, list | tuple) else [video]:
        found = search_video(query, each, top, *stretch, progress)
        for warning in found.warnings:
            log.warning("%s: %s", source_name(each), warning)
        hits += found.hits
    return best_of(hits, top)


def search_video(
    query: Query,
    video: VideoInput,
    top: int,
    start: float = 0,
    end: float | None = None,
    progress: Progress | None = None,
) -> Found:
    moments, warnings = _moments_of(query.embedder, video, start, end, progress)
    name = source_name(video)
    if isinstance(video, str | os.PathLike) and not is_remote(video):
        video = os.path.abspath(video)  # A hit's frame may be asked for from another folder.
    hits = distinct_hits(name, video, moments, query)
    return Found(list(islice(hits, top)), warnings)


def _moments_of(
    embedder: Embedder,
    video: VideoInput,
    start: float,
    end: float | None,
    progress: Progress | None,
) -> tuple[list[Moment], list[str]]:
    state = _state_of(video)
    key = state and embedder.key("moments", VERSION, state, float(start), end)
    if key and len(stored := recall([key, f"{key} embeddings"])) == 2:
        rows, warnings = json.loads(stored[key].tobytes())
        return [
            Moment(time, tuple(map(tuple, spans)), embedding)
            for (time, spans), embedding in zip(rows, stored[f"{key} embeddings"], strict=True)
        ], warnings
    with Video(video) as opened:
        span = span_of(opened, start, end)
        moments = list(find_moments(opened, span, embedder.cached_images, progress))
        warnings = opened.warnings
    if key:
        facts = json.dumps([[(moment.time, moment.spans) for moment in moments], warnings])
        embeddings = np.stack([moment.embedding for moment in moments])
        remember({key: np.frombuffer(facts.encode(), np.uint8), f"{key} embeddings": embeddings})
    return moments, warnings


@contextmanager
def _copy_of(video: VideoInput) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        with closing(Source(video)) as source:
            while block := source.read_at(copy.tell(), 1 << 20):
                copy.write(block)
            source.check()
        yield copy


def _state_of(video: VideoInput) -> tuple[object, ...] | None:
    """Return what changes with a video's content, if that is known without reading it."""
    if not isinstance(video, str | os.PathLike):
        return None
    stamp = stamp_of(name := os.fspath(video))
    if stamp == UNKNOWN_URL:
        stamp = url_stamps([name])[name]
    if stamp in (None, UNKNOWN_URL):
        return None
    # A copy that keeps the old size and date still changes this.
    changed_at = None if is_remote(name) else os.stat(name).st_ctime_ns
    return absolute_key(name), stamp, changed_at
