"""`vidsift train frames`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.clips import clip_options, open_passes, take_clips, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.help import (
    MODEL,
    TRAINING,
    command,
    under,
)
from vidsift.cli.terminal import print_table, printable
from vidsift.errors import needs_extra
from vidsift.training.frames.recipe import LOSSES, PRESETS, REBUILT_ENCODER, SCORERS, changed_recipe


@command(
    "train frames clips.jsonl -o my-selector",
    "train frames clips.jsonl -o my-selector --recipe paper",
)
@options.trained_folder
@options.recipe(PRESETS)
@under(
    MODEL,
    click.option("--teacher", metavar="NAME", help="A SigLIP checkpoint: a hub id or a folder."),
)
@under(
    MODEL,
    click.option(
        "--lower-case/--as-typed", default=None, help="How the teacher gets the captions."
    ),
)
@under(
    TRAINING,
    click.option("--candidates", metavar="N|all", help="Frames a clip; all is 2 a second."),
)
@under(
    MODEL,
    click.option("--encoder", metavar="NAME", help=f"shipped, {REBUILT_ENCODER}, or a timm model."),
)
@under(
    MODEL,
    click.option(
        "--encoder-size",
        type=click.IntRange(16, 1024),
        metavar="PIXELS",
        help="Squeeze frames to this square for a timm model.",
    ),
)
@options.network(SCORERS)
@under(
    TRAINING,
    click.option("--loss", type=click.Choice(LOSSES), help="Ours, or one of the paper's two."),
)
@options.descent
@options.data_terms
@options.runtime
@clip_options
def frames(
    output: Path,
    preset: str,
    data_terms: str | None,
    cache: Path | None,
    overwrite: bool,
    device: str,
    runtime: str,
    as_json: bool,
    **asked: Any,
) -> None:
    """Distil a frame scorer from captioned clips.

    Run the same command again to resume.
    """
    engine, named = take_engine(asked), options.take(asked, "dataset", "videos", "split", "limit")
    recipe = changed_recipe(
        PRESETS[preset], {name: v for name, v in asked.items() if v is not None}
    )
    clips, _ = take_clips(named, "caption")
    with needs_extra("torch", "training"):
        from vidsift.evaluation.intervals import Estimate
        from vidsift.training.frames.train import train_frames

    with open_passes(cache, engine) as passes:
        manifest, problems = train_frames(
            clips,
            output,
            recipe,
            passes.cache,
            data_terms=data_terms,
            device=device,
            runtime=runtime,
            overwrite=overwrite,
            report=passes.report,
            engine=engine,
        )
    tell_left_out(problems[len(clips.problems) :])
    if as_json:
        click.echo(json.dumps(manifest))
        return
    click.echo(f"Validated on {manifest['training']['validation']}.")
    figures = manifest["training"]["metrics"].items()
    print_table([[name, Estimate(**f).text(".3f") if f else "-"] for name, f in figures], indent=2)
    click.echo(printable(f"Use it with: vidsift select VIDEO --selector {output}"))
