"""SmolVLM2 on untiled pictures. Its connector folds a group of patches into one token."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from vidsift.errors import UsageError
from vidsift.models.onnx import Floats, Integers
from vidsift.models.onnx.language import EmbeddedPrompt, LanguageModel
from vidsift.models.onnx.patches import PatchEmbedding
from vidsift.models.onnx.pictures import prepared
from vidsift.models.onnx.session import Session
from vidsift.models.onnx.store import Converted
from vidsift.system import core_count

_AROUND_PICTURE = "<fake_token_around_image>"


class OnnxSmolVlm:
    """Each part loads when it is first used. Any number of threads may call it."""

    def __init__(self, folder: Path) -> None:
        self._converted = converted = Converted(folder, "smolvlm")
        self._settings, threads = converted.settings, core_count()
        self.identity = f"onnx-{converted.identity}"
        self.signature: list[float] = self._settings["signature"]
        self.patch: int = self._settings["patch"]  # a patch's side in pixels
        self.merge: int = self._settings["merge"]  # a group's side in patches
        self.side: int = self._settings["side"]  # a whole picture's side in pixels
        self.image_token: int = self._settings["image_token"]
        self._patches = PatchEmbedding(converted, "model.vision_model", threads)
        self._tower = Session(converted, "tower", threads)
        self._connector = Session(converted, "connector", threads)
        self.language = LanguageModel(converted, threads)

    def load(self) -> None:
        """Load ahead, for example while a video is being decoded."""
        with ThreadPoolExecutor(1) as background:
            language = background.submit(self.language.session.load)
            self._tower.load()
            self._connector.load()
            _ = self._tokenizer
            language.result()

    def prepare(self, image: Image.Image) -> Floats:
        """Return (3, side, side) pixels.

        The publisher's processor enlarges a picture first, for the tiles that are not used here.
        Leaving that out gives nearly the same pixels in a fraction of the time.
        """
        return prepared(image, self.side, self._settings["pixels"])

    def embed_groups(self, pixels: Floats) -> Floats:
        """From (pictures, 3, height, width) to (pictures, groups, a group's patches, width)."""
        patches, merge = self._patches(pixels), self.merge
        count, rows, columns, width = patches.shape
        if rows % merge or columns % merge:
            raise UsageError(f"a picture's sides must be multiples of {merge * self.patch} pixels")
        groups = patches.reshape(count, rows // merge, merge, columns // merge, merge, width)
        return groups.swapaxes(2, 3).reshape(count, -1, merge**2, width)

    def see(self, groups: Floats) -> Floats:
        """Run the tower and the connector on some groups of one picture. Each gives one row."""
        patches = groups.reshape(-1, groups.shape[-1])
        return self.connect(self.encode_patches(patches, np.arange(len(patches))))

    def encode_patches(self, patches: Floats, keys: Integers) -> Floats:
        """Run the tower's blocks. They attend to the patches in `keys`, where one may repeat."""
        return self._tower.run(values=patches, keys=keys)

    def connect(self, patches: Floats) -> Floats:
        """From the tower's (patches, width), group after group, to a row for each group."""
        return self._connector.run(values=patches)

    def prompt_ids(self, labels: Sequence[str], text: str) -> Integers:
        """Return the chat prompt, with `image_token` once for each group of each picture.

        `labels` has the text that stands before each picture, which may be empty.
        """
        mark = self._tokenizer.token_to_id
        groups, around = (self.side // (self.patch * self.merge)) ** 2, mark(_AROUND_PICTURE)
        picture = [around, mark("<global-img>"), *[self.image_token] * groups, around]
        first, *others = *labels, text
        ids = [mark("<|im_start|>"), *self.encode(f"User: {first}" if first else "User:")]
        for following in others:
            ids += [*picture, *self.encode(following)]
        return np.array([*ids, mark("<end_of_utterance>"), *self.encode("\nAssistant:")], np.int64)

    def embed_prompt(
        self, ids: Integers, image_values: Floats, positions: Integers | None = None
    ) -> EmbeddedPrompt:
        """Put the rows that `see` returned in the places of the image tokens, in order."""
        values = self.language.embed(ids)
        values[ids == self.image_token] = image_values.reshape(-1, values.shape[1])
        return EmbeddedPrompt(values, np.arange(len(ids)) if positions is None else positions)

    def encode(self, text: str) -> list[int]:
        """A mark such as `<image>` is spelled out like any other text."""
        try:
            text.encode()
        except UnicodeError:
            raise UsageError("a text holds bytes that are not valid Unicode") from None
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=True))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._converted.file("tokenizer.json")))
        tokenizer.encode_special_tokens = True
        return tokenizer
