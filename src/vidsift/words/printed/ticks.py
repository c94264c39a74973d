"""Find the labels along a chart's axes, which say nothing without the picture."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median

from vidsift.words.printed.box import TextBox, around, offset, overlap, rows_of

SMALL = 0.04  # of the frame's height; a larger number is a statement
TURNED_DEGREES = 20
_NUMBER = re.compile(r"([-−]?)[$€£]?(\d[\d,]*(?:\.\d+)?) ?[%kKMB]?[-–.+]?")  # noqa: RUF001
_YEARS = range(1900, 2100)


def ticks(boxes: Sequence[TextBox]) -> set[TextBox]:
    """An axis is numbers that rise in step with their places, and that head no rows or columns."""
    level = [box for box in boxes if abs(box.angle) < TURNED_DEGREES]
    values = {box: value for box in level if (value := _value(box.text)) is not None}
    upright = [axis for axis in _upright_scales(values) if not _heads_rows(axis, level, values)]
    flat = [
        scale
        for row in rows_of(values)
        for scale in _scales(row, values, lambda box: box.centre)
        if not _heads_columns(scale, level)
    ]
    found = {box for axis in upright + flat for box in axis}
    found.update(box for box in level if _is_whole_scale(box))
    turned = set(boxes) - set(level)
    if found or len(turned) > 1:
        found |= turned
    for axis in upright:
        if names := _names_below(axis, level):
            found.update(names, _axis_title(names, level))
    for axis in flat:
        found.update(_names_beside(axis, level), _axis_title(axis, level))
    return found


def stray_numbers(boxes: Sequence[TextBox]) -> set[TextBox]:
    """Return the small numbers that have no words beside them, as a chart's values have not."""
    bare = {b for b in boxes if b.height < SMALL and not re.search(r"[^\W\d]{2}", b.text)}
    worded = [box for box in boxes if box not in bare and abs(box.angle) < 5]
    return {
        a
        for a in bare
        if not any(offset(a, b) < 0.3 and overlap(a, b) > -8 * a.height for b in worded)
    }


def _value(text: str) -> float | None:
    found = _NUMBER.fullmatch(text)
    return float(found[2].replace(",", "")) * (-1 if found[1] else 1) if found else None


def _upright_scales(values: dict[TextBox, float]) -> list[list[TextBox]]:
    columns: list[list[TextBox]] = []
    for box in sorted(values, key=lambda box: box.right):
        if columns and box.right - columns[-1][-1].right < box.height * 0.7:
            columns[-1].append(box)
        else:
            columns.append([box])
    return [
        scale
        for column in columns
        for scale in _scales(column, values, lambda box: -box.middle)
        if values[scale[1]] - values[scale[0]] != 1 or values[scale[0]] not in _YEARS
    ]


def _scales(
    boxes: Sequence[TextBox], values: dict[TextBox, float], place: Callable[[TextBox], float]
) -> list[list[TextBox]]:
    """Return the runs of three or more numbers whose values grow evenly with their places."""
    scales: list[list[TextBox]] = []
    last_slope = 0.0
    for a, b in pairwise(sorted(boxes, key=place)):
        slope = (values[b] - values[a]) / max(place(b) - place(a), 1e-6)
        if slope > 0 and abs(slope - last_slope) < 0.15 * slope:
            scales[-1].append(b)
        else:
            scales.append([a, b])
        last_slope = slope
    return [scale for scale in scales if len(scale) >= 3]


def _is_whole_scale(box: TextBox) -> bool:
    """Ticks that stand close together are read as one line."""
    values = [value for word in box.text.split() if (value := _value(word)) is not None]
    steps = {round(b - a, 6) for a, b in pairwise(values)}
    is_even = len(steps) == 1 and min(steps) > 0
    is_scale = len(values) == len(box.text.split()) >= (4 if is_even else 10)
    return is_scale and box.height < SMALL


def _heads_rows(
    scale: Sequence[TextBox], boxes: Sequence[TextBox], values: dict[TextBox, float]
) -> bool:
    """The numbers of a second axis, or of the next chart, make no table."""
    scales = {box for each in _upright_scales(values) for box in each}
    others = [box for box in boxes if box not in scales]
    return sum(any(offset(a, b) < 0.25 for b in others) for a in scale) >= 0.8 * len(scale)


def _heads_columns(scale: Sequence[TextBox], boxes: Sequence[TextBox]) -> bool:
    def has_neighbour(a: TextBox) -> bool:
        return any(0.5 < offset(a, b) < 3 and overlap(a, b) > 0 and b.width < pitch for b in boxes)

    pitch = 1.2 * median(b.centre - a.centre for a, b in pairwise(scale))
    return sum(map(has_neighbour, scale)) >= 0.8 * len(scale)


def _names_below(axis: Sequence[TextBox], boxes: Sequence[TextBox]) -> list[TextBox]:
    """Return the first row of small labels under the chart, whose lowest tick may be missing."""
    lowest, height = axis[0], median(box.height for box in axis)
    reach = lowest.bottom + (lowest.middle - axis[1].middle) + 2 * height
    near = (
        box
        for box in boxes
        if lowest.middle < box.top < reach and box.left > lowest.left and box.height < 1.35 * height
    )
    rows = (row for row in rows_of(near) if len(row) > 1 and not row[0].bullet)
    return [box for box in next(rows, []) if len(box.text.split()) <= 3 or box.height < SMALL / 2]


def _axis_title(labels: Sequence[TextBox], boxes: Sequence[TextBox]) -> list[TextBox]:
    axis = around(labels)
    return [
        box
        for box in boxes
        if axis.middle < box.top < axis.bottom + box.height
        and abs(box.centre - axis.centre) < axis.width / 4
        and box.height < min(1.6 * labels[0].height, SMALL)
        and len(box.text.split()) <= 3
    ]


def _names_beside(axis: Sequence[TextBox], boxes: Sequence[TextBox]) -> list[TextBox]:
    """Return the labels of a chart whose bars lie flat: they end where its scale begins."""
    first = axis[0]
    names = [
        box
        for box in boxes
        if box.bottom < first.middle
        and -first.height < first.centre - box.right < 1.5 * first.height
        and box.height < 1.35 * first.height
    ]
    return names if len(names) >= 3 else []
