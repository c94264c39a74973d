"""What `evaluate frames` and `evaluate captions` share: clips, selectors, budgets, the oracle."""

from __future__ import annotations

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
    from vidsift.evaluation.comparison import Comparison
    from vidsift.evaluation.passes import Needs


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


def take_comparison(asked: dict[str, Any], needs: Needs) -> tuple[Comparison, dict[str, Any]]:
    """Also return its settings. A wrong option shows before the data set is read."""
    from vidsift.evaluation.comparison import Comparison
    from vidsift.evaluation.frames.evaluate import ORACLE
    from vidsift.frames.selector import Selector
    from vidsift.models.onnx_model import helper_device

    budgets = map(click.INT, options.split_commas(asked.pop("budgets")))
    ks = sorted({make_request(k, candidates=asked["candidates"]).most_frames for k in budgets})
    slots = parse_candidates(asked.pop("grid")) or 1
    if asked.get("with_oracle", True) and slots != "all" and slots < ks[-1]:
        raise UsageError(f"the oracle cannot pick {ks[-1]} frames of {slots}: raise --grid")
    selectors = [
        Selector(name, seed=asked["seed"], device=helper_device(asked["device"]))
        for name in options.split_commas(asked.pop("names"))
        if name != ORACLE
    ]
    clips, settings = take_clips(asked, needs)
    comparison = Comparison(clips=clips, selectors=selectors, ks=ks, slots=slots, **asked)
    return comparison, settings | comparison.settings
