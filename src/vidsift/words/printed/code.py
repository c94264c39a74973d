"""Tell code and a terminal's output from prose, and restore their indentation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from vidsift.words.printed.box import Row, TextBox, around, offset, overlap, rows_of

MAX_INDENT = 40  # characters
_EAST_ASIAN = re.compile("[\u3040-\ud7ff]")
_CODE = re.compile(
    r"[{};]$|^[})\]]|\w\((?![a-z]+ [a-z]|s\))|\w\[|\w\.\w+\(|[=!]=|=>|:=|</\w|/>|\s--\w"
    r"|^[$#>]+ |\$ \w|^[a-z_][\w.]* [-+*]?= \S"
    r"|^(?:def|class|import|return|const|let|var|elif|SELECT|FROM) \S+"
    r"|^(?:if|for|while|else)\b.*:$|^//"
)


def looks_like_code(rows: Sequence[Row]) -> bool:
    """Fewer marks of code are needed where the print seems monospaced."""
    votes = [box.is_monospaced for row in rows for box in row if box.is_monospaced is not None]
    marked = sum(any(_CODE.search(box.text) for box in row) for row in rows) / max(1, len(rows))
    bulleted = sum(bool(row[0].bullet) for row in rows) / max(1, len(rows))
    needed = 0.2 if sum(votes) > len(votes) / 2 else 0.6 if votes else 0.5
    return marked >= needed and bulleted < 0.3


def editor_pane(boxes: Sequence[TextBox]) -> tuple[Row, Row] | None:
    """Return a gutter, whose numbers count up one under the other, and the code beside it."""
    numbers = sorted((box for box in boxes if box.text.isdecimal()), key=lambda box: box.top)
    for first in sorted(numbers, key=lambda box: -box.right):
        gutter = [box for box in numbers if abs(box.right - first.right) < first.height]
        steps = [int(b.text) - int(a.text) in (1, 2) for a, b in pairwise(gutter)]
        if sum(steps) < max(3, len(steps) * 0.6) or int(first.text) >= 1900:
            continue
        area, code = around(gutter), []
        beside = (b for b in boxes if b.centre > area.right and area.top < b.middle < area.bottom)
        for row in rows_of(beside):
            reach = area.right + 14 * first.height  # as far as code is indented
            for box in row:
                if box.left < reach:
                    code.append(box)
                    reach = box.right + 5 * first.height
        if code and (looks_like_code(rows_of(code)) or listing(code)):
            return gutter, code
    return None


def listing(boxes: Sequence[TextBox]) -> list[TextBox]:
    """Return the largest patch of monospaced print. Its gaps and bullets are part of its text."""
    seeds = sorted((box for box in boxes if box.is_monospaced), key=lambda box: -len(box.text))
    for seed in seeds[:4]:
        patch = [seed]
        others = [box for box in boxes if box != seed and _is_same_type(box, seed)]
        for box in patch:
            near = [other for other in others if _is_near(box, other)]
            patch += near
            others = [other for other in others if other not in near]
        votes = [box.is_monospaced for box in patch if box.is_monospaced is not None]
        is_sure = sum(votes) >= max(3, 0.75 * len(votes))
        if len(rows := rows_of(patch)) > 1 and (is_sure or looks_like_code(rows)):
            area = around(patch)
            return [
                box
                for box in boxes
                if area.top < box.middle < area.bottom and area.left < box.centre < area.right
            ]
    return []


def _pitch(box: TextBox) -> float:
    """Return the width of a letter. A box is somewhat wider than its ink."""
    letters = sum(2 if letter > "\u2e80" else 1 for letter in box.text)
    return max((box.width - box.height / 5) / letters, 1e-6)


def _is_same_type(box: TextBox, seed: TextBox) -> bool:
    if _EAST_ASIAN.search(box.text) and not _CODE.search(box.text):  # always monospaced
        return False
    error = abs(_pitch(box) / _pitch(seed) - 1)
    allowed = 0.2 if box.is_monospaced else 0.04 + 1 / len(box.text)
    return error < allowed and 0.6 < box.height / seed.height < 1.5


def _is_near(a: TextBox, b: TextBox) -> bool:
    gap = max(a.top, b.top) - min(a.bottom, b.bottom)
    # Another pane may stand close on the left, where only a closing bracket belongs to the code.
    may_be_pane = b.left < a.left and any(map(str.isalnum, b.text))
    reach = 0 if may_be_pane else 5 if offset(a, b) < 0.3 else 2
    return gap < 3.2 * a.height and overlap(a, b) > -reach * a.height


def code_lines(rows: Sequence[Row]) -> list[str]:
    longest = sorted((box for row in rows for box in row), key=lambda box: -len(box.text))[:5]
    character = median(map(_pitch, longest))

    def with_dash(box: TextBox) -> TextBox:
        dashed = box._replace(text=f"- {box.text}", left=box.left - 2 * character)
        return dashed if box.bullet == "-" else box

    rows = [list(map(with_dash, row)) for row in rows]
    lines = []
    for row, indent in zip(rows, _indents(rows, character), strict=True):
        gaps = (round((b.left - a.right) / character + 0.3) for a, b in pairwise(row))
        spaces = [indent, *(min(max(gap, 1), MAX_INDENT) for gap in gaps)]
        lines.append("".join(" " * n + box.text for n, box in zip(spaces, row, strict=True)))
    return [line.replace("·", " ") for line in lines]  # an editor's mark for a space


def _indents(rows: Sequence[Row], character: float) -> list[int]:
    """Rows that start at about one place get the same indentation."""
    starts: list[float] = []
    for left in sorted(row[0].left for row in rows):
        if not starts or left - starts[-1] > character * 1.2:
            starts.append(left)
    own = (max(start for start in starts if start <= row[0].left) for row in rows)
    return [min(2 * round((start - starts[0]) / character / 2), MAX_INDENT) for start in own]
