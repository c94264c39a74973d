"""Search videos without an index. What was found in a file is cached, for the next question."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import astuple, dataclass, field, replace
from typing import IO, Any

import numpy as np
from PIL import Image

from vidsift.cache import key_of, recall, recall_json, remember, store_json
from vidsift.corpus.done import Done
from vidsift.corpus.engine import Engine
from vidsift.corpus.items import Item
from vidsift.corpus.keys import absolute_key
from vidsift.corpus.runner import run_items
from vidsift.corpus.stamps import UNKNOWN_URL, stamp_of, url_stamps
from vidsift.corpus.task import VideoTask
from vidsift.errors import VideoError
from vidsift.frames.moments import VERSION, Moment
from vidsift.frames.query import Example, read_query
from vidsift.logs import log
from vidsift.progress import Progress
from vidsift.retrieval.contents import (
    NEEDS_WORDS_EXTRA,
    Contents,
    Steps,
    check_subtitles,
    lacks_extra,
    worker_memory,
)
from vidsift.retrieval.hits import MAX_TOP, Hit, Kind, best_of
from vidsift.retrieval.passages import Passage
from vidsift.retrieval.pruned import PrunedEmbedder
from vidsift.retrieval.ranking import Criteria, ranked_hits
from vidsift.system import whole_number
from vidsift.times import parse_stretch
from vidsift.video.reader import Video
from vidsift.video.sources.digest import content_id
from vidsift.video.sources.source import Source, VideoInput, is_remote, source_name
from vidsift.video.span import span_of
from vidsift.words.printed.reader import READER_VERSION, can_read_text
from vidsift.words.transcriber import Transcriber

_Stretch = tuple[float, float | None]


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    warnings: list[str]
    missing: list[Kind] = field(default_factory=list)  # the kinds that were not searched in full


def search(
    text: str | Image.Image | None,
    video: VideoInput | list[VideoInput] | tuple[VideoInput, ...],
    top: int = 5,
    *,
    image: Example | None = None,
    kinds: str | Collection[str] | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    language: str | None = None,
    subtitles: str | os.PathLike[str] | None = None,
    keep: float | None = None,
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
        kinds: Some of `seen`, `said` and `written`; by default, all.
        start: Seconds, or a clock time such as `"1:23.5"`.
        end: Likewise.
        language: Of the speech, such as `de`; by default it is detected.
        subtitles: A subtitle file, or `none` to listen even where there are subtitles.
        keep: The share of a frame's tokens that SigLIP sees.
        model: A SigLIP model's hub id or folder.
        runtime: `auto`, `onnx` or `torch`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        progress: Called with a video's seconds done and in all, also from worker threads. An
            exception from it ends the search, and the frames embedded so far stay in the cache.
    """
    wanted, top = read_query(text, image), whole_number("top", top, MAX_TOP)
    stretch = parse_stretch(start, end)
    transcriber = Transcriber(language=language, subtitles=subtitles or "auto")
    searcher, hits = Searcher(model, runtime, device, transcriber, keep), []
    criteria = Criteria.of(wanted, kinds, searcher.embedder)
    if lacks_extra(criteria.kinds):
        log.warning("%s", NEEDS_WORDS_EXTRA)
    videos = video if isinstance(video, list | tuple) else [video]
    check_subtitles(transcriber, range(len(videos)))
    for each in videos:
        contents = searcher.contents(each, criteria.kinds, stretch, progress)
        for warning in contents.warnings:
            log.warning("%s: %s", source_name(each), warning)
        hits += _found(criteria, contents, each, top).hits
    return best_of(hits, top)


