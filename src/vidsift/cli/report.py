"""`vidsift report`"""

from __future__ import annotations

import click

from vidsift.cli.help import (
    command,
)
from vidsift.cli.terminal import printable
from vidsift.storage import open_folder


@command("report frames", "report s3://bucket/captions")
@click.argument("folder", metavar="DIR")
def report(folder: str) -> None:
    """Write a page that shows the results in an output folder."""
    from vidsift.report.page import write_report

    click.echo(printable(write_report(open_folder(folder))))
