"""`vidsift train tokens`"""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from vidsift.cli import classify, options
from vidsift.cli.clips import clip_options, open_passes, take_clips, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.terminal import printable, tell
from vidsift.errors import UsageError
from vidsift.tokens.names import ARCHITECTURES, CLEANINGS, ORACLES
from vidsift.training.token_recipe import BEST_ORACLE, TOKEN_PRESETS


@click.command()
@options.trained_folder
@classify.backbone_options
@click.option(
    "--preset",
    type=click.Choice(list(TOKEN_PRESETS)),
    default="default",
    help="The recipe that the options below change.",
)
@click.option(
    "--oracle",
    type=click.Choice([BEST_ORACLE, *ORACLES]),
    help="best measures both, and takes the better.",
)
@click.option(
    "--clean", multiple=True, metavar="NAME,...", help=f"Of the oracle: {', '.join(CLEANINGS)}."
)
@click.option("--scorer", type=click.Choice(ARCHITECTURES), help="The network that learns.")
@classify.block_option
@options.descent
@click.option(
    "--check-clips",
    type=click.IntRange(1),
    metavar="N",
    help="Held-out clips for the checks against random.",
)
@options.data_terms
@clip_options
def tokens(
    output: Path,
    preset: str,
    clean: tuple[str, ...],
    data_terms: str | None,
    cache: Path | None,
    overwrite: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Distil a token scorer from labels, captions or the model's own predictions.

    Run the same command again to resume.
    """
    cleanings = tuple(options.split_commas(clean))
    if unknown := set(cleanings) - set(CLEANINGS):
        raise UsageError(f"unknown cleaning {min(unknown)!r}: choose {', '.join(CLEANINGS)}")
    engine, setup = take_engine(asked), classify.take_setup(asked)
    clips, settings = take_clips(asked)
    changes = {name: value for name, value in asked.items() if value is not None}
    recipe = replace(TOKEN_PRESETS[preset], cleanings=cleanings, **changes)
    settings |= {"command": "train tokens"} | setup.settings | asdict(recipe)

    from vidsift.corpus.claim import claim_folder
    from vidsift.training.token_check import verdict
    from vidsift.training.tokens import FILES, train_tokens

    with (
        claim_folder(output, settings, FILES, overwrite=overwrite),
        open_passes(cache, engine) as passes,
    ):
        manifest, problems = train_tokens(
            clips, output, setup, recipe, passes, data_terms=data_terms, tell=tell
        )
    tell_left_out(problems[len(clips.problems) :])
    if as_json:
        click.echo(json.dumps(manifest))
        return
    click.echo(verdict("The selector", manifest["training"]["checks"]["selector"]))
    click.echo(
        printable(f"Use it with: vidsift classify VIDEO --model {setup.model} --scorer {output}")
    )