class Searcher:
    """Searches one video at a time. Its models load when they are first needed."""

    def __init__(
        self,
        model: str | None = None,
        runtime: str = "auto",
        device: str = "auto",
        transcriber: Transcriber | None = None,
        keep: float | None = None,
    ) -> None:
        self.embedder = PrunedEmbedder(model, runtime, device, keep)
        transcriber = transcriber or Transcriber()
        self.transcriber = replace(transcriber, recognise=transcriber.recognise and "if_installed")

    def search(
        self,
        wanted: str | Image.Image,
        video: VideoInput,
        top: int = 5,
        *,
        kinds: str | Collection[str] | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        progress: Progress | None = None,
        cached_only: bool = False,
    ) -> Found:
        """With `cached_only`, answer at once from the subtitles and what earlier calls found."""
        criteria = Criteria.of(read_query(wanted, None), kinds, self.embedder)
        stretch = parse_stretch(start, end)
        if cached_only:
            contents = self.cached(video, criteria.kinds, stretch)
        else:
            contents = self.contents(video, criteria.kinds, stretch, progress)
        return _found(criteria, contents, video, whole_number("top", top, MAX_TOP))

    def cached(self, video: VideoInput, kinds: Collection[Kind], stretch: _Stretch) -> Contents:
        """Subtitles are read anew each time, as that is quick and their files may change."""
        contents, keys = Contents(), self._keys(video, kinds, stretch)
        if "said" in kinds:
            subtitles = replace(self.transcriber, recognise=False)
            found = subtitles.transcribe(video, start=stretch[0], end=stretch[1])
            if found.origin != "none" or not self.transcriber.recognise:
                contents.add_speech(found)
        for kind, key in keys.items():
            if kind not in contents.done and (stored := recall_json(key)):
                rows, warnings = stored
                if kind != "seen":
                    contents.passages += [Passage(k, t, _spans(s), tuple(x)) for k, t, s, x in rows]
                elif (embeddings := recall([name := f"{key} embeddings"]).get(name)) is None:
                    continue
                else:
                    pairs = zip(rows, embeddings, strict=True)
                    contents.moments = [Moment(t, _spans(s), row) for (t, s), row in pairs]
                contents.done.add(kind)
                contents.warn(warnings)
        return contents

    def contents(
        self,
        video: VideoInput,
        kinds: Collection[Kind],
        stretch: _Stretch,
        progress: Progress | None = None,
    ) -> Contents:
        """Each kind is cached as soon as it is done."""
        keys = self._keys(video, kinds, stretch)
        contents = self.cached(video, kinds, stretch) if keys else Contents()
        if not (wanted := _still_to_do(kinds, contents)):
            return contents
        with Video(video) as opened:
            span, new = span_of(opened, *stretch), Contents()
            looks = bool(wanted - {"said"})
            steps = Steps(progress, span, looks + len(wanted - {"seen"}))
            if looks:
                embed = self.embedder.cached_images if "seen" in wanted else None
                new.look(opened, span, embed, steps.next())
                new.warn(opened.warnings)
            if "seen" in wanted:
                contents.moments = new.moments
                _remember(keys, "seen", new)
            if "written" in wanted:
                new.read(opened, self.embedder, steps.next())
                _remember(keys, "written", new)
            if "said" in wanted:
                origin = new.listen(opened, span, self.transcriber, steps.next())
                if "said" in new.done and origin in ("recognised", "none"):
                    _remember(keys, "said", new)
            steps.finish()
        contents.passages += new.passages
        contents.done |= new.done
        contents.warn(new.warnings)
        return contents

    def _keys(
        self, video: VideoInput, kinds: Collection[Kind], stretch: _Stretch
    ) -> dict[Kind, str]:
        if not (state := _state_of(video)):
            return {}
        parts = VERSION, state, float(stretch[0]), stretch[1]
        keys: dict[Kind, str] = {
            "said": key_of("recognised passages", self.transcriber.settings, *parts),
            "written": key_of("written passages", READER_VERSION, *parts),
        }
        if "seen" in kinds:  # Its key needs the model's files.
            keys["seen"] = self.embedder.key("moments", *parts)
        return {kind: key for kind, key in keys.items() if kind in kinds}


@dataclass(frozen=True)
class _ContentsTask(VideoTask):
    searcher: Searcher
    kinds: frozenset[Kind]

    @property
    def settings(self) -> dict[str, Any]:
        return {"command": "search"}

    @property
    def holds_large_model(self) -> bool:
        return True

    @property
    def worker_memory(self) -> int | None:
        return worker_memory(self.searcher.embedder, self.kinds)

    @property
    def grows_with_length(self) -> bool:
        return True

    def run(self, item: Item, progress: Progress | None) -> Done:
        stretch = item.start or 0, item.end
        contents = self.searcher.contents(item.video, self.kinds, stretch, progress)
        return Done(item.key, {"contents": contents})


