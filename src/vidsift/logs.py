"""The library's log: warnings for everyone, and at the debug level what lies behind an error."""

from __future__ import annotations

import logging
import os
import re
import traceback

from vidsift.errors import VidsiftError
from vidsift.urls import without_secrets

log = logging.getLogger("vidsift")

_SECRET_VARIABLES = (
    *("VIDSIFT_API_KEY", "OPENAI_API_KEY", "HF_TOKEN"),
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
)
# People set a word such as `none` or `EMPTY` where a server needs no key, and messages use it too.
_STAND_IN = re.compile(r".{0,5}|[a-z]{0,11}|[A-Z]{0,11}")


def log_cause(error: BaseException, subject: str) -> None:
    """Log an error's traceback and those of the errors that led to it, once."""
    if not log.isEnabledFor(logging.DEBUG) or getattr(error, "is_logged", False):
        return
    if isinstance(error, VidsiftError):
        error.is_logged = True
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__  # `raise ... from None` only hides the context
    parts = ("".join(traceback.format_exception(each, chain=False)) for each in reversed(chain))
    log.debug("%s", publishable(f"why {subject} failed:\n" + "That led to:\n".join(parts)).rstrip())


def publishable(text: str) -> str:
    """Remove the keys in the environment and the secrets of URLs from a text."""
    for name in _SECRET_VARIABLES:
        if not _STAND_IN.fullmatch(secret := os.environ.get(name, "").strip()):
            text = text.replace(secret, f"<{name}>")
    # Other libraries also quote a URL's path and query alone, so the whole text counts as a URL's.
    return without_secrets(f"://\n{text}").removeprefix("://\n")


def relog(level: int, message: str) -> None:
    """Log what a worker has logged."""
    log.log(level, "%s", message)
