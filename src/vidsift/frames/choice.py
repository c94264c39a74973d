"""The candidates that were picked, before their pictures are made."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vidsift.frames.candidates import Scores
from vidsift.scenes.outline import Row
from vidsift.scenes.pool import Pool

Spans: TypeAlias = tuple[tuple[float, float], ...]
Curve: TypeAlias = tuple[tuple[float, float], ...]  # each scored candidate's time and score


@dataclass(frozen=True)
class Choice:
    pool: Pool
    times: list[float]  # of the picks
    spans: list[Spans]  # for each pick
    curve: Curve
    warnings: tuple[str, ...] = ()
    embeddings: NDArray[np.float32] | None = None  # the shipped encoder's, where they are known
    scene_spans: list[Spans] | None = None  # without the time of scenes that got no pick
    explanation: Sequence[Row] = ()

    def by_first_appearance(self) -> Choice:
        """A slide that was finished after a detour still comes before the detour."""
        own = self.scene_spans or self.spans
        order = sorted(range(len(own)), key=own.__getitem__)
        return replace(
            self,
            times=[self.times[n] for n in order],
            spans=[self.spans[n] for n in order],
            scene_spans=[own[n] for n in order],
            embeddings=None if self.embeddings is None else self.embeddings[order],
        )


def cap_warnings(found: int, shown: int, what: str = "scenes") -> tuple[str, ...]:
    warning = f"{found} {what} were found, and {shown} are shown: raise --max-frames"
    return (warning,) if found > shown else ()


def joined_choices(parts: Sequence[Choice], most: int, what: str) -> Choice:
    """Join the choices of a long video's parts. Of too many picks, the longest on show stay."""
    own: dict[float, list[tuple[float, float]]] = {}  # One frame may last into the next part.
    for part in parts:
        for time, spans in zip(part.times, part.scene_spans or part.spans, strict=True):
            own.setdefault(time, []).extend(spans)
    by_length = sorted(own, key=lambda time: sum(start - end for start, end in own[time]))
    times = sorted(by_length[:most])
    stretches = sorted(
        (span, time)
        for part in parts
        for time, spans in zip(part.times, part.spans, strict=True)
        for span in spans
    )
    owners = np.searchsorted(times, [time for _, time in stretches]).clip(max=len(times) - 1)
    edges = [stretches[0][0][0], *(end for (_, end), _ in stretches)]
    return Choice(
        parts[0].pool,
        times,
        spans_of(owners.tolist(), edges),
        tuple(dict(point for part in parts for point in part.curve).items()),
        cap_warnings(len(own), most, what),
        scene_spans=[joined_spans(own[time]) for time in times],
        explanation=[row for part in parts for row in part.explanation],
    )


def stacked(embeddings: Sequence[NDArray[np.float32] | None]) -> NDArray[np.float32]:
    """A scorer without an encoder gets a table with no columns."""
    known = [each for each in embeddings if each is not None]
    return np.stack(known) if known else np.empty((len(embeddings), 0), np.float32)


def curve_of(times: NDArray[np.float64], scores: Scores) -> Curve:
    return tuple(zip(times.tolist(), (round(score, 6) for score in scores.tolist()), strict=True))


def spans_of(owners: Iterable[int], edges: Sequence[float]) -> list[Spans]:
    """The time from edge i to edge i + 1 belongs to owner i. Return each owner's stretches."""
    stretches: dict[int, Spans] = {}
    first = 0
    for owner, row in groupby(owners):
        last = first + len(list(row))
        stretch = round(float(edges[first]), 6), round(float(edges[last]), 6)
        stretches[owner], first = (*stretches.get(owner, ()), stretch), last
    return [stretches[owner] for owner in sorted(stretches)]


def joined_spans(spans: Sequence[tuple[float, float]]) -> Spans:
    """Sort stretches, and make one of those that touch."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)
