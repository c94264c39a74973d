"""Why a walk drew each boundary, or did not: the rows of `select --explain`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from vidsift.scenes.containment import Loss
from vidsift.scenes.measures import NAMES
from vidsift.scenes.outline import Outline, Reasons, Row
from vidsift.scenes.thumbnail import COLUMNS, ROWS, share

_SHOWN_MEASURES = "lost_edges_in_line", "lost_strokes_in_line", "motion_rate", "margin_changes"


def explain(outline: Outline, reasons: Reasons) -> list[Row]:
    """Return a row for each step between two looks, and for each two states that were compared."""
    times = [each.time for each in reasons.containment.motion.candidates]
    rows = [
        _row(outline, reasons, first, second, "step", _step_decision(outline, *pair))
        for first, second, pair in _steps(reasons, times)
    ]
    rows += [
        _row(outline, reasons, state.best, other.best, "states", relation.value)
        for (state, other), relation in reasons.grouping.relations.items()
    ]
    for time in np.setdiff1d(outline.times, times).tolist():
        rows.append(
            {
                "first": time,
                "second": None,
                "compared": "look",
                "decision": "blank or in a transition",
            }
        )
    return sorted(rows, key=lambda row: row["first"] or 0)


def _steps(reasons: Reasons, times: list[float]) -> Iterator[tuple[int, int, tuple[float, float]]]:
    """Where small changes added up to a boundary, the first of the pair lies further back."""
    for after, pair in enumerate(pairwise(times), 1):
        yield reasons.pages.turns.get(after, (after - 1,))[0], after, pair


def _step_decision(outline: Outline, *times: float) -> str:
    before, after = outline.times.searchsorted(times)
    if not outline.shows[after]:
        return "passing"
    if outline.scene[after] not in outline.scene[:after][outline.shows[:after]]:
        return "new scene"
    if outline.scene[before] != outline.scene[after]:
        return "return"
    return "same" if outline.stage[before] == outline.stage[after] else "other stage"


def _row(
    outline: Outline, reasons: Reasons, first: int, second: int, compared: str, decision: str
) -> Row:
    containment, motion = reasons.containment, reasons.containment.motion
    times, change = (
        [motion.candidates[n].time for n in (first, second)],
        motion.change(first, second),
    )
    one, other = (outline.appearances[n] for n in outline.times.searchsorted(times))
    row: Row = {
        "first": times[0],
        "second": times[1],
        "compared": compared,
        "decision": decision,
        "same_view": int(change.is_same_view),
        "camera_moved": int(change.has_camera_moved),
        "changed_share": round(share(change.changed), 4),
        "distance": round(max(0, 1 - float(one @ other)), 3),
    }
    for name, pair in ("first", (first, second)), ("second", (second, first)):
        loss = containment.loss(*pair) if change.is_same_view else None
        row |= {f"{name}_{column}": value for column, value in _columns(loss).items()}
    return row


def _columns(loss: Loss | None) -> Row:
    row: Row = {"holds_more": None if loss is None else round(loss.probability, 3)}
    if loss is None or loss.cell is None or loss.measures is None:
        return row | dict.fromkeys(("x", "y", *_SHOWN_MEASURES))
    y, x = divmod(loss.cell, COLUMNS)
    row |= {"x": round((x + 0.5) / COLUMNS, 2), "y": round((y + 0.5) / ROWS, 2)}
    measures = dict(zip(NAMES, np.expm1(loss.measures).tolist(), strict=True))
    return row | {name: round(measures[name], 1) for name in _SHOWN_MEASURES}
