"""What an evaluation of frames or captions compares: selectors and budgets, on which clips."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vidsift.frames.candidate_count import parse_candidates

if TYPE_CHECKING:
    from vidsift.cache import Cache
    from vidsift.datasets.records import Dataset
    from vidsift.evaluation.footage import Grid
    from vidsift.evaluation.teacher import Teacher
    from vidsift.frames.selector import Selector


@dataclass(frozen=True, kw_only=True)
class Comparison:
    clips: Dataset
    selectors: list[Selector]
    ks: list[int]
    slots: Grid
    candidates: str | None
    pick: str
    teacher: str
    lower_case: bool
    max_captions: int | None
    seed: int
    device: str
    with_oracle: bool = True

    @property
    def has_captions(self) -> bool:
        return any(clip.captions for clip in self.clips.clips)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "selectors": {selector.name: selector.scorer.identity for selector in self.selectors},
            "k": self.ks,
            "candidates": parse_candidates(self.candidates),
            "pick": self.pick,
            "grid": self.slots,
            "teacher": self.teacher if self.with_oracle else None,
            "lower_case": self.lower_case,
            "max_captions": self.max_captions,
            "seed": self.seed,
        }

    def load_teacher(self, cache: Cache) -> Teacher:
        from vidsift.evaluation.teacher import Teacher

        captions = {"lower_case": self.lower_case, "max_captions": self.max_captions}
        return Teacher(self.teacher, cache, device=self.device, **captions)  # type: ignore[arg-type]
