"""Which scene each candidate belongs to, and how well each can stand for the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scenes:
    """Each array has an entry for each candidate, in time order."""

    scene: NDArray[np.intp]  # its scene's number; one that shows none has that of a neighbour
    shows: NDArray[np.bool_]  # false when it is blank or on the way from one scene to the next
    seconds: NDArray[np.float64]  # of the video, for which it is the nearest candidate
    sharpness: NDArray[np.float64]
    missed: NDArray[np.float32]  # how much of the row's picture the column's fails to show

    @property
    def count(self) -> int:
        return len(set(self.scene[self.shows].tolist()))

    def among(self, numbers: Sequence[int]) -> Scenes:
        """Keep some candidates. The others' time goes to the one that shows them best."""
        kept = np.array(numbers)
        heirs = self.missed[:, kept].argmin(axis=1)
        heirs[kept] = np.arange(len(kept))
        seconds = np.bincount(heirs, self.seconds * self.shows).clip(min=1e-6)
        missed = self.missed[np.ix_(kept, kept)]
        return Scenes(self.scene[kept], self.shows[kept], seconds, self.sharpness[kept], missed)

    def owners(self, picks: Sequence[int], times: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return, for each candidate, the place in `picks` of the one that stands for it."""
        chosen, owners = np.array(picks), np.zeros(len(times), np.intp)
        for scene in set(self.scene.tolist()):
            members = np.flatnonzero(self.scene == scene)
            if len(own := np.flatnonzero(self.scene[chosen] == scene)):
                owners[members] = own[abs(times[members, None] - times[chosen[own]]).argmin(axis=1)]
            else:
                owners[members] = self.missed[np.ix_(members, chosen)].mean(axis=0).argmin()
        return owners
