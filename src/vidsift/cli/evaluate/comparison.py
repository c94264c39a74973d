"""What `evaluate frames` and `evaluate captions` share: clips, selectors, budgets, the oracle."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.clips import clip_options, results_option, take_clips
from vidsift.cli.help import (
    MODEL,
    PICK,
    Decorator,
    under,
)
from vidsift.errors import UsageError
from vidsift.frames.candidate_count import parse_candidates
from vidsift.frames.pickers import PICKERS, STRATIFIED
from vidsift.frames.request import make_request
from vidsift.models import SIGLIP_BASE

if TYPE_CHECKING:
    from vidsift.cache import Cache
    from vidsift.datasets.records import Dataset
    from vidsift.evaluation.footage import Grid
    from vidsift.evaluation.passes import Needs
    from vidsift.evaluation.teacher import Teacher
    from vidsift.frames.selector import Selector


def comparison_options(budgets: str) -> Decorator:
    return options.together(
        under(
            PICK,
            click.option(
                "--selector",
                "--selectors",
                "names",
                multiple=True,
                default=["default"],
                metavar="NAME,...",
                help="Selectors to judge, beside uniform and the oracle.",
            ),
        ),
        under(
            PICK,
            click.option(
                "-k",
                "budgets",
                multiple=True,
                default=[budgets],
                metavar="K,...",
                help="Frames a clip.",
            ),
        ),
        results_option,
        under(
            PICK,
            click.option("--candidates", metavar="N|all", help="For the selectors, as in select."),
        ),
        under(
            PICK,
            click.option(
                "--pick",
                type=click.Choice(list(PICKERS)),
                default=STRATIFIED,
                help="As in select. The default is the paper's rule.",
            ),
        ),
        under(
            PICK,
            click.option(
                "--grid",
                default="11",
                metavar="N|all",
                help="Evenly spaced frames a clip, for the oracle and the measures.",
            ),
        ),
        under(
            MODEL,
            click.option(
                "--teacher",
                default=SIGLIP_BASE,
                metavar="NAME",
                help="A SigLIP checkpoint: a hub id or a folder.",
            ),
        ),
        under(
            MODEL,
            click.option(
                "--lower-case/--as-typed", default=True, help="How the teacher gets the captions."
            ),
        ),
        clip_options,
    )


@dataclass(frozen=True)
class Comparison:
    dataset: str
    names: tuple[str, ...]
    budgets: tuple[str, ...]
    videos: Path | None
    split: str | None
    limit: int | None
    candidates: str | None
    pick: str
    grid: str
    teacher: str
    lower_case: bool
    max_captions: int | None
    seed: int
    device: str
    with_oracle: bool = True
    needs: Needs = "caption"

    def __post_init__(self) -> None:
        most = max(self.ks)
        if self.with_oracle and self.slots != "all" and self.slots < most:
            raise UsageError(f"the oracle cannot pick {most} frames of {self.slots}: raise --grid")
        _ = self.selectors  # an unknown one shows before the data set is read

    @property
    def ks(self) -> list[int]:
        asked = map(click.INT, options.split_commas(self.budgets))
        return sorted({make_request(k, candidates=self.candidates).most_frames for k in asked})

    @property
    def slots(self) -> Grid:
        return parse_candidates(self.grid) or 1

    @cached_property
    def selectors(self) -> list[Selector]:
        from vidsift.evaluation.frames.evaluate import ORACLE
        from vidsift.frames.selector import Selector
        from vidsift.models.onnx_model import helper_device

        names = [name for name in options.split_commas(self.names) if name != ORACLE]
        return [Selector(name, seed=self.seed, device=helper_device(self.device)) for name in names]

    @cached_property
    def _read(self) -> tuple[Dataset, dict[str, Any]]:
        return take_clips(dict(vars(self)), self.needs)

    @property
    def clips(self) -> Dataset:
        return self._read[0]

    @property
    def settings(self) -> dict[str, Any]:
        return self._read[1] | {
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
