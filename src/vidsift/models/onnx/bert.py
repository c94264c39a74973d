"""Sentence encoders of the BERT and RoBERTa architectures."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from vidsift.models.onnx import BERTS, Floats
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.session import Session
from vidsift.models.onnx.store import converted_model
from vidsift.models.onnx.vocabulary import Unigram
from vidsift.system import core_count

_MOST_LETTERS_A_TOKEN = 32  # What lies further on in a text is cut anyway, and would cost time.


class SentenceEncoder:
    """Each text runs alone, so no padding is computed and no result depends on another text.

    `name` is a hub id or a folder. Any number of threads may call it.
    """

    def __init__(self, name: str, max_tokens: int | None = None, threads: int | None = None):
        self._converted = converted = converted_model(name, *BERTS)
        self._settings = settings = converted.settings
        self.identity = f"onnx-{converted.identity}"
        self.width: int = settings["width"]
        self.max_tokens: int = min(max_tokens or settings["max_tokens"], settings["max_tokens"])
        self._threads = threads or core_count()
        # One text's products are too small to share out, so each thread takes a text instead.
        self._session = Session(converted, "encoder", 1)

    def load(self) -> None:
        """Load ahead of the first text."""
        self._session.load()
        _ = self._encode

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return (texts, width) at unit length."""
        self.load()
        with ThreadPoolExecutor(self._threads) as pool:
            rows = list(pool.map(self._embed, texts))
        return np.array(rows, np.float32).reshape(len(texts), self.width)

    def _embed(self, text: str) -> Floats:
        # A lone surrogate stands for a byte that was not Unicode, as in a file's name.
        plain = re.sub("[\ud800-\udfff]", " ", text[: self.max_tokens * _MOST_LETTERS_A_TOKEN])
        ids = np.array(self._encode(plain), np.int64)
        tokens = self._session.run(
            words=Published(self._converted.source).rows(self._settings["table"], ids),
            types=np.zeros_like(ids),
            positions=np.arange(len(ids), dtype=np.int64) + self._settings["first_position"],
        )
        pooled: Floats = tokens[0] if self._settings["pools_first"] else tokens.mean(axis=0)
        return pooled / np.linalg.norm(pooled)

    @cached_property
    def _encode(self) -> Callable[[str], list[int]]:
        path = self._converted.file(self._settings["tokenizer"])
        if path.suffix == ".sqlite":
            return Unigram(path, self.max_tokens).encode
        with self._session.reporting():
            tokenizer = Tokenizer.from_file(str(path))
        tokenizer.enable_truncation(self.max_tokens)
        tokenizer.encode_special_tokens = True
        return lambda text: tokenizer.encode(text).ids
