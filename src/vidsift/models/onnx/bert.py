"""Sentence encoders and cross-encoders of the BERT and RoBERTa architectures."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import ClassVar

import numpy as np
from tokenizers import Tokenizer

from vidsift.errors import ModelError
from vidsift.models.onnx import BERTS, Floats
from vidsift.models.onnx.published import Published
from vidsift.models.onnx.session import Session
from vidsift.models.onnx.store import converted_model
from vidsift.models.onnx.vocabulary import Unigram
from vidsift.system import core_count

_MOST_LETTERS_A_TOKEN = 32  # What lies further on in a text is cut anyway, and would cost time.


class _Bert:
    """Each text runs alone, so no padding is computed and no result depends on another text.

    `name` is a hub id or a folder. Any number of threads may call it.
    """

    _SCORES_PAIRS: ClassVar[bool]

    def __init__(self, name: str, max_tokens: int | None = None, threads: int | None = None):
        self._converted = converted = converted_model(name, *BERTS)
        self._settings = settings = converted.settings
        if settings["scores_pairs"] != self._SCORES_PAIRS:
            kind = "cross-encoder" if self._SCORES_PAIRS else "sentence encoder"
            raise ModelError(f"{name} is no {kind}", "unsupported_model")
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

    def _run(self, *texts: str) -> Floats:
        letters = self.max_tokens * _MOST_LETTERS_A_TOKEN
        # A lone surrogate stands for a byte that was not Unicode, as in a file's name.
        plain = (re.sub("[\ud800-\udfff]", " ", text[:letters]) for text in texts)
        ids, types = (np.array(each, np.int64) for each in self._encode(*plain))
        return self._session.run(
            words=Published(self._converted.source).rows(self._settings["table"], ids),
            types=types * self._settings["has_types"],
            positions=np.arange(len(ids), dtype=np.int64) + self._settings["first_position"],
        )

    def _each(self, work: Callable[[str], Floats], texts: Sequence[str]) -> Floats:
        self.load()
        with ThreadPoolExecutor(self._threads) as pool:
            return np.array(list(pool.map(work, texts)), np.float32)

    @cached_property
    def _encode(self) -> Callable[..., tuple[list[int], list[int]]]:
        path = self._converted.file(self._settings["tokenizer"])
        if path.suffix == ".sqlite":
            return Unigram(path, self.max_tokens).encode
        with self._session.reporting():
            tokenizer = Tokenizer.from_file(str(path))
        tokenizer.enable_truncation(self.max_tokens)
        tokenizer.encode_special_tokens = True
        return lambda *texts: ((found := tokenizer.encode(*texts)).ids, found.type_ids)


class SentenceEncoder(_Bert):
    _SCORES_PAIRS = False

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return (texts, width) at unit length."""
        return self._each(self._embed, texts).reshape(len(texts), self.width)

    def _embed(self, text: str) -> Floats:
        tokens = self._run(text)
        pooled: Floats = tokens[0] if self._settings["pools_first"] else tokens.mean(axis=0)
        return pooled / np.linalg.norm(pooled)


class CrossEncoder(_Bert):
    _SCORES_PAIRS = True

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """Return the logit that each text answers the query."""
        return self._each(lambda text: self._run(query, text)[0, -1], texts)
