"""Notes as a PDF, set by Typst."""

from __future__ import annotations

import io
import json
import pkgutil
import unicodedata
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from vidsift.documents.page import Page, Visit, visits
from vidsift.errors import first_line, output_error, require_extra
from vidsift.logs import log
from vidsift.times import format_time

_FONT_PACKAGES = ("fontpkg_", "noto_cjk_")  # Typst falls back on the system's fonts as well.
_HAN_FORMS = {"ja": "JP", "ko": "KR"}  # One character is drawn differently in each language.


def check_installed() -> None:
    require_extra("words", "a PDF", "typst")


def to_pdf(title: str, pages: Sequence[Page], language: str | None) -> bytes:
    check_installed()
    fonts = ["Noto Sans", f"Noto Sans CJK {_HAN_FORMS.get(language or '', 'SC')}"]
    notes = {"title": title, "fonts": fonts, "visits": [_described(each) for each in visits(pages)]}
    parts = {_picture_name(page): page.jpeg for page in pages} | {
        "notes.json": json.dumps(notes).encode(),
        "notes.typ": Path(__file__).with_name("notes.typ").read_bytes(),
    }
    try:
        with TemporaryDirectory() as folder:
            for name, data in parts.items():
                Path(folder, name).write_bytes(data)
            return _compile(Path(folder, "notes.typ"))
    except (OSError, RuntimeError) as error:
        raise output_error("cannot make the PDF", error) from None


def _compile(layout: Path) -> bytes:
    import typst

    fonts = typst.Fonts(font_paths=_font_folders())
    try:
        # The archival standard refuses a character that no font has, which is how we learn of it.
        return bytes(typst.compile(layout, font_paths=fonts, pdf_standards="a-2u"))
    except typst.TypstError as error:
        pdf = bytes(typst.compile(layout, font_paths=fonts))
        log.warning(f"the PDF shows some letters as boxes, so install a font: {first_line(error)}")
        return pdf


def _described(visit: Visit) -> dict[str, Any]:
    page, start = visit.page, format_time(visit.page.start, 0)
    width, height = Image.open(io.BytesIO(page.jpeg)).size
    return {
        "is_return": visit.is_return,
        "heading": f"Back to the scene of {start}" if visit.is_return else start,
        "picture": _picture_name(page),
        "description": f"The frame at {format_time(page.time, 0)}",
        "aspect": width / height,
        "text": page.text,
        "paragraphs": [
            {
                "time": format_time(each.start, 0),
                "text": each.text,
                "is_right_to_left": _is_right_to_left(each.text),
            }
            for each in visit.paragraphs
        ],
    }


def _picture_name(page: Page) -> str:
    return f"{page.time}.jpg"


def _is_right_to_left(text: str) -> bool:
    directions = [unicodedata.bidirectional(character) for character in text]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def _font_folders() -> list[str]:
    names = (each.name for each in pkgutil.iter_modules() if each.name.startswith(_FONT_PACKAGES))
    specs = filter(None, map(find_spec, names))
    return [folder for spec in specs for folder in spec.submodule_search_locations or ()]
