"""Find the bars of a browser, an editor or the desktop, and an editor's line numbers."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from vidsift.words.printed.box import Row, TextBox, offset, rows_of
from vidsift.words.printed.code import listing, looks_like_code

# As shares of the frame's height.
BAR_TEXT, MENU_TEXT = 0.036, 0.055  # the highest of each
ADDRESS_BAND, TOOLBAR_BAND = 0.13, 0.27  # from the top
RIBBON_HEIGHT = 0.14
STATUS_BAND = 0.07  # from the bottom

_MENU_WORDS = re.compile(
    r"\b(?:File|Edit|View|Help|Insert|Format|Tools|Window|Selection|Terminal|Go|Run|Home|Review"
    r"|Bookmarks|History|Applications|Places|System|Kernel|Navigate|Layout|Slide Show"
    r"|Datei|Bearbeiten|Ansicht|Hilfe|Fichier|Édition|Affichage|Aide|Archivo|Arquivo|Editar"
    r"|Ver|Exibir|Ayuda|Ajuda|ファイル|編集|表示|ヘルプ|文件|编辑|视图|查看|帮助)\b"
)
_RIBBON = re.compile(r"Home.* Insert")
_ADDRESS = re.compile(r"://|localhost|\w\.[a-z]{2,4}/|[?&]\w+=|\b[A-Z]:[/\\]")
_WINDOW_TITLE = re.compile(
    r"\w\.[a-z]{2,5}\b|Chrome|Firefox|Edge|PowerPoint|Excel|Visual Studio|Google Slides"
)
_STATUS = re.compile(
    r"\d:\d\d ?[AP]M|Ln \d+, ?Col|UTF-8|here to search|^Slide \d+ of|sharing (your|a) |Stop sharing"
)


def chrome(boxes: Sequence[TextBox], recurring: Collection[TextBox] = ()) -> set[TextBox]:
    """`recurring` are those of the boxes that stand in the same place on other pages."""
    rows = rows_of(box for box in boxes if box.height < MENU_TEXT)
    menus = [menu for row in rows if (menu := _menu(row))]
    top = _top_bars([row for row in rows if row[0].middle < TOOLBAR_BAND], recurring)
    bottom = [box for box in boxes if box.middle > 1 - STATUS_BAND and box.height < MENU_TEXT]
    has_status_bar = bool(top and len(bottom) > 2) or any(_STATUS.search(b.text) for b in bottom)
    return {box for row in [*menus, *top, bottom if has_status_bar else []] for box in row}


def _menu(row: Row) -> Row:
    """Return the part of a row from its first menu to its last, if it is a menu bar."""
    named = [box for box in row if _MENU_WORDS.search(box.text)]
    menu = row[row.index(named[0]) : row.index(named[-1]) + 1] if named else []
    text = " ".join(box.text for box in menu)
    count, words = len(set(_MENU_WORDS.findall(text))), text.split()
    is_sentence = "," in text or sum(word.islower() for word in words) > len(words) / 3
    return menu if count >= 3 and count >= len(words) / 3 and not is_sentence else []


def _top_bars(rows: list[Row], recurring: Collection[TextBox]) -> list[Row]:
    """Return the rows down to the lowest menu or address, and the toolbars that follow it."""
    count = max((n for n, row in enumerate(rows, 1) if _is_bar(row)), default=0)
    if count and _RIBBON.search(" ".join(box.text for box in rows[count - 1])):
        lowest = rows[count - 1][0].bottom + RIBBON_HEIGHT
        crowded = (n for n, row in enumerate(rows, 1) if len(row) >= 4 and row[0].middle < lowest)
        count = max([count, *crowded])
    while 0 < count < len(rows):
        row, above = rows[count], rows[count - 1]
        height = min(box.height for box in row)
        is_close = row[0].top - above[0].bottom < 1.5 * height
        is_short = all(len(box.text.split()) <= 5 for box in row)
        is_familiar = sum(box in recurring for box in row) >= len(row) / 2
        is_toolbar = len(row) >= 5 or (is_short and is_familiar and not looks_like_code([row]))
        if not (is_close and height < BAR_TEXT * 0.8 and is_toolbar):
            break
        count += 1
    return rows[:count]


def _is_bar(row: Row) -> bool:
    def has(pattern: re.Pattern[str], band: float) -> bool:
        return any(b.middle < band and b.height < BAR_TEXT and pattern.search(b.text) for b in row)

    is_menu = row[0].middle < 1.4 * ADDRESS_BAND and bool(_menu(row))
    is_address = has(_ADDRESS, ADDRESS_BAND) and not any(box.is_monospaced for box in row)
    is_title_bar = all(box.bottom < BAR_TEXT for box in row)
    return is_menu or is_address or is_title_bar or has(_ADDRESS, 0.03) or has(_WINDOW_TITLE, 0.03)


def line_numbers(boxes: Sequence[TextBox]) -> set[TextBox]:
    """An editor's gutter is numbers that count up, one under the other, with code beside them."""
    numbers = sorted((box for box in boxes if box.text.isdecimal()), key=lambda box: box.top)
    found: set[TextBox] = set()
    for first in numbers:
        gutter = [box for box in numbers if abs(box.right - first.right) < first.height]
        steps = [int(b.text) - int(a.text) == 1 for a, b in pairwise(gutter)]
        if first in found or sum(steps) < max(3, len(steps) * 0.6) or int(first.text) >= 1900:
            continue
        beside = [
            min(mates, key=lambda box: box.left)
            for number in gutter
            if (mates := [b for b in boxes if b.left > number.left and offset(number, b) < 0.5])
        ]
        if looks_like_code([[box] for box in beside]) or listing(beside):
            found.update(gutter)
    return found
