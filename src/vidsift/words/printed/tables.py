"""Tell a table from columns of prose, and put its cells in their rows."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import median

import numpy as np

from vidsift.words.printed.block import Block, unwrapped
from vidsift.words.printed.box import Row, TextBox, around, rows_of

WRAPPED_GAP = 0.35  # line heights between two lines of one cell, at most
RULE_WIDTH = 0.012  # of the frame's height, at most
_WORD = re.compile(r"[\u3040-\u9fff]{1,3}|[^\s\u3040-\u9fff]+")
_FIGURE = re.compile(r"\W{0,2}\d")


def ruled_table(boxes: Sequence[TextBox]) -> tuple[Block, Row] | None:
    """Return the largest table that has a line or a band for each row, and its boxes."""
    runs: list[list[Row]] = []
    for band in _bands(boxes):
        above = next((run for run in runs if _is_one_rule(run[-1][0].floor, band[0].ceiling)), [])
        if above and (_is_row(band) or len(rows_of(band)) == 1 == len(rows_of(above[-1]))):
            above.append(band)
        elif _is_row(band):
            runs.append([band])
    for run in sorted(runs, key=lambda run: -sum(map(len, run))):
        while not _is_row(run[-1]):
            run.pop()
        if sum(map(_is_row, run)) >= 3 and (table := _table_between_rules(run, boxes)):
            return table
    return None


def _table_between_rules(bands: list[Row], boxes: Sequence[TextBox]) -> tuple[Block, Row] | None:
    area = around(list(chain(*bands)))
    inside = [box for box in boxes if area.left < box.centre < area.right]
    rules = [area.top, *(band[0].floor or 0 for band in bands[:-1]), area.bottom]
    rows = [[box for box in inside if top < box.middle <= end] for top, end in pairwise(rules)]
    if len(rows[0]) < len(rows[1]) / 2 and len(rows) > 3:  # a caption
        rows = rows[1:]
    cuts = _column_cuts(rows)
    # Headings at the side with hardly anything under them belong to a chart, such as a calendar.
    filled = Counter(n for row in rows for n in {bisect(cuts, box.centre) for box in row})
    last = max((n for n, count in filled.items() if count > len(rows) / 3), default=0)
    if len(cuts) > last + 2:
        rows = [[box for box in row if box.left < cuts[last]] for row in rows]
    pieces = [[piece for box in row for piece in _split(box, cuts)] for row in rows if row]
    column_of = {box: bisect(cuts, box.centre) for box in chain(*pieces)}
    if len(columns := sorted(set(column_of.values()))) < 2:
        return None
    cells = tuple(
        tuple(_cell(row, column, column_of) for column in columns)
        for band in pieces
        for row in _rows_in_band(band, column_of)
    )
    # The lines of a program's panes and buttons make a grid too, but an empty one.
    return (Block("table", cells), list(chain(*rows))) if _is_filled(cells, 0.6) else None


def _bands(boxes: Sequence[TextBox]) -> list[Row]:
    """Group boxes by the rules around them. The first and the last row may be open on one side."""
    bands: list[Row] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        is_enclosed = box.ceiling is not None and box.floor is not None
        rules = (y for y in (box.ceiling, box.floor) if y is not None)
        if not (is_enclosed or any(abs(y - box.middle) < 1.5 * box.height for y in rules)):
            continue
        for band in bands:
            if _is_one_rule(band[0].ceiling, box.ceiling) or _is_one_rule(band[0].floor, box.floor):
                band.append(box)
                break
        else:
            bands.append([box])
    return [
        sorted(band, key=lambda box: (box.floor is None) + (box.ceiling is None)) for band in bands
    ]


def _is_one_rule(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and abs(a - b) < RULE_WIDTH


def _is_row(band: Row) -> bool:
    return max(box.left for box in band) > min(box.right for box in band)


def _column_cuts(rows: list[Row]) -> list[float]:
    """Cut at each gap that few rows cross, since two close cells may have been read as one."""
    edges = sorted({edge for box in chain(*rows) for edge in (box.left, box.right)})
    places = [(a + b) / 2 for a, b in pairwise(edges)]
    counts = [sum(any(b.left < x < b.right for b in row) for row in rows) for x in places]
    cuts: list[float] = []
    peak, lowest = 0, None
    for place, count in zip(places, counts, strict=True):
        if lowest and lowest[0] <= min(peak, count) / 3 < count:
            cuts.append(lowest[1])
            peak, lowest = 0, None
        if count >= peak:
            peak, lowest = count, None
        elif lowest is None or count < lowest[0]:
            lowest = count, place
    return cuts


def _split(box: TextBox, cuts: Sequence[float]) -> Row:
    """Part two cells that were read as one, at the space that is nearest to their border."""
    spaces = [found.start() for found in re.finditer(" ", box.text)]
    for cut in cuts:
        if spaces and box.left + box.height < cut < box.right - box.height:
            letters = len(box.text) * (cut - box.left) / box.width
            space = spaces[int(np.abs(np.subtract(spaces, letters)).argmin())]
            if abs(space - letters) < 3 + len(box.text) / 10:
                rest = box._replace(text=box.text[space + 1 :], left=cut)
                return [box._replace(text=box.text[:space], right=cut), *_split(rest, cuts)]
    return [box]


def _rows_in_band(band: Row, column_of: dict[TextBox, int]) -> list[Row]:
    """A line of several cells is a new row if it stands apart, or if one of them did not wrap."""

    def had_room(box: TextBox, row: Row) -> bool:
        widest = max(b.width for b, column in column_of.items() if column == column_of[box])
        above = [b for b in row if column_of[b] == column_of[box]]
        word = box.width * (len(box.text.split()[0]) + 2) / len(box.text)
        is_short = len(lines) > 2 and any(b.width < 4 * b.height for b in above[-1:])
        return is_short or any(b.width + word < widest for b in above[-1:])

    lines = rows_of(band)
    is_full = all(len(line) == len({column_of[box] for box in band}) for line in lines)
    begins_anew = is_full and not any(box.text[0].islower() for box in chain(*lines[1:]))
    rows = [lines[0]]
    for line in lines[1:]:
        is_apart = around(line).top - around(rows[-1]).bottom > 0.5 * line[0].height
        if len(line) > 1 and (begins_anew or is_apart or any(had_room(b, rows[-1]) for b in line)):
            rows.append(line)
        else:
            rows[-1] = rows[-1] + line
    return rows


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
    has_bullets = sum(bool(box.bullet) for box in column_of) > 0.3 * len(column_of)
    if has_bullets or not _is_filled(cells, 0.7) or not _has_short_column(cells):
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
    first, count = min(column_of.values()), len(set(column_of.values()))
    rows = [list(lines[0])]
    for line, gap in zip(lines[1:], gaps, strict=True):
        own = {column_of[box] for box in line}
        goes_on = len(own) < count or all(box.text[0].islower() for box in line)
        is_set_apart = gap < usual - 0.3 or first not in own
        is_centred = gap < -0.4 and not own & {column_of[box] for box in rows[-1][-1:]}
        if is_centred or (gap < WRAPPED_GAP and goes_on and is_set_apart):
            rows[-1] += line
        else:
            rows.append(list(line))
    return rows


def _cell(row: Row, column: int, column_of: dict[TextBox, int]) -> str:
    lines = rows_of(box for box in row if column_of[box] == column)
    return unwrapped(box.text for box in chain(*lines))


def _is_filled(cells: Sequence[Sequence[str]], share: float) -> bool:
    return sum(map(bool, chain(*cells))) > share * len(cells) * len(cells[0])


def _has_short_column(cells: list[list[str]]) -> bool:
    """Prose has sentences in every column. A table has names or figures in at least one."""
    columns = [[cell for cell in column if cell] for column in zip(*cells, strict=True)]
    words = [median(len(_WORD.findall(cell)) for cell in column) for column in columns]
    has_figures = any(
        sum(bool(_FIGURE.match(cell)) for cell in column) >= 0.6 * len(column) for column in columns
    )
    is_term_and_meaning = words[0] <= 4 and max(words) >= 2 * words[0]
    return has_figures or is_term_and_meaning or min(words) <= (2 if len(columns) == 2 else 3)
