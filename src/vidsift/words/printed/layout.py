"""Put a frame's text in reading order, with its lines and their indentation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from statistics import median

from vidsift.words.printed.box import TextBox

COLUMN_GAP = 1.0  # line heights
PARAGRAPH_GAP = 2.2  # line heights; code keeps its indentation across two empty lines
# Text on both sides of a gap is read as columns unless its rows line up and one side is as short
# as a table's cells.
CELL_CHARACTERS = 12
MAX_INDENT = 24  # characters; text further in stands on its own
_CODE = re.compile(r"[{}\[\]=;_$<]|\w\(|--\w|^\w+:( \S+)?$")
_BRACKETS = set("()[]{}")

Row = list[TextBox]


def lay_out(boxes: Sequence[TextBox]) -> str:
    blocks = _blocks(_without_line_numbers(boxes)) if boxes else []
    return "\n".join(
        line for block in blocks for rows in _paragraphs(block) for line in _lines(rows)
    )


def _blocks(boxes: Sequence[TextBox]) -> list[list[Row]]:
    """Split the text into columns and bands, again and again, and return the pieces in order."""
    if not boxes:
        return []
    if columns := _columns(boxes):
        return [block for column in columns for block in _blocks(column)]
    rows = _rows(boxes)
    # A title or a footer spans the columns, and hides the gap between them.
    for skipped in range(1, min(len(rows) - 1, 5)):
        for head in range(skipped + 1):
            foot = len(rows) - skipped + head
            bands = [list(chain(*band)) for band in (rows[:head], rows[head:foot], rows[foot:])]
            if _columns(bands[1]):
                return [block for band in bands for block in _blocks(band)]
    return [rows]


def _columns(boxes: Sequence[TextBox]) -> tuple[Row, Row] | None:
    """Return the text on each side of the first gap that separates two columns."""
    ordered = sorted(boxes, key=lambda box: box.left)
    gap, reach = COLUMN_GAP * median(box.height for box in boxes), ordered[0].right
    for index, box in enumerate(ordered[1:], 1):
        sides = ordered[:index], ordered[index:]
        if box.left - reach >= gap and _are_columns(*map(_rows, sides)):
            return sides
        reach = max(reach, box.right)
    return None


def _are_columns(left: list[Row], right: list[Row]) -> bool:
    side_by_side = min(left[-1][0].bottom, right[-1][0].bottom) > max(
        left[0][0].top, right[0][0].top
    )
    if not side_by_side or min(len(left), len(right)) < 2:
        return False
    fewer, more = sorted((left, right), key=len)
    aligned = sum(any(_offset(a[0], b[0]) < 0.2 for b in more) for a in fewer)
    shortest = min(median(len(row[0].text) for row in side) for side in (left, right))
    return aligned < len(fewer) * 0.8 or shortest > CELL_CHARACTERS


def _rows(boxes: Sequence[TextBox]) -> list[Row]:
    rows: list[Row] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if rows and _offset(rows[-1][0], box) < 0.5:
            rows[-1].append(box)
        else:
            rows.append([box])
    return [sorted(row, key=lambda box: box.left) for row in rows]


def _offset(a: TextBox, b: TextBox) -> float:
    """Return how far two boxes are from sharing a line, in line heights."""
    return abs(a.middle - b.middle) / max(min(a.height, b.height), 1e-6)


def _without_line_numbers(boxes: Sequence[TextBox]) -> list[TextBox]:
    """Drop an editor's gutter: at least five numbers that count up, one under the other."""
    numbers = sorted((box for box in boxes if box.text.isdecimal()), key=lambda box: box.top)
    for first in numbers:
        gutter = [box for box in numbers if abs(box.right - first.right) < first.height]
        steps = [
            int(b.text) - int(a.text) == 1 and b.top - a.bottom < a.height / 2
            for a, b in pairwise(gutter)
        ]
        if sum(steps) >= max(4, len(steps) * 0.7):
            return _without_line_numbers([box for box in boxes if box not in gutter])
    return list(boxes)


def _paragraphs(rows: list[Row]) -> list[list[Row]]:
    """Split where a wide gap or another size of type makes indentation meaningless."""
    paragraphs: list[list[Row]] = []
    above = None
    for row in filter(_says_something, rows):
        box = max(row, key=lambda box: len(box.text))
        if (
            above is None
            or box.top - above.bottom > PARAGRAPH_GAP * box.height
            or max(box.height, above.height) > 1.5 * min(box.height, above.height)
        ):
            paragraphs.append([])
        paragraphs[-1].append(row)
        above = box
    return paragraphs


def _lines(rows: list[Row]) -> list[str]:
    longest = sorted((box for row in rows for box in row), key=lambda box: -len(box.text))[:5]
    character = max(median(box.width / len(box.text) for box in longest), 1e-6)
    lines = []
    for row, indent in zip(rows, _indents(rows, character), strict=True):
        gaps = [(b.left - a.right) / character for a, b in pairwise(row)]
        spaces = [indent, *(1 if gap < 1.5 else 2 for gap in gaps)]
        lines.append("".join(" " * n + box.text for n, box in zip(spaces, row, strict=True)))
    return lines


def _says_something(row: Row) -> bool:
    """A lone character is an icon or a bullet, unless it is a bracket of code."""
    return any(len(box.text) > 1 or box.text in _BRACKETS for box in row)


def _indents(rows: list[Row], character: float) -> list[int]:
    """Return each row's indentation. Rows that start at one place get the same, as code needs.

    Prose gets none: whether a line's box takes in its bullet is a matter of chance.
    """
    if sum(any(_CODE.search(box.text) for box in row) for row in rows) < len(rows) / 3:
        return [0] * len(rows)
    starts: list[float] = []
    for left in sorted(row[0].left for row in rows):
        if not starts or left - starts[-1] > character * 1.2:
            starts.append(left)
    own = (max(start for start in starts if start <= row[0].left) for row in rows)
    indents = (2 * round((start - starts[0]) / character / 2) for start in own)
    return [indent if indent <= MAX_INDENT else 0 for indent in indents]
