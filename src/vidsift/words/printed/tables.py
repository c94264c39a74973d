"""Tell a table from columns of prose, and put its cells in their rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import median

from vidsift.words.printed.block import Block, unwrapped
from vidsift.words.printed.box import Row, TextBox, rows_of

WRAPPED_GAP = 0.35  # line heights between two lines of one cell, at most
_WORD = re.compile(r"[\u3040-\u9fff]{1,3}|[^\s\u3040-\u9fff]+")
_FIGURE = re.compile(r"\W{0,2}\d")


def as_table(columns: Sequence[Sequence[TextBox]]) -> Block | None:
    """Return the columns as a table, if their rows line up and are meant to be read across."""
    column_of = {box: number for number, column in enumerate(columns) for box in column}
    rows = _table_rows(rows_of(column_of), column_of)
    filled = [{column_of[box] for box in row} for row in rows]
    across = [each for each in filled if len(each) > 1]
    if len(across) < max(2, 0.7 * len(rows)) or not all(
        _line_up(*pair) for pair in pairwise(columns)
    ):
        return None
    cells = [[_cell(row, column, column_of) for column in range(len(columns))] for row in rows]
    is_ruled = sum(map(_is_ruled, rows)) >= max(3, 0.7 * len(rows))
    has_bullets = sum(bool(box.bullet) for box in column_of) > 0.3 * len(column_of)
    if not is_ruled and (has_bullets or not _has_short_column(cells)):
        return None
    return Block("table", tuple(map(tuple, cells)))


def _line_up(left: Sequence[TextBox], right: Sequence[TextBox]) -> bool:
    """A cell is level with a line of its neighbour, or with the middle of two."""
    fewer, more = sorted((rows_of(left), rows_of(right)), key=len)
    middles = [row[0].middle for row in more]
    middles += [
        (a[0].middle + b[0].middle) / 2
        for a, b in pairwise(more)
        if b[0].top - a[0].bottom < WRAPPED_GAP * a[0].height and len(more) > len(fewer)
    ]
    level = sum(min(abs(r[0].middle - m) for m in middles) < 0.25 * r[0].height for r in fewer)
    heights = [median(box.height for box in side) for side in (left, right)]
    return level >= 0.75 * len(fewer) and max(heights) < 1.5 * min(heights)


def _table_rows(lines: list[Row], column_of: dict[TextBox, int]) -> list[Row]:
    """Join the lines of cells that wrap."""
    height = median(box.height for box in column_of)
    gaps = [
        (min(box.top for box in b) - max(box.bottom for box in a)) / height
        for a, b in pairwise(lines)
    ]
    usual = sorted(gaps)[len(gaps) * 3 // 4] if gaps else 0.0
    is_ruled = sum(map(_is_ruled, lines)) >= 3
    first, count = min(column_of.values()), len(set(column_of.values()))
    rows = [list(lines[0])]
    for line, gap in zip(lines[1:], gaps, strict=True):
        own = {column_of[box] for box in line}
        goes_on = len(own) < count or all(box.text[0].islower() for box in line)
        is_set_apart = gap < usual - 0.3 or is_ruled or first not in own
        is_centred = gap < -0.4 and not own & {column_of[box] for box in rows[-1][-1:]}
        if is_centred or (gap < WRAPPED_GAP and goes_on and is_set_apart and not _is_ruled(line)):
            rows[-1] += line
        else:
            rows.append(list(line))
    return rows


def _is_ruled(row: Row) -> bool:
    return sum(box.is_under_rule for box in row) >= max(1, len(row) / 2)


def _cell(row: Row, column: int, column_of: dict[TextBox, int]) -> str:
    lines = rows_of(box for box in row if column_of[box] == column)
    return unwrapped(box.text for box in chain(*lines))


def _has_short_column(cells: list[list[str]]) -> bool:
    """Prose has sentences in every column. A table has names or figures in at least one."""
    columns = [[cell for cell in column if cell] for column in zip(*cells, strict=True)]
    words = [median(len(_WORD.findall(cell)) for cell in column) for column in columns]
    has_figures = any(
        sum(bool(_FIGURE.match(cell)) for cell in column) >= 0.6 * len(column) for column in columns
    )
    is_term_and_meaning = words[0] <= 4 and max(words) >= 2 * words[0]
    return has_figures or is_term_and_meaning or min(words) <= (2 if len(columns) == 2 else 3)
