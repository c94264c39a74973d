"""Options that mean the same in every command."""

from __future__ import annotations

from pathlib import Path

import click

from vidsift.system import DEVICES

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
device = click.option(
    "--device", type=click.Choice(DEVICES), default="auto", help="Where models run."
)
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Random seed.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace the earlier results in the output folder."
)
dataset = click.argument("dataset", type=click.Path(path_type=Path))
videos = click.option(
    "--videos",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Find the data set's videos here, by id.",
)
split = click.option("--split", metavar="NAME", help="Use only the rows of this split.")
cache = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep teacher scores and embeddings here.  [default: ~/.cache/vidsift]",
)
max_captions = click.option(
    "--max-captions",
    type=click.IntRange(1),
    metavar="N",
    help="Average at most this many captions a clip.  [default: all]",
)
