"""Select frames: find candidates, decode, score, pick."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any

from numpy.typing import ArrayLike
from PIL import Image

from vidsift.errors import UsageError, VideoError
from vidsift.frames.by_bin import choose_by_bin
from vidsift.frames.by_scene import choose_by_scene
from vidsift.frames.choice import Choice
from vidsift.frames.frame import Frame
from vidsift.frames.pickers import COVER, PICKERS
from vidsift.frames.request import AUTO, Request, make_request
from vidsift.frames.scorers import BUILT_IN, load_scorer
from vidsift.frames.scorers.base import Options
from vidsift.frames.selection import Selection
from vidsift.progress import Progress
from vidsift.video.in_memory import Frames, VideoInMemory, holds_frames
from vidsift.video.pictures.picture import Picture, fit
from vidsift.video.reader import Video
from vidsift.video.sources.source import VideoInput
from vidsift.video.span import Span, span_of

_SHORT_CLIP_SECONDS = 60
MAX_RETURNED_PIXELS = 1 << 30


class Selector:
    """Loads a selector once, for many videos. Threads may share it.

    Args:
        name: A name that `vidsift models` lists, a trained folder, or a hub id.
        query: Score frames against this text instead.
        query_model: The SigLIP checkpoint that reads `query`.
        seed: For `random`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        runtime: `auto`, `onnx` or `torch`, for the model that reads `query`.
    """

    def __init__(
        self,
        name: str | os.PathLike[str] = "default",
        *,
        query: str | None = None,
        query_model: str | None = None,
        seed: int = 0,
        device: str = "auto",
        runtime: str = "auto",
    ) -> None:
        self.name = "query" if query is not None and name == "default" else os.fspath(name)
        self.options = Options(query, query_model, seed, device, runtime)
        self.scorer = load_scorer(self.name, self.options)

    def __reduce__(self) -> tuple[Callable[[], Selector], tuple[()]]:
        """Another process loads the weights itself."""
        options = replace(self.options, runtime=self.scorer.runtime or self.options.runtime)
        return partial(Selector, self.name, **asdict(options)), ()

    def __repr__(self) -> str:
        return f"Selector({self.name!r})"

    def select(
        self,
        video: VideoInput | Frames,
        k: int | str = 4,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
        candidates: int | str | None = None,
        pick: str | None = None,
        max_side: int | None = None,
        strict: bool = False,
        max_frames: int | None = None,
        stages: bool = False,
        count_frames: bool = False,
        fps: float | None = None,
        times: ArrayLike | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Selection:
        """Return k distinct frames in time order, or all that the video has.

        Args:
            video: A path, an http(s) URL, bytes, a binary file or the value of a `datasets` video
                column. Also frames in memory: an array, a tensor or a list of PIL images.
            k: How many frames, or `"auto"` for one of each scene, in its finished state. These
                come in the order in which their scenes first appear.
            start: Seconds, or a clock time such as `"1:23.5"`.
            end: Likewise.
            candidates: Score this many evenly spaced frames, or `"all"` for 2 a second.
            pick: `"cover"` takes the frames that together show the most, `"stratified"` the best
                of each of k time bins, and `"topk"` the k best. The selector has a default.
            max_side: Shrink the frames to at most this many pixels a side.
            strict: Decode every frame, and refuse a damaged video.
            max_frames: The most frames that `k="auto"` returns. The default is 100.
            stages: With `k="auto"`, also return each held stage of a scene that builds up.
            count_frames: Give each frame its `index` even where the file must be read for it.
            fps: The rate of frames in memory.
            times: Or else the time of each, in seconds.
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
            max_frames=max_frames,
            stages=stages,
            count_frames=count_frames,
        )
        request = self.settled(request)
        with _open(video, fps, times) as opened:
            return self.select_from(opened, request, progress)

    def settled(self, request: Request) -> Request:
        """Return the request with the picker that this selector will use."""
        if self.scorer.is_blind and request.k == AUTO:
            raise UsageError(f"-k auto counts scenes, which {self.name} does not look for")
        if request.explain and (self.scorer.is_query or self.scorer.is_blind):
            raise UsageError(
                f"--explain is about scenes, which do not decide what {self.name} takes"
            )
        usual = BUILT_IN[self.name].pick if self.name in BUILT_IN else COVER
        request = replace(request, pick=(pick := request.pick or usual))
        if request.explain and not PICKERS[pick].by_scene:
            raise UsageError(f"--explain is about scenes, which --pick {pick} does not look for")
        return request

    def select_from(
        self,
        video: Video,
        request: Request,
        progress: Progress | None = None,
        on_frame: Callable[[float, Image.Image], object] | None = None,
        kept_side: int | None = None,
    ) -> Selection:
        """Like `select`, on a video that is open already.

        Args:
            on_frame: Gets each chosen frame's time and whole picture, from several threads.
            kept_side: Shrink the result's pictures to this after that, to save memory.
        """
        request = self.settled(request)
        span = span_of(video, request.start, request.end)
        if request.k != AUTO:
            _check_returned_pixels(video, min(request.k, span.length * video.rate), request)
        video.check(*span, strict=request.strict)

        choice = self._choose(video, span, request, progress)
        _check_returned_pixels(video, len(choice.times), request)

        def render(picture: Picture) -> Image.Image:
            image = picture.image(request.max_side)
            if on_frame:
                on_frame(picture.time, image)
            size = fit(image.size, kept_side)
            return image if size == image.size else image.resize(size, reducing_gap=2)

        images, scores = choice.pool.map(choice.times, render), dict(choice.curve)
        picked = choice.times
        numbers = video.frame_numbers(picked, count=request.count_frames)
        return Selection(
            source=video.name,
            duration=video.duration,
            frames=tuple(
                map(Frame, images, picked, map(scores.get, picked), choice.spans, numbers)
            ),
            warnings=(*video.warnings, *choice.warnings),
            selector=self.name,
            start=span.start,
            end=span.end,
            rate=video.rate,
            curve=choice.curve,
            runtime=self.scorer.runtime,
            k=None if request.k == AUTO else request.k,
            scene_spans=tuple(choice.scene_spans or choice.spans),
            _explanation=choice.explanation,
            _embedded=choice.embeddings,
        )

    def _choose(
        self, video: Video, span: Span, request: Request, progress: Progress | None
    ) -> Choice:
        asked = video, span, self.scorer, request, progress
        # One frame of a short clip is no set, and is just what the scorer has learnt to find.
        is_one = request.k == 1 and span.length <= _SHORT_CLIP_SECONDS and not self.scorer.is_query
        if not PICKERS[request.pick or COVER].by_scene or is_one or self.scorer.is_blind:
            return choose_by_bin(*asked)
        if self.scorer.is_query:
            from vidsift.frames.by_query import choose_by_query

            if choice := choose_by_query(*asked):
                return choice
        if request.k == AUTO and request.candidates is None:
            from vidsift.frames.every_scene import choose_every_scene

            choice = choose_every_scene(*asked)
            return choice if request.stages else choice.by_first_appearance()
        return choose_by_scene(*asked)


