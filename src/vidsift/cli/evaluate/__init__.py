"""`vidsift evaluate`"""

import click

from vidsift.cli.help import Group

_COMMANDS = {name: f"evaluate.{name}" for name in ("frames", "captions", "tokens", "search")}


@click.group(cls=Group, sections={"Commands": _COMMANDS})
def evaluate() -> None:
    """Measure selectors and search on a data set."""