def search_items(
    searcher: Searcher,
    criteria: Criteria,
    items: Sequence[Item],
    top: int,
    engine: Engine,
    held: ExitStack,
    progress: Progress | None = None,
) -> Iterator[tuple[Item, Found | VideoError]]:
    """Yield each item's hits. Workers get only the videos that the cache cannot answer for.

    `held` keeps a stream's copy, for its hits' frames.
    """
    check_subtitles(searcher.transcriber, (item.source for item in items))
    pending = []
    for item in items:
        contents, stretch = Contents(), (item.start or 0, item.end)
        if item.is_stream:
            try:
                copy = held.enter_context(copy_of(item.video))
                contents = searcher.contents(copy, criteria.kinds, stretch, progress)
                yield item, _found(criteria, contents, copy, top, item)
            except VideoError as error:
                yield item, error
            continue
        with suppress(VideoError):  # The runner reports it.
            if item.stamp and not item.error:
                contents = searcher.cached(item.video, criteria.kinds, stretch)
        if _still_to_do(criteria.kinds, contents) or item.error:
            pending.append(item)
        else:
            yield item, _found(criteria, contents, item.video, top, item)
    task = _ContentsTask(searcher, criteria.kinds)
    with closing(run_items(task, pending, engine, progress=progress)) as results:
        for result in results:
            item, record = result.item, result.record
            if "contents" in record:
                yield item, _found(criteria, record["contents"], item.video, top, item)
            elif result.state != "not_run":
                yield item, VideoError(record["error"]["message"], record["error"]["kind"])


@contextmanager
def copy_of(stream: VideoInput) -> Iterator[IO[bytes]]:
    """A pipe can be read only once."""
    with tempfile.TemporaryFile() as copy:
        with closing(Source(stream)) as source:
            while block := source.read_at(copy.tell(), 1 << 20):
                copy.write(block)
            source.check()
        yield copy


def _still_to_do(kinds: Collection[Kind], contents: Contents) -> set[Kind]:
    return {kind for kind in kinds if kind != "written" or can_read_text()} - contents.done


def _found(
    criteria: Criteria, contents: Contents, video: VideoInput, top: int, item: Item | None = None
) -> Found:
    name, video_id = item.source if item else source_name(video), ""
    if isinstance(video, str | os.PathLike) and not is_remote(video):
        video = os.path.abspath(video)  # A hit's frame may be asked for from another folder.
        video_id = content_id(video) if os.path.isfile(video) else ""
    hits = [
        replace(hit, source=name, places=(name,), video=video, video_id=video_id)
        for hit in ranked_hits(criteria, contents.moments, contents.passages, top)
    ]
    return Found(hits, contents.warnings, sorted(criteria.kinds - contents.done))


def _remember(keys: dict[Kind, str], kind: Kind, contents: Contents) -> None:
    if not (key := keys.get(kind)):
        return
    rows: list[Any] = [astuple(each) for each in contents.passages if each.kind == kind]
    if kind == "seen":
        rows = [(moment.time, moment.spans) for moment in contents.moments]
        remember({f"{key} embeddings": np.stack([each.embedding for each in contents.moments])})
    store_json(key, [rows, contents.warnings])


def _spans(lists: list[list[float]]) -> tuple[tuple[float, float], ...]:
    return tuple((start, end) for start, end in lists)


def _state_of(video: VideoInput) -> tuple[object, ...] | None:
    """Return what changes with a video's content, if that is known without reading all of it."""
    if not isinstance(video, str | os.PathLike):
        return None
    stamp = stamp_of(name := os.fspath(video))
    if stamp == UNKNOWN_URL:
        stamp = url_stamps([name])[name]
    if stamp in (None, UNKNOWN_URL):
        return None
    return absolute_key(name) if is_remote(name) else content_id(name), stamp
