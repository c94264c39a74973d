"""Options that mean the same in every command."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from vidsift.cli.help import (
    DATA,
    MODEL,
    OUTPUT,
    PICK,
    TRAINING,
    Decorator,
    under,
)
from vidsift.errors import UsageError
from vidsift.models.runtimes import RUNTIMES
from vidsift.system import DEVICES


def together(*options: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def recipe(names: Iterable[str]) -> Decorator:
    text = "What the options below change."
    choice = click.Choice(list(names))
    return under(
        TRAINING,
        click.option("--recipe", "preset", type=choice, default="default", help=text),
    )


def network(names: Iterable[str]) -> Decorator:
    choice = click.Choice(list(names))
    return under(
        TRAINING,
        click.option("--network", "scorer", type=choice, help="The network that learns."),
    )


def take(asked: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove some options from a command's arguments, and return them."""
    return {name: asked.pop(name) for name in names}


def given() -> frozenset[str]:
    """Return the names of the options that the user has set to something but their defaults."""
    context = click.get_current_context()
    return frozenset(
        str(option.name)
        for option in context.command.params
        if context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
        and context.params.get(str(option.name)) != option.default
    )


def split_commas(values: tuple[str, ...]) -> list[str]:
    """Split at commas, but for those in a folder's name."""
    parts = ([value] if os.path.isdir(value) else value.split(",") for value in values)
    return list(dict.fromkeys(item.strip() for part in parts for item in part))


def keep(default: float) -> Decorator:
    return under(
        PICK,
        click.option(
            "--keep", default=default, metavar="R", help="The share of tokens that stays."
        ),
    )


def scorer(names: Iterable[str]) -> Decorator:
    text = f"{', '.join(names)}, a trained folder or a hub id; + joins them."
    return under(PICK, click.option("--scorer", default="default", metavar="NAME", help=text))


def keeps(default: str) -> Decorator:
    text = "The shares that stay."
    return under(
        PICK,
        click.option(
            "--keep", "keeps", multiple=True, default=[default], metavar="R,...", help=text
        ),
    )


def scorers(default: str, beside: str) -> Decorator:
    text = f"Scorers to judge, beside {beside}."
    flags = "--scorer", "--scorers", "scorers"
    return under(
        PICK, click.option(*flags, multiple=True, default=[default], metavar="NAME,...", help=text)
    )


def take_shares(asked: dict[str, Any]) -> list[tuple[float, str]]:
    """Return every share of `keeps` with every name of `scorers`."""
    shares, names = map(split_commas, take(asked, "keeps", "scorers").values())
    return [(share, name) for share in dict.fromkeys(map(click.FLOAT, shares)) for name in names]


def need_keep(scorer: str, keep: str) -> None:
    """Where all tokens stay by default, a scorer alone would silently do nothing."""
    source = click.get_current_context().get_parameter_source
    if source(keep) is ParameterSource.DEFAULT and source(scorer) is not ParameterSource.DEFAULT:
        raise UsageError("--scorer needs --keep, such as --keep 0.5")


def timed(default: int, fewest: int) -> Decorator:
    kind, text = click.IntRange(fewest), "Clips on which every row is timed."
    return click.option("--timed", type=kind, default=default, metavar="N", help=text)


show = under(
    OUTPUT,
    click.option("--show", is_flag=True, help="Also save the frames with dropped tokens whitened."),
)
as_json = under(
    OUTPUT, click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
)
device = under(
    MODEL,
    click.option("--device", type=click.Choice(DEVICES), default="auto", help="Where models run."),
)
runtime = under(
    MODEL,
    click.option(
        "--runtime",
        type=click.Choice(RUNTIMES),
        default="auto",
        help="What runs large models. auto takes onnx, in 8 bits, for the default models on a CPU.",
    ),
)
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Random seed.")
overwrite = under(
    OUTPUT,
    click.option(
        "--overwrite", is_flag=True, help="Replace the earlier results in the output folder."
    ),
)
dataset = click.argument("dataset")
videos = under(
    DATA,
    click.option(
        "--videos",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="Find the data set's videos here, by id.",
    ),
)
split = under(
    DATA, click.option("--split", metavar="NAME", help="Use only the rows of this split.")
)
cache = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep what models computed here.  [default: ~/.cache/vidsift]",
)
max_captions = under(
    DATA,
    click.option(
        "--max-captions",
        type=click.IntRange(1),
        metavar="N",
        help="Use at most this many captions a clip.  [default: all]",
    ),
)
stretch = under(
    PICK,
    click.option("--start", metavar="T", help="Begin at this time: 83.5 or 1:23.5."),
    click.option("--end", metavar="T", help="Stop at this time."),
)
strict = click.option(
    "--strict", is_flag=True, help="Decode every frame, and refuse a damaged video."
)
trained_folder = under(
    OUTPUT,
    click.option(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="Write the result here."
    ),
)
_share = click.FloatRange(0, 1, min_open=True, max_open=True)
descent = under(
    TRAINING,
    click.option("--epochs", type=click.IntRange(1), metavar="N", help="Passes over the clips."),
    click.option("--batch-size", type=click.IntRange(1), metavar="N", help="Clips a step."),
    click.option("--learning-rate", type=_share, metavar="RATE", help="AdamW's highest rate."),
    click.option("--validation", type=_share, metavar="SHARE", help="Of the videos, to hold out."),
)
data_terms = under(
    OUTPUT,
    click.option(
        "--data-terms",
        metavar="TEXT",
        help="The data's credit and terms, to be stored with the result.",
    ),
)
