"""Notes as a PDF, set by Typst."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vidsift.documents.contents import contents
from vidsift.documents.markdown import Link
from vidsift.documents.page import Page, Visit, visits
from vidsift.documents.pictures import part_of, region_name
from vidsift.errors import first_line, output_error, require_extra
from vidsift.frames.selection import encode, shrunk
from vidsift.logs import log
from vidsift.times import format_time
from vidsift.video.about import Chapter
from vidsift.words.printed.block import NUMBERED, Block, unwrapped

# The first that the machine has is taken, and then any font with the letter. Typst brings the last.
_FONTS = "Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans", "Libertinus Serif"
# One character is drawn differently in each of these languages.
_HAN_FONTS = {
    "ja": ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic"),
    "ko": ("Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic"),
    "zh": ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei"),
}
_SMALL_PRINT_WIDTH = 1280  # pixels; a wider screen cannot be read at the width of a sheet
# Typst holds every picture decoded, so those of long notes are smaller. The least is 150 dpi.
_SIDES, _PIXELS_IN_ALL = (1024, 1920), 150_000_000


def check_installed() -> None:
    require_extra("words", "a PDF", "typst")


def to_pdf(
    title: str,
    name: str,
    pages: Sequence[Page],
    chapters: Sequence[Chapter],
    language: str | None,
    link: Link,
) -> bytes:
    check_installed()
    code = re.match(r"[a-z]{2,3}\b", (language or "").lower())
    language = code[0] if code else "und"  # "undetermined"
    side = min(
        max(round(math.sqrt(_PIXELS_IN_ALL / max(1, len(pages)) * 16 / 9)), _SIDES[0]), _SIDES[1]
    )
    try:
        with TemporaryDirectory() as folder:
            notes = {
                "title": title,
                "heading": _line(title),
                "name": name,
                "language": language,
                "fonts": [*_FONTS, *_HAN_FONTS.get(language, _HAN_FONTS["zh"])],
                "contents": [
                    {
                        "time": _time(entry.start, link),
                        "title": entry.title,
                        "depth": entry.depth,
                        "label": entry.page and _label(entry.page),
                    }
                    for entry in contents(pages, chapters)
                ],
                "visits": [_visit(visit, link, Path(folder), side) for visit in visits(pages)],
            }
            data = json.dumps(notes, ensure_ascii=False).encode(errors="replace")
            Path(folder, "notes.json").write_bytes(data)
            layout = Path(folder, "notes.typ")
            layout.write_bytes(Path(__file__).with_name("notes.typ").read_bytes())
            return _compile(layout)
    except (OSError, RuntimeError) as error:
        raise output_error("cannot make the PDF", error) from None


def _compile(layout: Path) -> bytes:
    import typst

    fonts = typst.Fonts()
    try:
        # The archival standard refuses a character that no font has, which is how we learn of it.
        return bytes(typst.compile(layout, font_paths=fonts, pdf_standards="a-2u"))
    except typst.TypstError as error:
        pdf = bytes(typst.compile(layout, font_paths=fonts))
        log.warning(
            "the PDF shows some letters as boxes, so install a font for them, such as Noto "
            f"(apt install fonts-noto-core fonts-noto-cjk): {first_line(error)}"
        )
        return pdf


def _visit(visit: Visit, link: Link, folder: Path, side: int) -> dict[str, Any]:
    """Describe a visit for the layout, and write its pictures into the folder."""
    page = visit.page
    picture: dict[str, Any] = {"picture": None}
    close_up = None
    if image := page.image:
        small, description = shrunk(image, side), f"The frame at {format_time(page.time, 0)}"
        jpeg = page.jpeg if small is image else encode(small, "jpeg")
        picture = _picture(folder / f"{page.time}.jpg", jpeg, small.size, description)
        if page.changed and image.width > _SMALL_PRINT_WIDTH:
            part = part_of(image, page.changed)
            description = f"What changed {region_name(page.changed)}"
            jpeg = encode(shrunk(part, side), "jpeg")
            close_up = _picture(folder / f"{page.time}-part.jpg", jpeg, part.size, description)
            close_up["width"] = min(1.0, 2 * part.width / image.width)
    return picture | {
        "is_return": visit.is_return,
        "time": _time(page.start, link),
        "title": page.title,
        "label": _label(page),
        "changed": page.changed,
        "close_up": close_up,
        "blocks": [_block(block) for block in visit.blocks if block.kind != "title"],
        "paragraphs": [
            _line(said.text) | {"time": _time(said.start, link), "speaker": said.speaker}
            for said in visit.paragraphs
        ],
    }


def _picture(file: Path, jpeg: bytes, size: tuple[int, int], description: str) -> dict[str, Any]:
    file.write_bytes(jpeg)
    return {"picture": file.name, "description": description, "aspect": size[0] / size[1]}


def _block(block: Block) -> dict[str, Any]:
    if block.kind == "code":
        return {"kind": "code", "text": "\n".join(block.lines)}
    if block.kind == "table":
        return {"kind": "table", "rows": block.items}
    if block.kind == "list":
        points = [
            _line(text) | {"depth": depth, "is_numbered": bool(NUMBERED.match(text))}
            for depth, text in block.points
        ]
        return {"kind": "list", "items": points}
    return {"kind": "prose", "items": [_line(unwrapped(item)) for item in block.items]}


def _line(text: str) -> dict[str, Any]:
    directions = [unicodedata.bidirectional(character) for character in text]
    is_right_to_left = directions.count("R") + directions.count("AL") > directions.count("L")
    return {"text": text, "is_right_to_left": is_right_to_left}


def _time(seconds: float, link: Link) -> dict[str, str | None]:
    return {"text": format_time(seconds, 0), "link": link(round(seconds)) if link else None}


def _label(page: Page) -> str:
    return f"page-{page.time}"
