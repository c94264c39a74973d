"""Search a video of joined clips for each clip's captions, in our way and in two simpler ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidsift.datasets.records import Clip
from vidsift.evaluation.intervals import Bootstrap, Estimate
from vidsift.evaluation.search.joined import Joined
from vidsift.frames.candidate_times import centres
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import MODEL_SIDE, Embed, Moment, find_moments
from vidsift.frames.query import Query
from vidsift.progress import Progress
from vidsift.retrieval.hits import Hit
from vidsift.retrieval.ranking import seen_hits
from vidsift.spacing import spread
from vidsift.video.reader import Video
from vidsift.video.span import Span

FORMAT, FORMAT_VERSION = "vidsift-search-evaluation", 1

Report: TypeAlias = Callable[..., None]  # what is done, out of how much, and a `label`

_TOP = 5
_FRAMES_AT_ONCE = 32


@dataclass(frozen=True)
class Row:
    way: str
    runtime: str
    frames: int  # that the large model embedded
    cpu_seconds: float  # to decode and embed, without loading the model
    seconds: float
    recall_at_1: Estimate | None
    recall_at_5: Estimate | None
    lead_at_1: Estimate | None  # over the baseline, on the same captions


@dataclass(frozen=True)
class Evaluation:
    clips: int
    captions: int
    duration: float
    rows: list[Row]
    warned_present: Estimate | None  # the share of the searches that said that nothing matches
    warned_absent: Estimate | None  # likewise, for captions of clips that are not in the video
    absent_captions: int


@dataclass(frozen=True)
class Indexed:
    moments: list[Moment]
    cpu_seconds: float
    seconds: float


@dataclass(frozen=True)
class _CosineQuery(Query):
    """Scores as other tools do."""

    known: Query  # whose text is embedded already

    @property
    def embedding(self) -> NDArray[np.float32]:
        return self.known.embedding

    @property
    def direction(self) -> NDArray[np.float32]:
        return self.embedding


def evaluate_search(
    joined: Joined,
    absent: Sequence[Clip],
    embedder: Embedder,
    baseline: Embedder | None,
    captions_a_clip: int,
    report: Report,
) -> tuple[Evaluation, dict[str, NDArray[np.float32]]]:
    """Also return the embeddings of all `frames`, and the direction of each of the `queries`.

    Without a `baseline` model, no frame a second is embedded, and even spacing is the baseline.
    """
    asked = [
        (number, caption)
        for number, clip in enumerate(joined.clips)
        for caption in spread(clip.captions, captions_a_clip)
    ]
    bootstrap = Bootstrap([_footage(joined.clips[number]) for number, _ in asked])
    with Video(joined.path) as video:
        span = Span(0, video.duration)
        ours = timed(embedder, partial(find_moments, video, span), partial(report, label="ours"))
        spaced = partial(evenly_spaced, video, span)
        even = timed(embedder, partial(spaced, len(ours.moments)), partial(report, label="even"))
        each_second = partial(spaced, max(1, round(span.length)))
        dense = baseline and timed(baseline, each_second, partial(report, label="dense"))

    def embedded(model: Embedder, texts: Sequence[str]) -> list[Query]:
        queries = [Query(model, text) for text in texts]
        for done, query in enumerate(queries, 1):
            _ = query.direction
            report(done, len(queries), label="captions")
        return queries

    queries = embedded(embedder, [caption for _, caption in asked])
    ways = {"vidsift": (ours, queries), "evenly spaced": (even, queries)}
    compared_with = "evenly spaced"
    if baseline and dense:
        theirs = embedded(baseline, [caption for _, caption in asked])
        plain: list[Query] = [_CosineQuery(each.embedder, each.wanted, each) for each in theirs]
        compared_with = "dense, by cosine (baseline)"
        ways |= {compared_with: (dense, plain), "dense": (dense, theirs)}

    def ranks(indexed: Indexed, queries: Sequence[Query]) -> NDArray[np.intp]:
        """Count the wrong hits before the first one in the right clip."""
        found = [[joined.clip_at(h.time) for h in _hits(indexed, query)] for query in queries]
        pairs = zip(found, asked, strict=True)
        return np.array([c.index(number) if number in c else _TOP for c, (number, _) in pairs])

    ranked = {way: ranks(*each) for way, each in ways.items()}
    baseline_right = ranked[compared_with] == 0
    rows = [
        Row(
            way,
            queries[0].embedder.runtime,
            len(indexed.moments),
            round(indexed.cpu_seconds, 2),
            round(indexed.seconds, 2),
            bootstrap.mean((ranked[way] == 0).astype(float)),
            bootstrap.mean((ranked[way] < _TOP).astype(float)),
            bootstrap.mean((ranked[way] == 0).astype(float) - baseline_right),
        )
        for way, (indexed, queries) in ways.items()
    ]

    def warned(bootstrap: Bootstrap, queries: Sequence[Query]) -> Estimate | None:
        return bootstrap.mean([float(_hits(ours, query)[0].is_weak) for query in queries])

    strangers = embedded(embedder, [clip.captions[0] for clip in absent])
    evaluation = Evaluation(
        len(joined.clips),
        len(asked),
        span.length,
        rows,
        warned(bootstrap, queries),
        warned(Bootstrap(list(map(_footage, absent))), strangers) if absent else None,
        len(absent),
    )
    by_time = {m.time: m.embedding for each, _ in ways.values() for m in each.moments}
    frames = np.stack(list(by_time.values()), dtype=np.float32)
    return evaluation, {"frames": frames, "queries": np.stack([q.direction for q in queries])}


def _footage(clip: Clip) -> str:
    return clip.origin or clip.video


def _hits(indexed: Indexed, query: Query) -> list[Hit]:
    return list(islice(seen_hits(indexed.moments, query), _TOP))


def timed(
    embedder: Embedder, find: Callable[[Embed, Progress], Iterator[Moment]], progress: Progress
) -> Indexed:
    embedder.images([Image.new("RGB", (32, 32))])  # This loads the model.
    cpu, clock = time.process_time(), time.perf_counter()
    moments = [replace(each, image=None) for each in find(embedder.images, progress)]
    return Indexed(moments, time.process_time() - cpu, time.perf_counter() - clock)


def evenly_spaced(
    video: Video, span: Span, count: int, embed: Embed, progress: Progress
) -> Iterator[Moment]:
    wanted = centres(span, count)
    embeddings: dict[float, NDArray[np.float32]] = {}
    for first in range(0, count, _FRAMES_AT_ONCE):
        some = wanted[first : first + _FRAMES_AT_ONCE]
        images = dict(video.map(some, lambda picture: (picture.time, picture.image(MODEL_SIDE))))
        embeddings.update(zip(images, embed(list(images.values())), strict=True))
        progress(first + len(some), count)
    edges = [span.start, *((a + b) / 2 for a, b in pairwise(embeddings)), span.end]
    for (frame_time, embedding), stretch in zip(embeddings.items(), pairwise(edges), strict=True):
        yield Moment(frame_time, (stretch,), embedding)
