"""`vidsift serve`"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

import click

from vidsift.cli.help import command
from vidsift.cli.memory import keep_trimming_heap
from vidsift.cli.search import model_options
from vidsift.cli.terminal import tell
from vidsift.errors import require_extra


@command(
    "serve library",
    "serve s3://bucket/library --port 9000",
    epilog="""An INDEX is a folder that `vidsift index` wrote. Any --host but this machine's own
needs a password of 16 characters or more in VIDSIFT_SERVE_TOKEN.""",
)
@click.argument("folder", metavar="INDEX")
@click.option(
    "--port", default=8437, type=click.IntRange(0, 65535), metavar="N", help="0 takes a free one."
)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen.")
@model_options
def serve(folder: str, port: int, host: str, **loading: Any) -> None:
    """Search an index from a page in the browser, and play what it finds."""
    require_extra("search", "the search page", "lancedb", "starlette", "uvicorn")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin.

    from vidsift.retrieval.index import Index
    from vidsift.server.app import make_app
    from vidsift.server.listening import address_of, listen, server_of, token_for
    from vidsift.urls import public_name

    token, index = token_for(host), Index(folder, create=False, **loading)
    name = os.path.basename(os.path.abspath(public_name(folder)))
    with listen(host, port) as listener:
        tell("loading the models")
        index.load()
        keep_trimming_heap()
        server = server_of(make_app(index, name, token))
        click.echo(address_of(listener))
        tell(f"open that address{', with the token as the password' * bool(token)}; Ctrl+C stops")
        with suppress(KeyboardInterrupt):
            server.run([listener])
