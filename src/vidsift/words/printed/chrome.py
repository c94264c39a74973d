"""Find the bars of a browser, an editor or the desktop."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import chain

from vidsift.words.printed.box import Row, TextBox, around, rows_of
from vidsift.words.printed.code import editor_pane, looks_like_code

# As shares of the frame's height.
BAR_TEXT, MENU_TEXT = 0.036, 0.055  # the highest of each
ADDRESS_TEXT = 0.045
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
    r"\d:\d\d ?[AP]M|UTF-8|here to search|^Slide \d+ of|sharing (your|a) |Stop sharing"
)
_CURSOR_PLACE = re.compile(r"Ln \d+, ?Col|(?:Top|Bot|All|\d%) +\(\d+,\d+\)")  # in any window


def chrome(boxes: Sequence[TextBox], recurring: Collection[TextBox] = ()) -> set[TextBox]:
    """`recurring` are those of the boxes that stand in the same place on other pages."""
    rows = rows_of(box for box in boxes if box.height < MENU_TEXT)
    menus = [menu for row in rows if (menu := _menu(row))]
    top = _top_bars([row for row in rows if row[0].middle < TOOLBAR_BAND], recurring)
    bottom = [box for box in boxes if box.middle > 1 - STATUS_BAND and box.height < MENU_TEXT]
    has_status_bar = bool(top and len(bottom) > 2) or any(_STATUS.search(b.text) for b in bottom)
    status = [row for row in rows if _CURSOR_PLACE.search(" ".join(box.text for box in row))]
    if has_status_bar or set(bottom) & set(chain(*status)):
        status.append(bottom)
    found = set(chain(*menus, *top, *status))
    # The bars end at a rule, above which all small print is theirs.
    floors = [box.floor for box in top[-1] if box.floor and box.floor < TOOLBAR_BAND] if top else []
    small = [box for box in boxes if box.height < BAR_TEXT]
    found.update(box for box in small if box.middle < min(floors, default=0))
    if (menus or status) and (pane := editor_pane(small)):
        gutter = around(pane[0])
        found.update(box for box in small if box.middle < min(gutter.top, TOOLBAR_BAND))  # its tabs
        found.update(b for b in small if b.centre < gutter.left and len(b.text.split()) <= 3)
    return found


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
    is_menu = row[0].middle < 1.4 * ADDRESS_BAND and bool(_menu(row))
    is_address = any(map(_is_address, row))
    is_title_bar = all(box.bottom < BAR_TEXT for box in row)
    highest = " ".join(box.text for box in row if box.middle < 0.03 and box.height < BAR_TEXT)
    names_window = bool(_ADDRESS.search(highest) or _WINDOW_TITLE.search(highest))
    return is_menu or is_address or is_title_bar or names_window


def _is_address(box: TextBox) -> bool:
    """An address in a browser has a field around it, unlike one in a terminal."""
    is_in_field = (box.floor or 1) - (box.ceiling or -1) < 2.5 * box.height
    is_small = box.height < (ADDRESS_TEXT if is_in_field else BAR_TEXT * (not box.is_monospaced))
    return is_small and box.middle < ADDRESS_BAND and bool(_ADDRESS.search(box.text))
