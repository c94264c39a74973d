"""Labels as people type and save them."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from vidsift.datasets.records import name_key
from vidsift.errors import DatasetError, UsageError, first_line
from vidsift.text import decode_text

LabelInput: TypeAlias = str | os.PathLike[str] | Iterable[str]

TEMPLATE = "This is a photo of {}."
TOP = 10  # labels in a result, unless the user asks for another number
MAX_LABELS, MAX_LABEL_LENGTH, MAX_FILE_BYTES = 50_000, 1000, 16 << 20


def read_labels(given: LabelInput) -> tuple[str, ...]:
    """Take a list, a file with a label a line, or `a,b,c`. Blanks and repeats are dropped."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _names_a_file(given)):
        typed: Iterable[object] = _read_file(Path(given)).split("\n")
    elif isinstance(given, str):
        typed = given.split(",")
    else:
        typed = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(label, str) for label in typed):
        raise UsageError("each label must be a string")
    by_key: dict[str, str] = {}
    for label in filter(None, (str(label).strip() for label in typed)):
        by_key.setdefault(name_key(label), label)
    labels = tuple(by_key.values())
    if not 2 <= len(labels) <= MAX_LABELS:
        cause = f"give from 2 to {MAX_LABELS} different labels, not {len(labels)}"
        raise UsageError(f"{cause}: a file with one a line, or a,b,c")
    for label in labels:
        if len(label) > MAX_LABEL_LENGTH or re.search(r"[\x00\ud800-\udfff]", label):
            raise UsageError(
                f"a label must be text of at most {MAX_LABEL_LENGTH} letters: {label[:40]!r}"
            )
    return labels


def check_template(template: str) -> None:
    if "{}" not in template:
        raise UsageError(f"the template needs {{}} where the label goes, as in {TEMPLATE!r}")


def as_prompts(labels: Sequence[str], template: str) -> list[str]:
    """SigLIP learnt from lower-case prose, so `ApplyLipstick` and `high_jump` become words."""

    def words(label: str) -> str:
        spaced = label if " " in label else re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_", " ", label)
        return " ".join(unicodedata.normalize("NFC", spaced).split())

    return [template.replace("{}", words(label)).lower() for label in labels]


class ClassFinder:
    """Finds a label among classes: as typed, or else whatever its case, spaces and brackets."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._exact = {name: number for number, name in enumerate(classes)}
        self._loose = {_bare(name): number for number, name in enumerate(classes) if _bare(name)}

    def find(self, label: str) -> int | None:
        return self._exact.get(label, self._loose.get(_bare(label)))


def _bare(label: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label).casefold())


def _names_a_file(text: str) -> bool:
    return os.path.exists(text) or ("," not in text and bool(re.search(r"[/\\]|\.\w{2,4}$", text)))


def _read_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise DatasetError(f"a labels file is limited to {MAX_FILE_BYTES >> 20} MiB")
        text = decode_text(data)
        if re.match(r'\s*(\{\s*"|\[\s*["{])', text):
            raise DatasetError("this is JSON, and a labels file holds one label a line")
    except (OSError, DatasetError) as error:
        raise UsageError(f"cannot read the labels in {path}: {first_line(error)}") from None
    return text
