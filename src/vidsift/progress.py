"""How long work tells its caller how far it is."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None]  # the work done, and the work planned


class Steps:
    """Reports the steps of the work on a video as its seconds, each step an equal share."""

    def __init__(self, progress: Progress | None, seconds: float, count: int) -> None:
        self._progress, self._count, self._begun, self._done = progress, max(1, count), 0, 0
        self._seconds = math.ceil(round(seconds, 3)) if seconds < math.inf else self._count

    def next(self) -> Progress:
        before, self._begun = self._begun, self._begun + 1
        return lambda done, total: self._report((before + done / max(1, total)) / self._count)

    def finish(self) -> None:
        self._report(1)

    def _report(self, share: float) -> None:
        """A step may plan more work as it goes, but what is reported never goes back."""
        self._done = max(self._done, int(min(1, share) * self._seconds))
        if self._progress:
            self._progress(self._done, self._seconds)
