"""Whether a caption says what is there. None of these measures needs a human caption."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from vidsift.cache import Cache, key_of
from vidsift.evaluation.footage import Footage, Grid
from vidsift.models.hub import fetch_transformers_model, fingerprint
from vidsift.models.text_image import TextImageModel, open_text_image_model
from vidsift.tokens.embedding_cache import EmbeddingCache

NOBODY = "nobody"  # the label of a clip that shows no person
_SIDE = 768  # Frames are shrunk to this, since a long clip's whole frames would fill the memory.

_PERSON = re.compile(
    r"\b(?:(?:person|human|guy|boy|girl|kid|adult|teenager|student|teacher|professor|lecturer"
    r"|instructor|presenter|speaker|user|player|athlete|dancer|singer|worker|programmer|developer"
    r"|surfer|swimmer|sailor|soldier|tourist|spectator|individual|couple|crowd|audience)s?"
    r"|(?:wo|gentle|fisher)?m[ae]n|people|child(?:ren)?|lady|ladies|someone|somebody|family)\b"
    r"(?![ -](?:interface|manual|command|page|made|name))",  # as in "user interface" or "man page"
    re.IGNORECASE,
)


def names_a_person(caption: str) -> bool:
    return bool(_PERSON.search(re.sub(r'"[^"]*"', "", caption)))  # A quotation is printed text.


def names_label(caption: str, label: str) -> bool:
    """Tell whether the caption has every word of the label, or of one of its `|` alternatives."""
    said = _stems(caption)
    return any(wanted and wanted <= said for wanted in map(_stems, label.split("|")))


def _stems(text: str) -> set[str]:
    """Make `dance`, `dances` and `dancing` one word, and `run` and `running`."""
    words = set(re.findall(r"[^\W_]+", text.casefold())) - {"a", "an", "the"}
    stems = (re.sub(r"(?<=\w\w)(ing|ed|es|e|s)$", "", word) for word in words)
    return {re.sub(r"(\w)\1$", r"\1", stem) for stem in stems}


def judged(caption: str, label: str | None, fit: float | None) -> dict[str, float]:
    """Return each measure for one clip, with NaN where it does not apply."""
    is_empty = label is not None and label.casefold() == NOBODY
    return {
        "fit": math.nan if fit is None else fit,
        "people_invented": names_a_person(caption) if is_empty else math.nan,
        "label_named": names_label(caption, label) if label and not is_empty else math.nan,
    }


@dataclass(frozen=True)
class Fit:
    """A caption's mean cosine to evenly spaced frames of its clip."""

    model: str
    runtime: str
    device: str
    grid: Grid
    cache: Cache

    def __call__(self, footage: Footage, captions: Sequence[str]) -> list[float]:
        identity = f"{fingerprint(fetch_transformers_model(self.model))} {self.runtime}"
        stored, times = EmbeddingCache(self.cache, identity), footage.grid_times(self.grid)
        texts = [caption.lower() for caption in captions]  # SigLIP learnt from lower case.
        frames = stored.embeddings(
            [key_of("fit frame", identity, footage.digest, time) for time in times],
            lambda missing: self._loaded().embed_images(
                footage.video.map_again([times[i] for i in missing], lambda p: p.image(_SIDE))
            ),
        )
        said = stored.embeddings(
            [key_of("fit text", identity, text) for text in texts],
            lambda missing: self._loaded().embed_texts([texts[i] for i in missing]),
        )
        return [round(value, 4) for value in (said @ frames.mean(axis=0)).tolist()]

    def _loaded(self) -> TextImageModel:
        return open_text_image_model(self.model, self.runtime, self.device)
