"""Select frames, then ask a vision-language model."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import lru_cache, partial
from itertools import starmap, zip_longest
from typing import Any, overload

from vidsift.captions.answer import (
    Answer,
    Frames,
    Model,
    Question,
    Ranking,
    Remember,
    caption_in,
    or_error,
    ranking_of,
)
from vidsift.captions.by_window import WindowCaptioner
from vidsift.captions.endpoint.settings import Endpoint
from vidsift.captions.local.files import require_prunable
from vidsift.captions.local.model import LocalModel
from vidsift.captions.presets import Preset, choose_preset, for_question
from vidsift.captions.pruning import Pruning
from vidsift.captions.results import Caption, Captions
from vidsift.captions.windows import parse_window, windows_of
from vidsift.errors import UsageError, VidsiftError
from vidsift.frames.request import Request, make_request
from vidsift.frames.scorers.base import Options
from vidsift.frames.selection import Selection, shrunk
from vidsift.frames.selector import Selector, shared_selector
from vidsift.models import DEFAULT_CAPTIONER
from vidsift.models.hub import local_state
from vidsift.models.onnx.store import RECIPE
from vidsift.models.onnx_model import helper_device
from vidsift.models.runtimes import AUTO, ONNX, check_runtime
from vidsift.system import check_device
from vidsift.times import format_time
from vidsift.tokens.names import DEFAULT
from vidsift.video.reader import Video
from vidsift.video.sources.source import VideoInput
from vidsift.video.span import span_of


class Captioner:
    """Loads a model once, for many videos. Threads may share it.

    Args:
        model: A hub id or a folder; with an endpoint, the server's name for the model.
        endpoint: The URL of an OpenAI-compatible server, or an `Endpoint`.
        prompt: Ask this instead of the preset's prompt.
        preset: Whose prompt and limits to use. By default it follows the model's name.
        max_tokens: The longest answer.
        keep: The share of the frames' tokens that the model runs on.
        scorer: Who chooses them: a name, several joined by `+`, a trained folder or a hub id.
        seed: For `random`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        runtime: `onnx`, `torch`, or `auto`, which takes `onnx` for SmolVLM2 256M and 500M on a CPU.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        endpoint: str | Endpoint | None = None,
        prompt: str | None = None,
        preset: str | None = None,
        max_tokens: int | None = None,
        keep: float = 1.0,
        scorer: str | os.PathLike[str] = DEFAULT,
        seed: int = 0,
        device: str = "auto",
        runtime: str = AUTO,
    ) -> None:
        check_device(device)
        check_runtime(runtime)
        self.pruning = Pruning(keep, os.fspath(scorer), seed)
        if endpoint is not None and not model:
            raise UsageError("an endpoint needs --model: the name that the server knows it by")
        self.name = DEFAULT_CAPTIONER if model is None else os.fspath(model)
        self.endpoint = Endpoint(endpoint) if isinstance(endpoint, str) else endpoint
        self.preset = choose_preset(self.name, preset, prompt, max_tokens)
        self._options: dict[str, Any] = {
            "prompt": prompt,
            "preset": preset,
            "max_tokens": max_tokens,
            "device": device,
        }
        self.model: Model
        if self.endpoint:
            from vidsift.captions.endpoint.model import ServedModel

            self.model = ServedModel(self.endpoint, self.name)
            self.model.check(self.pruning)
        else:
            self.model = LocalModel(self.name, self.preset, device, runtime, self.pruning)

    def __repr__(self) -> str:
        return f"Captioner({self.name!r})"

    def __reduce__(self) -> tuple[Callable[[], Captioner], tuple[()]]:
        """Another process loads the weights itself."""
        options = self._options | asdict(self.pruning)
        options["runtime"] = self.model.runtime or AUTO
        return partial(Captioner, self.name, endpoint=self.endpoint, **options), ()

    def pruned(self, pruning: Pruning) -> Captioner:
        """Return a captioner that shares this one's loaded model."""
        self.model.check(pruning)
        other = object.__new__(Captioner)  # `copy` would load the model again, by `__reduce__`
        vars(other).update(vars(self), pruning=pruning)
        return other

    def load(self) -> None:
        """Load the model and the scorer now, not at the first video."""
        self.model.load(self.pruning)

    def shared_by(self, workers: int) -> Captioner:
        """Return a captioner with one worker's share of the concurrent requests."""
        if not self.endpoint:
            return self
        share = replace(self.endpoint, concurrency=max(1, self.endpoint.concurrency // workers))
        return Captioner(self.name, endpoint=share, **self._options)

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that decides a caption, besides the frames."""
        where = {"endpoint": self.endpoint and self.endpoint.name, "model_id": self.model.identity}
        where |= {"runtime": self.model.runtime} if self.model.runtime else {}
        return {"model": self.name} | where | asdict(self.preset) | self.pruning.settings

    @property
    def cache_settings(self) -> dict[str, Any]:
        """The settings for a cache's key, which also name the way of converting to 8 bits."""
        return self.settings | ({"recipe": RECIPE} if self.model.runtime == ONNX else {})

    def caption(
        self,
        video: VideoInput,
        k: int | str = 2,
        *,
        selector: Selector | None = None,
        progress: Callable[[int, int], None] | None = None,
        **options: Any,
    ) -> Caption:
        """Caption a video from k frames. `options` are those of `Selector.select`."""
        selector, request = _frames_asked(selector, k, options)
        with Video(video) as opened:
            return self.caption_from(opened, request, selector, progress)

    def caption_from(
        self,
        video: Video,
        request: Request,
        selector: Selector,
        progress: Callable[[int, int], None] | None = None,
    ) -> Caption:
        """Like `caption`, on a video that is open already."""
        with ThreadPoolExecutor(1) as background:
            if self.model.runtime == ONNX:  # Importing PyTorch would hold up the decoding.
                background.submit(self.load)  # A failure comes again when the model is asked.
            began = time.perf_counter()
            selection = selector.select_from(video, request, progress)
            return self.caption_of(selection, request.max_side, time.perf_counter() - began)

    def caption_windows(
        self,
        video: VideoInput,
        every: float | str,
        k: int | str = 2,
        *,
        selector: Selector | None = None,
        progress: Callable[[int, int], None] | None = None,
        each: Callable[[Caption], Caption] = lambda caption: caption,
        **options: Any,
    ) -> Captions:
        """Caption each window of `every` seconds, or each `"scene"`, from its own k frames.

        `each` gets each caption as it comes, and may return it with smaller pictures.
        """
        length, (selector, request) = parse_window(every), _frames_asked(selector, k, options)
        with Video(video) as opened:
            windows = windows_of(opened, span_of(opened, request.start, request.end), length)
            by_window = WindowCaptioner(self.caption_of, self.model.concurrency, selector, request)
            return by_window.caption(opened, windows, each, progress)

    def ask(self, selection: Selection, question: str, words: Sequence[str] = ()) -> Caption:
        """Return the whole answer to a question about frames, each of which follows its time.

        `words` may give a text for each frame, such as what is said and written then.
        The answer may have 128 tokens, unless the captioner was given `max_tokens`.
        """
        preset = for_question(self.preset, question, self._options["max_tokens"])
        if words and len(words) != len(selection.frames):
            raise UsageError(f"words must hold one text for each of {len(selection.frames)} frames")
        labels = tuple(starmap(_frame_label, zip_longest(selection.times, words, fillvalue="")))
        return self._answer_about(selection, preset, labels)

    def describe(
        self, images: Frames, *, max_side: int | None = None, ranking: Ranking = ()
    ) -> Answer:
        """Caption pictures that are in time order. `ranking` lists their indices, best first."""
        return self._answer(Question(images, self.pruning, ranking), self.preset, max_side)

    def describe_all(
        self, batch: Sequence[Frames | Question], remember: Remember | None = None
    ) -> list[Answer | VidsiftError]:
        """Caption sets of equally many pictures at once. A `Question` has its own pruning."""
        small = [
            self._shrunk(each if isinstance(each, Question) else Question(each, self.pruning))
            for each in batch
        ]
        answers = self.model.ask_all(small, self.preset, remember)
        return [
            or_error(caption_in, each, self.preset.one_sentence, question.images)
            if isinstance(each, Answer)
            else each
            for question, each in zip(small, answers, strict=True)
        ]

    def _answer(self, question: Question, preset: Preset, max_side: int | None) -> Answer:
        answer = self.model.ask(self._shrunk(question, max_side), preset)
        return caption_in(answer, preset.one_sentence, question.images)

    def _shrunk(self, question: Question, max_side: int | None = None) -> Question:
        if not set(question.ranking) <= set(range(len(question.images))):
            raise UsageError(f"ranking must hold indices of the {len(question.images)} pictures")
        side = max_side or self.model.max_side
        return question._replace(images=[shrunk(image, side) for image in question.images])

    def caption_of(self, selection: Selection, max_side: int | None, selecting: float) -> Caption:
        """`selecting` is the seconds that the selection took."""
        return self._answer_about(selection, self.preset, (), max_side, selecting)

    def _answer_about(
        self,
        selection: Selection,
        preset: Preset,
        labels: tuple[str, ...],
        max_side: int | None = None,
        selecting: float = 0,
    ) -> Caption:
        began = time.perf_counter()
        self.load()
        loaded = time.perf_counter()
        ranking = ranking_of([frame.score for frame in selection.frames])
        question = Question(selection.images, self.pruning, ranking, labels)
        answer = self._answer(question, preset, max_side)
        stages = {
            "load": loaded - began,
            "select": selecting,
            "caption": time.perf_counter() - loaded,
        }
        timings = {stage: round(seconds, 3) for stage, seconds in stages.items()}
        cut = [f"the answer was cut at {preset.max_tokens} tokens: see --max-tokens"]
        warnings = (*selection.warnings, *(cut if answer.was_cut else ()))
        asked = selection, self.name, preset.prompt
        return Caption(answer.text, *asked, timings, warnings, answer.seen, self.model.runtime)


def _frame_label(time: float, words: str) -> str:
    """A space after `<` keeps a model from reading `<image>` in the words as one of its marks."""
    return " ".join([f"Frame at {format_time(time)}:", *re.sub(r"<(?=\S)", "< ", words).split()])


def _frames_asked(
    selector: Selector | None, k: int | str, options: dict[str, Any]
) -> tuple[Selector, Request]:
    if given := {"keep", "scorer"} & set(options):
        raise UsageError(f"{min(given)} belongs to the captioner: Captioner({min(given)}=...)")
    selector = selector or shared_selector("default", Options())
    return selector, selector.settled(make_request(k, **options))


@overload
def caption(
    video: VideoInput, k: int | str = 2, *, every: None = None, **options: Any
) -> Caption: ...
@overload
def caption(
    video: VideoInput, k: int | str = 2, *, every: float | str, **options: Any
) -> Captions: ...
def caption(
    video: VideoInput,
    k: int | str = 2,
    *,
    every: float | str | None = None,
    model: str | os.PathLike[str] | None = None,
    endpoint: str | Endpoint | None = None,
    prompt: str | None = None,
    preset: str | None = None,
    max_tokens: int | None = None,
    keep: float = 1.0,
    scorer: str | os.PathLike[str] = DEFAULT,
    selector: str | os.PathLike[str] = "default",
    query: str | None = None,
    query_model: str | None = None,
    seed: int = 0,
    device: str = "auto",
    runtime: str = AUTO,
    **options: Any,
) -> Caption | Captions:
    """Caption one video, or each window of `every` seconds. The last local model stays loaded.

    `Captioner` and `Selector` explain the arguments; `options` are those of `Selector.select`.
    """
    loading = Options(query, query_model, seed, helper_device(device), runtime)
    chooser = shared_selector(selector, loading)
    pruning = Pruning(keep, os.fspath(scorer), seed)
    if endpoint is None:
        name = None if model is None else os.fspath(model)
        require_prunable(name or DEFAULT_CAPTIONER, pruning)
        wording = {"prompt": prompt, "preset": preset, "max_tokens": max_tokens}
        captioner = _last_local(name, local_state(name), device=device, runtime=runtime, **wording)
    else:
        captioner = Captioner(
            model, endpoint=endpoint, prompt=prompt, preset=preset, max_tokens=max_tokens
        )
    captioner = captioner.pruned(pruning)
    if every is None:
        return captioner.caption(video, k, selector=chooser, **options)
    return captioner.caption_windows(video, every, k, selector=chooser, **options)


@lru_cache(maxsize=1)
def _last_local(model: str | None, _state: str | None, **options: Any) -> Captioner:
    """`_state` changes with a folder's files, so that a model that was replaced is loaded anew."""
    return Captioner(model, **options)
