"""`vidsift train`"""

from __future__ import annotations

import click

from vidsift.cli.train.adaptive import adaptive
from vidsift.cli.train.frames import frames
from vidsift.cli.train.tokens import tokens


@click.group(commands=[frames, tokens, adaptive])
def train() -> None:
    """Train a selector on your own videos."""
