"""`vidsift evaluate`"""

from __future__ import annotations

import click

from vidsift.cli.evaluate.captions import captions
from vidsift.cli.evaluate.frames import frames
from vidsift.cli.evaluate.tokens import tokens


@click.group(commands=[frames, captions, tokens])
def evaluate() -> None:
    """Measure selectors on a data set."""
