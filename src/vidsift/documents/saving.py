"""Save notes as one file, without losing a file of the user's or their edits to ours.

Each file carries a seal, which is a comment with the hash of everything else in it. Each picture
has its hash in its name.
"""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from vidsift.errors import OutputError, UsageError
from vidsift.system import write_atomically

SUFFIXES = (".md", ".pdf")
_SEAL = re.compile(rb"(?:<!-- |%)vidsift notes ([0-9a-f]{16})(?: -->)?\n")


def check_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"notes are saved as .md or .pdf, which {path} is not")
    if not (path.exists() or path.is_symlink()):
        return
    data = path.read_bytes() if path.is_file() else b""
    if not (seals := list(_SEAL.finditer(data))):
        raise OutputError(f"{path} exists and is not ours; it was left alone")
    seal = seals[-1]
    if not overwrite and seal[1] != _hash(data[: seal.start()] + data[seal.end() :]).encode():
        raise OutputError(f"{path} was edited after we wrote it: --overwrite replaces it")


def save_pdf(path: Path, pdf: bytes) -> None:
    # A comment just before the last keyword moves nothing that the file's offsets point to.
    body, keyword, tail = pdf.rpartition(b"startxref")
    write_atomically(path, body + f"%vidsift notes {_hash(pdf)}\n".encode() + keyword + tail)


def save_picture(path: Path, time_name: str, jpeg: bytes) -> str:
    """Save a picture for the Markdown file, and return its path from there.

    Earlier pictures stay, since a copy of the notes, anywhere, may link to them.
    """
    name = f"{path.stem}_pictures/{time_name}-{_hash(jpeg)[:8]}.jpg"
    if not (path.parent / name).exists():
        write_atomically(path.parent / name, jpeg)
    return name


def save_markdown(path: Path, markdown: str) -> None:
    body = f"{markdown}\n".encode(errors="replace")
    write_atomically(path, body + f"<!-- vidsift notes {_hash(body)} -->\n".encode())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
