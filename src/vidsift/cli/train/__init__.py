"""`vidsift train`"""

import click

from vidsift.cli.help import Group

_COMMANDS = {name: f"train.{name}" for name in ("frames", "tokens", "adaptive")}


@click.group(cls=Group, sections={"Commands": _COMMANDS})
def train() -> None:
    """Train a selector on your own videos."""
