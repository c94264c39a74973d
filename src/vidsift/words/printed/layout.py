"""Put a frame's text in reading order, as tables, code, lists and prose."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from statistics import median

from vidsift.words.printed.block import NUMBERED, Block
from vidsift.words.printed.box import Row, TextBox, around, overlap, rows_of
from vidsift.words.printed.code import code_lines, editor_pane, listing, looks_like_code
from vidsift.words.printed.tables import as_table, ruled_table

# In line heights.
COLUMN_GAP = 0.35
BLOCK_GAP = 2.2  # code keeps its indentation across two empty lines
WRAPPED_GAP = 0.6
BAND_GAP = 4.0  # columns do not go on across so much blank

_OPEN_END = re.compile(r"[,-]$| [a-z]{1,3}$")
_GOES_ON = re.compile(r"[\u3040-\ud7ff(]")


def lay_out(boxes: Sequence[TextBox]) -> list[Block]:
    """Split the text into bands and columns, again and again."""
    if pane := editor_pane(boxes):
        gutter, code = pane
        return _with_the_rest(_code(rows_of(code)), gutter + code, boxes)
    if table := ruled_table(boxes):
        return _with_the_rest(*table, boxes)
    if code := listing(boxes):
        return _with_the_rest(_code(rows_of(code)), code, boxes)
    rows = rows_of(boxes)
    if not (band := _longest_band(rows)):
        return list(_flow(rows))
    start, end = band
    before, after = (lay_out(list(chain(*part))) for part in (rows[:start], rows[end:]))
    return [*before, *_side_by_side(rows[start:end]), *after]


def _with_the_rest(block: Block, own: Row, boxes: Sequence[TextBox]) -> list[Block]:
    area, rest = around(own), [box for box in boxes if box not in own]
    above = [box for box in rest if box.middle <= area.top]
    below = [box for box in rest if box.middle >= area.bottom]
    left = [b for b in rest if area.top < b.middle < area.bottom and b.centre < area.centre]
    right = [b for b in rest if area.top < b.middle < area.bottom and b.centre >= area.centre]
    return [*lay_out(above), *lay_out(left), block, *lay_out(right), *lay_out(below)]


def _longest_band(rows: list[Row]) -> tuple[int, int] | None:
    """Return the run of rows with the most text that a gap splits from top to bottom."""
    best, most = None, 0
    for start in range(len(rows)):
        if sum(map(len, rows[start:])) <= most:
            break
        boxes: Row = []
        widest = 0
        for end in range(start + 1, len(rows) + 1):
            row = rows[end - 1]
            if boxes and row[0].top - rows[end - 2][0].bottom > BAND_GAP * row[0].height:
                break
            boxes += row
            columns = _columns(boxes)
            # A line across several columns, such as a table's caption, ends the band.
            if end - start > 2 and len(columns) < widest and len(row) < len(columns) + (widest > 2):
                break
            widest = len(columns) if end - start > 1 else 0
            if end - start > 1 and len(boxes) > most and _stand_side_by_side(columns):
                best, most = (start, end), len(boxes)
    return best


def _columns(boxes: Sequence[TextBox]) -> list[Row]:
    gap, reach = COLUMN_GAP * median(box.height for box in boxes), -1e9
    columns: list[Row] = []
    for box in sorted(boxes, key=lambda box: box.left):
        if box.left - reach >= gap:
            columns.append([])
        columns[-1].append(box)
        reach = max(reach, box.right)
    return columns


def _stand_side_by_side(columns: list[Row]) -> bool:
    spans = sorted(
        (min(b.top for b in column), max(b.bottom for b in column)) for column in columns
    )
    return any(top < bottom for (_, bottom), (top, _) in pairwise(spans))


def _side_by_side(rows: list[Row]) -> list[Block]:
    # A heading or a remark that is no wider than one column is no row of a table.
    shared = [number for number, row in enumerate(rows) if len(row) > 1] or [0]
    start, end = shared[0], shared[-1] + 1
    while end < len(rows) and rows[end][0].top - rows[end - 1][0].bottom < rows[end][0].height / 3:
        end += 1
    while start and rows[start][0].top < rows[start - 1][0].bottom:
        start -= 1
    core = list(chain(*rows[start:end]))
    if len(columns := _columns(core)) > 1 and (table := as_table(columns)):
        if looks_like_code(rows):
            return [_code(rows)]
        before, after = (lay_out(list(chain(*part))) for part in (rows[:start], rows[end:]))
        return [*before, table, *after]
    columns = _columns(list(chain(*rows)))
    if all(len(rows_of(column)) == 1 for column in columns[1:]) and looks_like_code(rows):
        return list(_flow(rows))  # a comment beside its line
    # The widest gap comes first, so that a table beside other text stays whole.
    reaches = [max(box.right for box in column) for column in columns]
    cut = max(
        range(1, len(columns)),
        key=lambda n: (
            as_table(columns[n - 1 : n + 1]) is None,
            columns[n][0].left - reaches[n - 1],
        ),
    )
    return [*lay_out(list(chain(*columns[:cut]))), *lay_out(list(chain(*columns[cut:])))]


def _flow(rows: list[Row]) -> Iterator[Block]:
    """Return the blocks of rows that follow each other."""
    for group in _groups(rows):
        if looks_like_code(group):
            yield _code(group)
            continue
        for is_list, run in groupby(_items(group), key=lambda item: _is_point(item[0])):
            items = list(run)
            yield _list(items) if is_list else Block("prose", tuple(map(_lines, items)))


def _groups(rows: list[Row]) -> list[list[Row]]:
    """Split at a wide gap, and where the size of type changes."""
    groups: list[list[Row]] = []
    for row in rows:
        box = _longest(row)
        above = _longest(groups[-1][-1]) if groups else None
        if (
            above is None
            or box.top - above.bottom > BLOCK_GAP * box.height
            or (
                max(box.height, above.height) > 1.5 * min(box.height, above.height)
                and len(box.text) > 3 < len(above.text)
            )
        ):
            groups.append([])
        groups[-1].append(row)
    return groups


def _items(rows: list[Row]) -> list[list[Row]]:
    """Join each line to the one above if that one wrapped."""
    widest = max(row[-1].right - row[0].left for row in rows)
    items = [[rows[0]]]
    for above, row in pairwise(rows):
        a, b = above[-1], row[0]
        is_close = b.top - a.bottom < WRAPPED_GAP * b.height and overlap(above[0], b) > 0
        was_full = a.width > max(0.55 * widest, 5 * a.height) and len(above) == len(row) == 1
        hangs = _is_point(items[-1][0]) and b.left > items[-1][0][0].left - b.height / 3
        goes_on = b.text[0].islower() or _OPEN_END.search(a.text) or _GOES_ON.match(b.text)
        is_unfinished = a.text[-1] not in ".!?:。" and a.width > 0.85 * widest
        if (
            is_close
            and not _is_point(row)
            and (hangs or was_full)
            and (goes_on or (hangs and is_unfinished))
        ):
            items[-1].append(row)
        else:
            items.append([row])
    return items


def _is_point(row: Row) -> bool:
    return bool(row[0].bullet or NUMBERED.match(_line(row)))


def _code(rows: list[Row]) -> Block:
    return Block("code", (tuple(code_lines(rows)),))


def _list(items: list[list[Row]]) -> Block:
    lefts: list[float] = []  # of the points that the current one is under, and of itself
    points = []
    for item in items:
        box = item[0][0]
        lefts = [*(left for left in lefts if left < box.left - 0.45 * box.height), box.left]
        first, *rest = _lines(item)
        points.append(("  " * (len(lefts) - 1) + first, *rest))
    return Block("list", tuple(points))


def _lines(rows: list[Row]) -> tuple[str, ...]:
    return tuple(map(_line, rows))


def _line(row: Row) -> str:
    return " ".join(box.text for box in row)


def _longest(row: Row) -> TextBox:
    return max(row, key=lambda box: len(box.text))
