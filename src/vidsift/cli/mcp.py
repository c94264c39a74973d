"""`vidsift mcp`"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.help import DATA, MODEL, command, under
from vidsift.cli.memory import keep_trimming_heap
from vidsift.cli.speech_options import recogniser_options, take_transcriber
from vidsift.errors import require_extra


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
@recogniser_options()
@options.device
@options.runtime
def mcp(
    root: Path, allow_urls: bool, selector: str, device: str, runtime: str, **speech: Any
) -> None:
    """Let an agent see, read and search videos, as an MCP server on standard input and output."""
    require_extra("mcp", "the MCP server", "mcp")
    from vidsift.frames.selector import Selector
    from vidsift.integrations.mcp.root import Root
    from vidsift.integrations.mcp.server import Server
    from vidsift.integrations.mcp.tools import Tools

    loaded = Selector(selector, device=device, runtime=runtime)
    transcriber = take_transcriber(speech, recognise="if_installed")
    server = Server(Tools(Root(root, allow_urls=allow_urls), loaded, transcriber))
    keep_trimming_heap()
    server.run()
    if server.is_busy:  # Python would wait for a download's threads, though the client has gone.
        os._exit(0)
