"""Search videos without an index. Their records are stored, for the next question."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

from PIL import Image

from vidsift.corpus.done import Done
from vidsift.corpus.engine import Engine
from vidsift.corpus.items import Item
from vidsift.corpus.runner import run_items
from vidsift.corpus.task import VideoTask
from vidsift.errors import VideoError
from vidsift.frames.query import Example, read_query
from vidsift.logs import log
from vidsift.progress import Progress
from vidsift.record.record import Record
from vidsift.retrieval import meaning
from vidsift.retrieval.contents import (
    NEEDS_WORDS_EXTRA,
    Contents,
    Extractor,
    check_subtitles,
    lacks_extra,
    possible,
)
from vidsift.retrieval.criteria import Criteria
from vidsift.retrieval.hits import MAX_TOP, Hit, Kind, best_of
from vidsift.retrieval.passage_hits import name_hits
from vidsift.retrieval.pruned import PrunedEmbedder
from vidsift.retrieval.ranking import candidates, ranked
from vidsift.system import whole_number
from vidsift.times import parse_stretch
from vidsift.video.sources.source import Source, VideoInput, is_remote, source_name
from vidsift.words.transcriber import Transcriber

_Stretch = tuple[float, float | None]


@dataclass(frozen=True)
class Found:
    hits: list[Hit]  # candidates, for `ranked`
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
    speech_model: str | os.PathLike[str] | None = None,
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
        speech_model: Listen with this model. By default it follows the language.
        keep: The share of a frame's tokens that SigLIP sees.
        model: A SigLIP model's hub id or folder.
        runtime: `auto`, `onnx` or `torch`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        progress: Called with a video's seconds done and in all, also from worker threads. An
            exception from it ends the search, and the frames embedded so far stay in the cache.
    """
    wanted, top = read_query(text, image), whole_number("top", top, MAX_TOP)
    stretch = parse_stretch(start, end)
    transcriber = Transcriber(speech_model, language=language, subtitles=subtitles or "auto")
    searcher, hits = Searcher(model, runtime, device, transcriber, keep), list[Hit]()
    criteria = Criteria.of(wanted, kinds, searcher.embedder)
    if lacks_extra(criteria.kinds):
        log.warning("%s", NEEDS_WORDS_EXTRA)
    videos = video if isinstance(video, list | tuple) else [video]
    check_subtitles(transcriber, range(len(videos)))
    for each in videos:
        contents = searcher.contents(each, criteria.kinds, stretch, progress)
        for warning in contents.warnings:
            log.warning("%s: %s", source_name(each), warning)
        hits = best_of([*hits, *ranked(_found(criteria, contents, each, top).hits, top)], top)
    return hits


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
        self.extractor = Extractor(self.embedder, self.transcriber)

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
        contents = self.contents(video, criteria.kinds, stretch, progress, stored_only=cached_only)
        return _found(criteria, contents, video, whole_number("top", top, MAX_TOP))

    def contents(
        self,
        video: VideoInput,
        kinds: Collection[Kind],
        stretch: _Stretch,
        progress: Progress | None = None,
        *,
        stored_only: bool = False,
    ) -> Contents:
        with Record(video, *stretch, stored_only=stored_only) as record:
            return self.extractor.contents(record, kinds, progress)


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
        return self.searcher.extractor.worker_memory(self.kinds)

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
        stretch = item.start or 0, item.end
        if item.is_stream:
            try:
                copy = held.enter_context(copy_of(item.video))
                contents = searcher.contents(copy, criteria.kinds, stretch, progress)
                yield item, _found(criteria, contents, copy, top, item)
            except VideoError as error:
                yield item, error
            continue
        if stored := _stored_whole(searcher, criteria.kinds, item):
            yield item, _found(criteria, stored, item.video, top, item)
        else:
            pending.append(item)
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


def _stored_whole(searcher: Searcher, kinds: Collection[Kind], item: Item) -> Contents | None:
    with suppress(VideoError):  # The runner reports it.
        if item.stamp and not item.error:
            stretch = item.start or 0, item.end
            contents = searcher.contents(item.video, kinds, stretch, stored_only=True)
            is_embedded = contents.has_meaning or not meaning.is_wanted()
            return contents if contents.done == possible(kinds) and is_embedded else None
    return None


def _found(
    criteria: Criteria, contents: Contents, video: VideoInput, top: int, item: Item | None = None
) -> Found:
    name = item.source if item else source_name(video)
    found = candidates(criteria, contents.moments, contents.passages, top)
    if isinstance(video, str | os.PathLike):
        found += name_hits([name], contents.span, criteria)
    if isinstance(video, str | os.PathLike) and not is_remote(video):
        video = os.path.abspath(video)  # A hit's frame may be asked for from another folder.
    hits = [
        replace(hit, source=name, places=(name,), video=video, video_id=contents.content_id)
        for hit in found
    ]
    return Found(hits, contents.warnings, sorted(criteria.kinds - contents.done))
