"""What is searched for: a text, or a picture as an example."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from vidsift.cache import recall, remember
from vidsift.errors import UsageError, first_line
from vidsift.frames.embedder import Embedder
from vidsift.frames.moments import MODEL_SIDE
from vidsift.frames.selection import shrunk
from vidsift.video.pictures.picture import on_white

Example: TypeAlias = Image.Image | str | os.PathLike[str]

MAX_CHARACTERS = 2000  # The model reads only the first 64 tokens.

_USUAL_EVEN_ODDS = 0.15  # for weights that were not trained to give a probability
_SLIDE_SHARE = 0.8
_SLIDE_SENTENCES = (
    "a slide about something",
    "a presentation slide about a topic",
    "a slide with bullet points",
    "some lines of text",
)
_VAGUE_SHARE = 0.5
_VAGUE_SENTENCES = (
    "a person is doing something",
    "someone is talking about something",
    "a man is showing something",
    "a woman is explaining something",
    "some people are together",
    "a scene from a show",
    "there is something on the screen",
    "a clip of something happening",
)


@dataclass(frozen=True)
class Query:
    embedder: Embedder
    wanted: str | Image.Image

    @cached_property
    def embedding(self) -> NDArray[np.float32]:
        if isinstance(self.wanted, str):
            return self.embedder.text(self.wanted)
        return np.asarray(self.embedder.images([self.wanted])[0])

    @cached_property
    def direction(self) -> NDArray[np.float32]:
        """A frame's embedding times this ranks it.

        Some frames fit nearly any sentence fairly well, and would win searches that they have
        nothing to do with. So a part of how well a frame fits vague sentences is taken off.
        """
        if not isinstance(self.wanted, str):
            return self.embedding
        return self.embedding - _VAGUE_SHARE * _mean_of(self.embedder, _VAGUE_SENTENCES)

    def fits(self, frames: NDArray[np.floating]) -> NDArray[np.float32]:
        """Return how well each frame fits, on the scale of a cosine.

        SigLIP half reads a slide, and finds that any slide fits any abstract sentence well. So a
        frame loses fit by how much it looks like one.
        """
        fits = frames @ self.direction
        if isinstance(self.wanted, str):
            fits = fits - _SLIDE_SHARE * (frames @ self._toward_slides).clip(min=0)
        return np.asarray(fits, np.float32)

    @cached_property
    def _toward_slides(self) -> NDArray[np.float32]:
        return toward(self.embedder, _SLIDE_SENTENCES)

    @property
    def abstractness(self) -> float:
        """How much more the text sounds like a slide's topic than like a scene."""
        return float(self.embedding @ self._toward_slides)

    @property
    def unit(self) -> float:
        """Models differ in their cosines, so fits are compared by the one that gives even odds."""
        model = self.embedder.model
        even_odds = -model.logit_bias / model.logit_scale
        return even_odds if even_odds > 0 else _USUAL_EVEN_ODDS

    def probability(self, frame: NDArray[np.floating]) -> float | None:
        """The model was trained to give one for a text, and not for two pictures."""
        if not isinstance(self.wanted, str):
            return None
        return round(self.embedder.probability(float(frame @ self.embedding)), 6)


def toward(embedder: Embedder, sentences: tuple[str, ...]) -> NDArray[np.float32]:
    """A frame's embedding times this is how much better it fits the sentences than vague ones."""
    return _mean_of(embedder, sentences) - _mean_of(embedder, _VAGUE_SENTENCES)


@lru_cache(maxsize=8)  # A server asks for these with every query.
def _mean_of(embedder: Embedder, sentences: tuple[str, ...]) -> NDArray[np.float32]:
    key = embedder.key(sentences)
    if not (known := recall([key])):
        remember(known := {key: embedder.model.embed_texts(sentences).mean(axis=0)})
    return known[key]


def read_query(text: str | Image.Image | None, image: Example | None) -> str | Image.Image:
    """Return the one of the two that is given, checked before any model is loaded."""
    if (text is None) == (image is None):
        raise UsageError("search for a text or for an image, one of the two")
    if image is not None or isinstance(text, Image.Image):
        return _example(text if image is None else image)
    if not isinstance(text, str):
        raise UsageError(f"a query is a text, not {type(text).__name__}")
    if not text.strip():
        raise UsageError("the query is empty")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"a query is limited to {MAX_CHARACTERS} characters")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise UsageError("the query holds bytes that are not valid Unicode")
    return text


def _example(image: Example | None) -> Image.Image:
    if isinstance(image, Image.Image):
        return _as_shown(image)
    if not isinstance(image, str | os.PathLike):
        raise UsageError(f"an image is a path or a PIL image, not {type(image).__name__}")
    try:
        with Image.open(image) as opened:
            opened.draft(None, (MODEL_SIDE, MODEL_SIDE))
            return _as_shown(opened)
    except UnidentifiedImageError:
        raise UsageError(f"{os.fspath(image)} is not a picture") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read {os.fspath(image)}: {first_line(error)}") from None


def _as_shown(image: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):  # Pillow would clip these levels, not scale them.
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return on_white(shrunk(upright.convert("RGBA"), MODEL_SIDE))
