"""Caption a video's windows one after another. A window that fails costs no other."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

from vidsift.captions.results import Caption, Captions, MissingWindow
from vidsift.errors import AnswerError, ModelError, VideoError, VidsiftError
from vidsift.frames.request import Request
from vidsift.frames.selection import Selection
from vidsift.frames.selector import Selector
from vidsift.video.reader import Video

_GAPS = ("empty_answer", "damaged", "no_frames")  # asking again would not mend these


@dataclass(frozen=True)
class WindowCaptioner:
    caption_of: Callable[[Selection, int | None, float], Caption]  # as in `Captioner`
    concurrency: int
    selector: Selector
    request: Request

    def caption(
        self,
        video: Video,
        windows: Sequence[tuple[float, float]],
        each: Callable[[Caption], Caption],
        progress: Callable[[int, int], None] | None,
    ) -> Captions:
        """Raise the first failure if no window gets a caption."""
        captions: list[Caption] = []
        failed: list[MissingWindow] = []
        with closing(self._outcomes(video, windows)) as outcomes:
            for done, outcome in enumerate(outcomes):
                if isinstance(outcome, Caption):
                    captions.append(each(outcome))
                elif isinstance(outcome, AnswerError) or self._is_gap(outcome):
                    failed.append(MissingWindow(*windows[done], outcome))
                elif captions and not (self.request.strict and outcome.kind == "damaged"):
                    # The server or the video is gone, so the other windows would fail too.
                    failed += [MissingWindow(*window, outcome) for window in windows[done:]]
                    break
                else:
                    raise outcome
                if progress:
                    progress(done + 1, len(windows))
        missing = tuple(window for window in failed if not self._is_gap(window.error))
        if not captions:
            raise (missing or failed)[0].error
        warnings = [w for c in captions for w in c.warnings[len(c.selection.warnings) :]]
        warnings += [window.warning for window in failed]
        return Captions(tuple(captions), (*video.warnings, *dict.fromkeys(warnings)), missing)

    def _is_gap(self, error: VidsiftError) -> bool:
        return error.kind in _GAPS and not (self.request.strict and error.kind == "damaged")

    def _outcomes(
        self, video: Video, windows: Sequence[tuple[float, float]]
    ) -> Generator[Caption | VidsiftError]:
        """Yield the windows in order. The next is selected while the model answers."""
        waiting: deque[Future[Caption]] = deque()

        def oldest() -> Caption | VidsiftError:
            try:
                return waiting.popleft().result()
            except (VideoError, ModelError) as error:
                return error

        threads = ThreadPoolExecutor(self.concurrency)
        try:
            for start, end in windows:
                began, asked = time.perf_counter(), Future[Caption]()
                request = replace(self.request, start=start, end=end)
                try:
                    selection = self.selector.select_from(video, request)
                    spent = time.perf_counter() - began
                    asked = threads.submit(self.caption_of, selection, request.max_side, spent)
                except VideoError as error:
                    asked.set_exception(error)
                waiting.append(asked)
                if len(waiting) > self.concurrency:
                    yield oldest()
            while waiting:
                yield oldest()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
