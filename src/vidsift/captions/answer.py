"""What a model said, and the caption in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.captions.sentence import closed, first_sentence
from vidsift.errors import AnswerError, VidsiftError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image

Frames: TypeAlias = Sequence["Image.Image"]
Ranking: TypeAlias = tuple[int, ...]  # the frames' indices, the best first; empty if unscored
# Given a key, returns the stored array, or stores what the function computes.
Remember: TypeAlias = Callable[[str, Callable[[], "NDArray[Any]"]], "NDArray[Any]"]

_BLANK_CAPTION, _BLANK_CONTRAST = "A blank screen.", 8  # of 255


class Question(NamedTuple):
    images: Frames
    pruning: Pruning = UNPRUNED
    ranking: Ranking = ()
    labels: tuple[str, ...] = ()  # a text to stand before each picture, or none at all

    @property
    def texts_before(self) -> tuple[str, ...]:
        """The labels, or an empty text for each picture."""
        return self.labels or ("",) * len(self.images)


@dataclass(frozen=True)
class KeptTokens:
    """The image tokens that the tower ran. If the others were filled in, `mask` is by patch."""

    tokens_kept: int
    tokens: int
    scorer: str
    mask: NDArray[Any] = field(repr=False, compare=False)  # (frames, rows, columns): true if kept


@dataclass(frozen=True)
class Answer:
    text: str
    was_cut: bool = False  # by the token limit
    seen: KeptTokens | None = None


class Model(Protocol):
    identity: str  # besides the preset and the runtime, what decides its answers
    runtime: str | None  # None behind a server
    max_side: int | None  # frames are shrunk to this unless the user names a size
    concurrency: int

    def check(self, pruning: Pruning) -> None:
        """Refuse at once what cannot be pruned."""

    def load(self, pruning: Pruning = UNPRUNED) -> None: ...

    def ask(self, question: Question, preset: Preset) -> Answer: ...

    def ask_all(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        """Answer about several sets of equally many frames, in the quickest way."""


def ranking_of(scores: Sequence[float | None]) -> Ranking:
    known = {index: score for index, score in enumerate(scores) if score is not None}
    return tuple(sorted(known, key=known.__getitem__, reverse=True))


def or_error(work: Callable[..., Answer], *arguments: object) -> Answer | VidsiftError:
    try:
        return work(*arguments)
    except VidsiftError as error:
        return error


def without_thinking(text: str) -> str:
    """A chat template may have opened the block, and the token limit may have left it open."""
    text = re.sub(r"<think>.*?</think>", "", text, flags=re.DOTALL)
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def caption_in(answer: Answer, one_sentence: bool, images: Frames = ()) -> Answer:
    if one_sentence and images and all(map(_is_blank, images)):
        # A small model sees "a faint image of a person" in a black frame.
        return replace(answer, text=_BLANK_CAPTION, was_cut=False)
    text, was_cut = without_thinking(answer.text), answer.was_cut
    if not text:
        cause = "the model's answer is empty"
        if was_cut or "think>" in answer.text:
            cause += (
                ": if it spent its tokens on thinking, raise --max-tokens or see --thinking-off"
            )
        raise AnswerError(cause, "empty_answer")
    if one_sentence:
        text, is_complete = first_sentence(" ".join(text.split()))
        was_cut = was_cut and not is_complete and not text.endswith(".")
        if was_cut and "," in text:  # what follows a comma is an afterthought
            text, was_cut = closed(text.rpartition(",")[0]) or text, False
    return replace(answer, text=text, was_cut=was_cut)


def _is_blank(image: Image.Image) -> bool:
    averaged = np.asarray(image.convert("RGB").reduce(4))  # Averaging takes out the noise.
    return bool(np.ptp(averaged, axis=(0, 1)).max() <= _BLANK_CONTRAST)
