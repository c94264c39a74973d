"""`vidsift train adaptive`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from vidsift.cli import classify, options
from vidsift.cli.clips import clip_options, open_passes, take_clips, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.help import TRAINING, command, under
from vidsift.cli.resuming import resumed_runtime
from vidsift.cli.terminal import printable, tell
from vidsift.system import json_bytes
from vidsift.tokens.names import runtime_for


@command(
    "train adaptive held-out.csv -o my-calibration",
    "train adaptive held-out.csv -o my-calibration --max-loss 0.5",
)
@options.trained_folder
@under(
    TRAINING,
    click.option(
        "--max-loss",
        type=click.FloatRange(0, 100),
        default=1.0,
        metavar="POINTS",
        help="Of top-1: the most that its 95% interval on these clips may reach.",
    ),
)
@classify.backbone_options
@classify.views_option
@classify.budget_options
@classify.confidence_option
@options.data_terms
@options.runtime
@clip_options
def adaptive(
    output: Path,
    max_loss: float,
    max_captions: int | None,
    data_terms: str | None,
    cache: Path | None,
    overwrite: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Calibrate classify --adaptive on validation clips."""
    from vidsift.classification.budget import CALIBRATION_FILE, Budget

    engine = take_engine(asked)
    budget = Budget(adaptive=True, **options.take(asked, "keep", "scorer", "block", "confidence"))
    wanted = runtime_for([budget.scorer], asked.pop("runtime"))
    runtime = resumed_runtime(wanted, output, overwrite, engine.gpus)
    setup = classify.take_model_settings(asked, runtime)
    clips, settings = take_clips(asked)
    settings |= {"command": "train adaptive", "max_loss": max_loss, "max_captions": max_captions}

    from vidsift.corpus.claim import claim_folder
    from vidsift.evaluation.intervals import Estimate
    from vidsift.training.tokens.adaptive import calibrate

    with (
        claim_folder(
            output,
            settings | setup.settings | budget.settings,
            [CALIBRATION_FILE],
            overwrite=overwrite,
        ) as claim,
        open_passes(cache, engine) as passes,
    ):
        stored, problems = calibrate(clips, setup, budget, max_loss, passes, max_captions)
        found = stored["calibration"]
        found["data_terms"] = data_terms
        claim.store({CALIBRATION_FILE: json_bytes(stored)})
    tell_left_out(problems[len(clips.problems) :])
    if found["gflops_saved"] <= 0:
        tell("warning: at this loss, --adaptive costs more than it saves")
    if as_json:
        click.echo(json.dumps(stored))
        return
    click.echo(
        f"From a confidence of {stored['threshold']:.3f}, "
        f"a clip keeps {budget.keep * stored['easy_share']:g}.\n"
        f"On these {found['clips']} clips: {found['easy_clips']:.0%} easy, "
        f"{found['gflops_saved']:.0%} of the GFLOPs saved, "
        f"{Estimate(**found['loss']).text('.1f')} points lost."
    )
    click.echo(printable(f"Use it with: vidsift classify VIDEO --adaptive --calibration {output}"))
