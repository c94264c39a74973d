"""The options of every command that loads a captioner."""

from __future__ import annotations

import json
from typing import Any

import click

from vidsift.captions.endpoint.settings import THINKING_OFF, Endpoint
from vidsift.captions.presets import PRESETS
from vidsift.cli import options
from vidsift.cli.help import (
    MODEL,
    SERVER,
    under,
)
from vidsift.errors import UsageError
from vidsift.models import DEFAULT_CAPTIONER
from vidsift.times import parse_time

MODEL_HELP = (
    f"A hub id or a folder; with --endpoint, the server's name.  [default: {DEFAULT_CAPTIONER}]"
)

prompt_option = under(
    MODEL, click.option("--prompt", metavar="TEXT", help="Ask this instead of the preset's prompt.")
)
_model_options = under(
    MODEL,
    prompt_option,
    click.option(
        "--preset",
        type=click.Choice(list(PRESETS)),
        help="Whose prompt and limits to use.  [default: by the model's name]",
    ),
    click.option("--max-tokens", type=int, metavar="N", help="The longest answer."),
)
_server_options = under(
    SERVER,
    click.option("--endpoint", metavar="URL", help="An OpenAI-compatible server."),
    click.option(
        "--concurrency",
        type=int,
        metavar="N",
        help=f"Requests at one time.  [default: {Endpoint.concurrency}]",
    ),
    click.option(
        "--request-timeout",
        metavar="T",
        help=f"Time to wait for one answer.  [default: {Endpoint.timeout}]",
    ),
    click.option(
        "--retries",
        type=int,
        metavar="N",
        help=f"After a 429, a 5xx or a time-out.  [default: {Endpoint.retries}]",
    ),
    click.option(
        "--server-wait",
        metavar="T",
        help=f"Time to wait while it loads or restarts.  [default: {Endpoint.server_wait}]",
    ),
    click.option(
        "--thinking-off",
        type=click.Choice(list(THINKING_OFF)),
        help="Send the field that turns thinking off on this server.",
    ),
    click.option("--extra-body", metavar="JSON", help="More fields for each request."),
)
captioner_options = options.together(_model_options, _server_options)


def take_captioner(asked: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Captioner` that `captioner_options` give."""
    url = asked.pop("endpoint")
    names = "concurrency", "request_timeout", "retries", "server_wait", "thinking_off", "extra_body"
    given = {name: v for name, v in options.take(asked, *names).items() if v is not None}
    if given and url is None:
        raise UsageError(f"--{next(iter(given)).replace('_', '-')} needs --endpoint")
    if "request_timeout" in given:
        given["timeout"] = min(parse_time(given.pop("request_timeout")), 1e6)
    if "server_wait" in given:
        given["server_wait"] = parse_time(given["server_wait"])
    if "extra_body" in given:
        try:
            given["extra_body"] = json.loads(given["extra_body"])
        except ValueError as error:
            raise UsageError(f"--extra-body is not JSON: {error}") from None
    endpoint = None if url is None else Endpoint(url, **given)
    return options.take(asked, "prompt", "preset", "max_tokens") | {"endpoint": endpoint}
