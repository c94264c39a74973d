"""Select frames: plan, decode, score, pick."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import VideoError
from vidsift.frames import picking
from vidsift.frames.blank import usable_frames
from vidsift.frames.pool import Candidate, Pool, bin_numbers
from vidsift.frames.request import Request, make_request
from vidsift.frames.scorers import BUILT_IN, load_scorer
from vidsift.frames.scorers.base import Field, Options
from vidsift.frames.selection import Frame, Selection
from vidsift.video.picture import fit
from vidsift.video.reader import Video
from vidsift.video.source import VideoInput
from vidsift.video.span import Span, span_of

MAX_RETURNED_PIXELS = 1 << 30


class Selector:
    """Loads a selector once, for many videos. Threads may share it.

    Args:
        name: A name that `vidsift models` lists, a trained folder, or a hub id.
        query: Score frames against this text instead.
        query_model: The SigLIP checkpoint that reads `query`.
        seed: For `random`.
        device: `auto`, `cpu`, `cuda` or `mps`.
    """

    def __init__(
        self,
        name: str | os.PathLike[str] = "default",
        *,
        query: str | None = None,
        query_model: str | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.name = "query" if query is not None and name == "default" else os.fspath(name)
        self.options = Options(query, query_model, seed, device)
        self.scorer = load_scorer(self.name, self.options)

    def __reduce__(self) -> tuple[Callable[[], Selector], tuple[()]]:
        """Another process loads the weights itself."""
        return partial(Selector, self.name, **asdict(self.options)), ()

    def __repr__(self) -> str:
        return f"Selector({self.name!r})"

    def select(
        self,
        video: VideoInput,
        k: int = 4,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
        candidates: int | str | None = None,
        pick: str = "stratified",
        max_side: int | None = None,
        strict: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Selection:
        """Return k distinct frames in time order, or all that the video has.

        Args:
            video: A path, an http(s) URL, bytes or a binary file.
            k: How many frames.
            start: Seconds, or a clock time such as `"1:23.5"`.
            end: Likewise.
            candidates: How many frames to score in all, or `"all"` for 2 a second.
            pick: `"stratified"` takes the best of each of k time bins, `"topk"` the k best.
            max_side: Shrink the frames to at most this many pixels a side.
            strict: Decode every frame, and refuse a damaged video.
            progress: Called with the candidates done and planned, from worker threads.
        """
        request = make_request(
            k,
            start=start,
            end=end,
            candidates=candidates,
            pick=pick,
            max_side=max_side,
            strict=strict,
        )
        with Video(video) as opened:
            return self.select_from(opened, request, progress)

    def select_from(
        self, video: Video, request: Request, progress: Callable[[int, int], None] | None = None
    ) -> Selection:
        """Like `select`, on a video that is open already."""
        span = span_of(video, request.start, request.end)
        _check_returned_pixels(video, span, request)
        video.check(*span, strict=request.strict)

        plan = self.scorer.plan(video, span, request.k, request.candidates)
        pool = Pool(video, span, self.scorer.encoder, progress)
        pool.add(plan.times)
        if not self.scorer.is_blind:
            pool.look_again(plan.bins)
        pool.fill_to(request.k, plan.bins)
        if not (found := pool.candidates):
            kind = "damaged" if video.warnings else "no_frames"
            raise VideoError("no frame of the video can be decoded", kind)

        scores, picks = self._score_and_pick(found, plan.bins, request)
        images = pool.images([found[i] for i in picks], request.max_side)
        return Selection(
            source=video.name,
            duration=video.duration,
            frames=tuple(
                Frame(image, found[i].time, scores[i] if scores else None)
                for i, image in zip(picks, images, strict=True)
            ),
            warnings=tuple(video.warnings),
            selector=self.name,
            start=span.start,
            end=span.end,
            rate=video.rate,
            curve=tuple((each.time, score) for each, score in zip(found, scores, strict=False)),
        )

    def _score_and_pick(
        self, found: list[Candidate], spans: list[Span], request: Request
    ) -> tuple[list[float], list[int]]:
        by_bin = request.pick == "stratified"
        bins = bin_numbers([each.time for each in found], spans if by_bin else spans[:1])
        if self.scorer.is_blind:
            return [], picking.stratified(np.zeros(len(found)), request.k, bins)
        field = make_field(found, bins, request.k)
        scores = self.scorer.score(field)
        if by_bin:
            picks = picking.stratified(scores, request.k, bins, field.usable)
        else:
            picks = picking.top_k(scores, request.k, field.usable)
        return [round(score, 6) for score in scores.tolist()], picks


def make_field(found: list[Candidate], bins: NDArray[np.intp], k: int) -> Field:
    embeddings = [each.embedding for each in found if each.embedding is not None]
    return Field(
        times=np.array([each.time for each in found]),
        embeddings=np.stack(embeddings) if embeddings else np.empty((len(found), 0), np.float32),
        bins=bins,
        usable=usable_frames([each.look for each in found], bins),
        k=k,
    )


def select(
    video: VideoInput,
    k: int = 4,
    *,
    selector: str | os.PathLike[str] = "default",
    query: str | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    candidates: int | str | None = None,
    pick: str = "stratified",
    max_side: int | None = None,
    strict: bool = False,
) -> Selection:
    """Select k frames of one video. `Selector` explains the arguments."""
    return shared_selector(selector, Options(query)).select(
        video,
        k,
        start=start,
        end=end,
        candidates=candidates,
        pick=pick,
        max_side=max_side,
        strict=strict,
    )


def shared_selector(name: str | os.PathLike[str], options: Options) -> Selector:
    # A folder can be trained anew between two calls, so only built-in selectors are kept.
    return _built_in(name, options) if name in BUILT_IN else Selector(name, **asdict(options))


@lru_cache(maxsize=8)
def _built_in(name: str, options: Options) -> Selector:
    return Selector(name, **asdict(options))


def _check_returned_pixels(video: Video, span: Span, request: Request) -> None:
    width, height = fit(video.size, request.max_side)
    if min(request.k, span.length * video.rate) * width * height > MAX_RETURNED_PIXELS:
        cause = f"{request.k} frames of {width}x{height} are over {MAX_RETURNED_PIXELS:,} pixels"
        raise VideoError(f"{cause}: lower k or the largest side", "too_large")
