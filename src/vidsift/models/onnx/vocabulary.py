"""A large tokenizer that starts at once.

Loading SigLIP 2's 256,000 pieces takes longer than embedding a text, and 400 MB. But a text is
only ever split into pieces that occur in it. So the pieces lie in a database, and each call builds
a small tokenizer from those that occur, which gives the same tokens.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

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
    rows = ((piece, pieces[piece], json.dumps(merges[piece])) for piece in sorted(pieces))
    try:
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")  # The conversion's folder is atomic already.
            db.execute("CREATE TABLE core (tokenizer, longest)")
            db.execute("CREATE TABLE pieces (piece TEXT PRIMARY KEY, id, merges) WITHOUT ROWID")
            db.execute("INSERT INTO core VALUES (?, ?)", (json.dumps(core), max(map(len, pieces))))
            db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", rows)
    except sqlite3.OperationalError as error:  # such as a full disk
        raise OSError(str(error)) from None


def tokenize(path: Path, texts: Sequence[str], length: int, pad: int) -> Integers:
    """Return (texts, length) ids, cut or padded on the right."""
    address = f"{path.resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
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
