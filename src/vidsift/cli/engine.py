"""The options that say where the work runs."""

from __future__ import annotations

from typing import Any

import click

from vidsift.cli.help import (
    MANY,
    under,
)
from vidsift.cli.options import take
from vidsift.corpus.engine import Engine
from vidsift.corpus.engine_settings import ENGINES
from vidsift.times import parse_time

engine_options = under(
    MANY,
    click.option(
        "--workers",
        type=click.IntRange(1, 100_000),
        metavar="N",
        help="Processes that share the videos and the cores.  [default: by cores and model]",
    ),
    click.option(
        "--timeout",
        metavar="T",
        help="Give up on a video after this time; 0 for never.  [default: 30:00 in a worker]",
    ),
    click.option(
        "--attempts",
        type=click.IntRange(1, 100),
        default=Engine.attempts,
        metavar="N",
        help="Tries for a video that hangs or crashes its worker.",
    ),
    click.option(
        "--engine", type=click.Choice(ENGINES), default="local", help="Where workers run."
    ),
    click.option("--address", metavar="HOST:PORT", help="A running Ray cluster, or auto."),
    click.option(
        "--gpus", type=click.FloatRange(0, 64), default=0, metavar="N", help="For each Ray worker."
    ),
)


def take_engine(asked: dict[str, Any]) -> Engine:
    timeout = asked.pop("timeout")
    return Engine(
        asked.pop("engine"),
        timeout=None if timeout is None else min(parse_time(timeout), 1e6),
        **take(asked, "workers", "attempts", "address", "gpus"),
    )
