"""`vidsift models`"""

from __future__ import annotations

import json

import click

from vidsift.cli import options
from vidsift.cli.terminal import print_table
from vidsift.frames.scorers import BUILT_IN
from vidsift.models import SHIPPED


@click.command()
@options.as_json
def models(as_json: bool) -> None:
    """List the selectors, with size and licence."""
    rows = [["selector", "size", "weights", "licence", "picks"]]
    for name, entry in BUILT_IN.items():
        shipped_mb = sum((SHIPPED / file).stat().st_size for file in entry.shipped) / 1e6
        size_mb = entry.download_mb or round(shipped_mb, 1)
        weights = "download" if entry.download_mb else "shipped" if entry.shipped else "none"
        if as_json:
            record = {"name": name, "size_mb": size_mb, "weights": weights, "extra": entry.extra}
            click.echo(json.dumps(record | {"licence": entry.licence, "summary": entry.summary}))
        where = f"{weights}, {entry.extra} extra" if entry.extra else weights
        rows.append([name, f"{size_mb:g} MB", where, entry.licence, entry.summary])
    if not as_json:
        print_table(rows, right=(1,))
