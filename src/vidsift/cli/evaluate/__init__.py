"""`vidsift evaluate`"""

import click

from vidsift.cli.help import Group

_COMMANDS = {name: f"evaluate.{name}" for name in ("frames", "captions", "tokens")}


@click.group(cls=Group, sections={"Commands": _COMMANDS})
def evaluate() -> None:
    """Measure selectors on a data set."""