def select(
    video: VideoInput | Frames,
    k: int | str = 4,
    *,
    selector: str | os.PathLike[str] = "default",
    query: str | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    candidates: int | str | None = None,
    pick: str | None = None,
    max_side: int | None = None,
    strict: bool = False,
    max_frames: int | None = None,
    stages: bool = False,
    count_frames: bool = False,
    fps: float | None = None,
    times: ArrayLike | None = None,
    runtime: str = "auto",
) -> Selection:
    """Select k frames of one video. `Selector` explains the arguments."""
    return shared_selector(selector, Options(query, runtime=runtime)).select(
        video,
        k,
        start=start,
        end=end,
        candidates=candidates,
        pick=pick,
        max_side=max_side,
        strict=strict,
        max_frames=max_frames,
        stages=stages,
        count_frames=count_frames,
        fps=fps,
        times=times,
    )


def shared_selector(name: str | os.PathLike[str], options: Options) -> Selector:
    # A folder can be trained anew between two calls, so only built-in selectors are kept.
    return _built_in(name, options) if name in BUILT_IN else Selector(name, **asdict(options))


@lru_cache(maxsize=8)
def _built_in(name: str, options: Options) -> Selector:
    return Selector(name, **asdict(options))


def _open(video: Any, fps: float | None, times: ArrayLike | None) -> Video:
    if holds_frames(video):
        return VideoInMemory(video, fps, times)
    if fps is not None or times is not None:
        raise UsageError("fps and times are for frames in memory: a file has its own times")
    return Video(video)


def _check_returned_pixels(video: Video, frames: float, request: Request) -> None:
    width, height = fit(video.size, request.max_side)
    if frames * width * height > MAX_RETURNED_PIXELS:
        cause = f"{frames:.0f} frames of {width}x{height} are over {MAX_RETURNED_PIXELS:,} pixels"
        raise VideoError(f"{cause}: lower k or the largest side", "too_large")
