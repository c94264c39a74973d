"""`vidsift train frames`"""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.clips import read_captioned, tell_left_out
from vidsift.cli.terminal import ProgressBar, print_table, printable
from vidsift.errors import UsageError, needs_extra
from vidsift.frames.request import parse_candidates
from vidsift.training.recipe import LOSSES, PRESETS, REBUILT_ENCODER, SCORERS, Recipe

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_FOR_DESCENT = ("epochs", "batch_size", "learning_rate", "validation")


@click.group()
def train() -> None:
    """Train a selector on your own videos."""


@train.command()
@options.dataset
@click.option(
    "-o", "--output", type=Path, required=True, metavar="DIR", help="Write the selector here."
)
@options.videos
@options.split
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="default",
    help="The recipe that the options below change.",
)
@click.option("--teacher", metavar="NAME", help="A SigLIP checkpoint: a hub id or a folder.")
@click.option("--lower-case/--as-typed", default=None, help="How the teacher gets the captions.")
@options.max_captions
@click.option("--candidates", metavar="N|all", help="Frames a clip; all is 2 a second.")
@click.option("--encoder", metavar="NAME", help=f"shipped, {REBUILT_ENCODER}, or a timm model.")
@click.option(
    "--encoder-size",
    type=click.IntRange(16, 1024),
    metavar="PIXELS",
    help="Squeeze frames to this square for a timm model.",
)
@click.option("--scorer", type=click.Choice(SCORERS), help="Ours, or the paper's.")
@click.option("--loss", type=click.Choice(LOSSES), help="Ours, or one of the paper's two.")
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="Passes over the clips.")
@click.option("--batch-size", type=click.IntRange(1), metavar="N", help="Clips a step.")
@click.option("--learning-rate", type=_SHARE, metavar="RATE", help="AdamW's highest rate.")
@click.option("--validation", type=_SHARE, metavar="SHARE", help="Of the videos, to hold out.")
@click.option(
    "--data-terms", metavar="TEXT", help="The data's credit and terms, for the model card."
)
@options.cache
@options.overwrite
@options.seed
@options.device
@options.as_json
def frames(
    dataset: Path,
    output: Path,
    videos: Path | None,
    split: str | None,
    preset: str,
    data_terms: str | None,
    cache: Path | None,
    overwrite: bool,
    device: str,
    as_json: bool,
    **asked: Any,
) -> None:
    """Distil a frame scorer from captioned clips.

    Run the same command again to resume.
    """
    recipe = _recipe(PRESETS[preset], {name: v for name, v in asked.items() if v is not None})
    clips = read_captioned(dataset, videos, split)
    with needs_extra("torch", "training"):
        from vidsift.corpus.cache import Cache
        from vidsift.evaluation.intervals import Estimate
        from vidsift.training.frames import train_frames

    with Cache(cache) as store, ProgressBar(logged=True) as bar:
        manifest, problems = train_frames(
            clips,
            output,
            recipe,
            store,
            data_terms=data_terms,
            device=device,
            overwrite=overwrite,
            report=bar,
        )
    tell_left_out(problems[len(clips.problems) :])
    if as_json:
        click.echo(json.dumps(manifest))
        return
    click.echo(f"Validated on {manifest['training']['validation']}.")
    figures = manifest["training"]["metrics"].items()
    print_table([[name, Estimate(**f).text(".3f") if f else "-"] for name, f in figures], indent=2)
    click.echo(printable(f"Use it with: vidsift select VIDEO --selector {output}"))


def _recipe(preset: Recipe, changes: dict[str, Any]) -> Recipe:
    if "candidates" in changes:
        changes["candidates"] = parse_candidates(changes["candidates"])
        if changes["candidates"] == 1:
            raise UsageError("a ranking needs at least 2 candidates a clip")
    # Ridge has no epochs, so asking for any selects the paper's loss and, with it, its scorer.
    by_descent = any(name in changes for name in _FOR_DESCENT)
    if preset.loss == "ridge" and (by_descent or changes.get("scorer") == "transformer"):
        changes.setdefault("loss", "listmle")
    if "loss" in changes:
        changes.setdefault("scorer", "relative" if changes["loss"] == "ridge" else "transformer")
    if changes.get("loss") == "ridge" and by_descent:
        raise UsageError("ridge takes no --epochs, --batch-size, --learning-rate or --validation")
    return replace(preset, **changes)
