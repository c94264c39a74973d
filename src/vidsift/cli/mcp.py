"""`vidsift mcp`"""

from __future__ import annotations

from pathlib import Path

import click

from vidsift.cli import options
from vidsift.cli.help import DATA, MODEL, command, under


@command("mcp --root ~/Videos", "mcp --root . --allow-urls")
@under(
    DATA,
    click.option(
        "--root",
        required=True,
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="The only folder that agents may read.",
    ),
    click.option("--allow-urls", is_flag=True, help="Let agents name any http(s) video too."),
)
@under(MODEL, click.option("--selector", default="default", metavar="NAME", help="As in select."))
@options.device
@options.runtime
def mcp(root: Path, allow_urls: bool, selector: str, device: str, runtime: str) -> None:
    """Let an agent see videos, as an MCP server on standard input and output."""
    from vidsift.frames.selector import Selector
    from vidsift.integrations.mcp import Tools

    loaded = Selector(selector, device=device, runtime=runtime)
    Tools(root, loaded, allow_urls=allow_urls).server().run()
