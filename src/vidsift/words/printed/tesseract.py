"""Read lines with Tesseract, where it is installed, in the scripts that PP-OCR does not know."""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from vidsift.errors import ModelError, first_line
from vidsift.words.printed.recognition import Word

_TIMEOUT_SECONDS = 120
_BORDER = 10  # pixels; it misses letters that touch the edge


class Script(NamedTuple):
    letters: str  # as a class of a regular expression
    languages: dict[str, str]  # Tesseract's name for each language's usual code


VIETNAMESE = Script("\u0102\u0103\u0110\u0111\u01a0-\u01b0\u1ea0-\u1ef9", {"vi": "vie"})
SCRIPTS = (
    Script("\uac00-\ud7af", {"ko": "kor"}),
    Script("\u0400-\u04ff", {"ru": "rus", "uk": "ukr", "bg": "bul", "sr": "srp", "kk": "kaz"}),
    VIETNAMESE,
    Script("\u0370-\u03ff", {"el": "ell"}),
    Script("\u0600-\u06ff", {"ar": "ara", "fa": "fas", "ur": "urd"}),
    Script("\u0900-\u097f", {"hi": "hin", "mr": "mar", "ne": "nep"}),
    Script("\u0590-\u05ff", {"he": "heb"}),
    Script("\u0e00-\u0e7f", {"th": "tha"}),
    Script("\u0980-\u09ff", {"bn": "ben"}),
    Script("\u0a00-\u0a7f", {"pa": "pan"}),
    Script("\u0a80-\u0aff", {"gu": "guj"}),
    Script("\u0b80-\u0bff", {"ta": "tam"}),
    Script("\u0c00-\u0c7f", {"te": "tel"}),
    Script("\u0c80-\u0cff", {"kn": "kan"}),
    Script("\u0d00-\u0d7f", {"ml": "mal"}),
    Script("\u0530-\u058f", {"hy": "hye"}),
    Script("\u10a0-\u10ff", {"ka": "kat"}),
    Script("\u1200-\u137f", {"am": "amh"}),
)
LANGUAGES = {code: name for script in SCRIPTS for code, name in script.languages.items()}


@cache
def installed_languages() -> tuple[str, ...]:
    """Return those that we have a use for, or none if Tesseract is missing or broken."""
    try:
        listed = _run("--list-langs").split() if shutil.which("tesseract") else []
    except ModelError:
        return ()
    return tuple(name for name in LANGUAGES.values() if name in listed)


def installed_scripts() -> list[Script]:
    return [each for each in SCRIPTS if set(each.languages.values()) & set(installed_languages())]


def install_advice(language: str | None) -> str:
    """Name the package for the language that is spoken, where that is one of ours."""
    name = LANGUAGES.get((language or "").partition("-")[0].lower())
    if name in installed_languages():
        return "it may be too small, or in another language than the speech"
    commands = f"apt install tesseract-ocr-{name or 'LANG'}, or brew install tesseract-lang"
    return f"Tesseract reads scripts such as Korean and Cyrillic ({commands})"


def read(lines: Sequence[Image.Image], script: Script) -> list[list[Word]]:
    """Return the words of each line. English is not offered: it would be seen in foreign words."""
    languages = "+".join(
        each for each in script.languages.values() if each in installed_languages()
    )
    first, *others = map(_dark_on_light, lines)
    first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    settings = "-c", "tessedit_create_tsv=1", "-c", "tessedit_create_txt=1"
    output = _run("-", "-", "-l", languages, "--psm", "7", *settings, data=pages.getvalue())
    words: list[list[Word]] = [[] for _ in lines]
    plain = ""
    for row in unicodedata.normalize("NFKC", output).split("\n"):
        if len(cells := row.split("\t")) != 12:
            plain += f"{row}\n"
        elif cells[0] == "5" and (text := cells[11].strip()):
            number, left = int(cells[1]) - 1, int(cells[6]) - _BORDER
            edges = (each / lines[number].width for each in (left, left + int(cells[8])))
            words[number].append(Word(text, float(cells[10]) / 100, *edges))
    return [_spaced(each, plain) for each in words]


def _spaced(words: list[Word], plain: str) -> list[Word]:
    """The table has the confidences, but only the plain text has the spaces of Korean right."""
    found = re.search("".join(f"{re.escape(word.text)}( ?) *" for word in words), plain)
    spaces = found.groups() if found else " " * len(words)
    return [w._replace(text=w.text + space) for w, space in zip(words, spaces, strict=True)]


def _dark_on_light(line: Image.Image) -> Image.Image:
    grey = ImageOps.autocontrast(line.convert("L"))
    pixels = np.asarray(grey)
    if np.median(pixels[[0, -1]]) < pixels.mean():
        grey = ImageOps.invert(grey)
    return ImageOps.expand(grey, _BORDER, int(np.median(np.asarray(grey)[[0, -1]])))


def _run(*arguments: str, data: bytes = b"") -> str:
    try:
        done = subprocess.run(
            [shutil.which("tesseract") or "tesseract", *arguments],
            input=data,
            capture_output=True,
            check=True,
            timeout=_TIMEOUT_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise ModelError(f"cannot run tesseract: {first_line(error)}") from None
    return done.stdout.decode(errors="replace")
