"""A large tokenizer that starts at once.

Loading a quarter of a million pieces takes longer than embedding a text, and 400 MB. But a text is
only ever split into pieces that occur in it. So the pieces lie in a database, and each call builds
a small tokenizer from those that occur, which gives the same tokens.
"""

from __future__ import annotations

import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, models

from vidsift.models.onnx import Integers


def write_vocabulary(path: Path, tokenizer: dict[str, Any]) -> None:
    """`tokenizer` is the content of a `tokenizer.json` whose pieces are plain text."""
    model, merges = tokenizer["model"], defaultdict(list)
    pieces = model["vocab"]
    for rank, pair in enumerate(model.get("merges", ())):
        left, right = pair.split(" ") if isinstance(pair, str) else pair
        merges[left + right].append((rank, len(left)))
    always = {model["unk_token"], *(token["content"] for token in tokenizer["added_tokens"])}
    always |= {f"<0x{byte:02X}>" for byte in range(256)}
    small = {"vocab": {piece: pieces[piece] for piece in sorted(always & pieces.keys())}}
    core = tokenizer | {"model": model | small | {"merges": []}, "padding": None}
    _write(path, core, [(piece, pieces[piece], json.dumps(merges[piece])) for piece in pieces])


def write_unigram(path: Path, tokenizer: dict[str, Any]) -> None:
    """Marks such as `<s>` are left out, so that a text which holds one has it spelled out."""
    marks = {token["content"] for token in tokenizer["added_tokens"]}
    model = tokenizer["model"]
    scored = enumerate(model["vocab"])
    rows = [(piece, number, score) for number, (piece, score) in scored if piece not in marks]
    # An unknown letter scores by the rarest piece, so every small vocabulary needs that score.
    unknown = " unknown ", model["unk_id"], min(score for _, score in model["vocab"])
    empty = model | {"vocab": [], "unk_id": None}
    core: dict[str, Any] = tokenizer | {"model": empty, "added_tokens": [], "padding": None}
    _write(path, {"tokenizer": core, "unknown": unknown}, rows)


def _write(path: Path, core: dict[str, Any], rows: list[tuple[str, int, Any]]) -> None:
    """A row's last field is a BPE piece's merges, or a Unigram piece's score."""
    longest = max(len(piece) for piece, _, _ in rows)
    try:
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")  # The conversion's folder is atomic already.
            db.execute("CREATE TABLE core (tokenizer, longest)")
            db.execute("CREATE TABLE pieces (piece TEXT PRIMARY KEY, id, merges) WITHOUT ROWID")
            db.execute("INSERT INTO core VALUES (?, ?)", (json.dumps(core), longest))
            db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", sorted(rows))
    except sqlite3.OperationalError as error:  # such as a full disk
        raise OSError(str(error)) from None


def tokenize(path: Path, texts: Sequence[str], length: int, pad: int) -> Integers:
    """Return (texts, length) ids, cut or padded on the right."""
    with _reading(path) as database:
        core, longest = database.execute("SELECT * FROM core").fetchone()
        # What lies further on cannot be among the first tokens, and would only cost time.
        texts = [text[: 2 * length * longest] for text in texts]
        normalizer = Tokenizer.from_str(core).normalizer
        plain = [normalizer.normalize_str(text) if normalizer else text for text in texts]
        found = _pieces_in(database, plain, longest)
    tokenizer = json.loads(core)
    tokenizer["model"]["vocab"] |= {piece: number for piece, number, _ in found}
    merges: list[Any] = sorted(
        (*merge, piece) for piece, _, listed in found for merge in json.loads(listed)
    )
    tokenizer["model"]["merges"] = [(piece[:cut], piece[cut:]) for _, cut, piece in merges]
    small = Tokenizer.from_str(json.dumps(tokenizer))
    small.enable_truncation(length)
    small.enable_padding(length=length, pad_id=pad)
    return np.array([small.encode(text).ids for text in texts], np.int64).reshape(-1, length)


def _pieces_in(
    database: sqlite3.Connection, texts: Sequence[str], longest: int
) -> list[tuple[str, int, str]]:
    """From each place in a text, lengthen the part for as long as some piece begins with it."""
    following: dict[str, tuple[str, int, str] | None] = {}
    for text in texts:
        for start in range(len(text)):
            for stop in range(start + 1, min(start + longest, len(text)) + 1):
                if (part := text[start:stop]) not in following:
                    query = "SELECT * FROM pieces WHERE piece >= ? ORDER BY piece LIMIT 1"
                    following[part] = database.execute(query, (part,)).fetchone()
                if not (row := following[part]) or not row[0].startswith(part):
                    break
    return [row for part, row in following.items() if row and row[0] == part]


class Unigram:
    """Splits texts by what `write_unigram` wrote. Any number of threads may call it."""

    def __init__(self, path: Path, max_tokens: int) -> None:
        with _reading(path) as database:
            stored, self._longest = database.execute("SELECT * FROM core").fetchone()
        core = json.loads(stored)
        self._path, self._unknown, self._max_tokens = path, core["unknown"], max_tokens
        self._tokenizer = Tokenizer.from_str(json.dumps(core["tokenizer"]))
        self._tokenizer.enable_truncation(max_tokens)
        self._in_use = threading.Lock()

    def encode(self, text: str) -> list[int]:
        with self._in_use:
            query = "SELECT * FROM pieces WHERE piece IN (SELECT value FROM json_each(?))"
            with _reading(self._path) as database:
                parts = json.dumps(list(self._parts(text)))
                rows = [self._unknown, *database.execute(query, (parts,))]
            scored = [(piece, score) for piece, _, score in rows]
            self._tokenizer.model = models.Unigram(scored, unk_id=0, byte_fallback=False)
            found = self._tokenizer.encode(text)
        marked = zip(found.ids, found.special_tokens_mask, strict=True)
        return [own if is_mark else rows[own][1] for own, is_mark in marked]

    def _parts(self, text: str) -> set[str]:
        """Every word is a token or more, so later words cannot be among the first tokens."""
        plain = self._tokenizer.normalizer.normalize_str(text)
        words = self._tokenizer.pre_tokenizer.pre_tokenize_str(plain)[: self._max_tokens]
        return {
            word[start:stop]
            for word in {word for word, _ in words}
            for start in range(len(word))
            for stop in range(start + 1, min(start + self._longest, len(word)) + 1)
        }


def _reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True))
