"""Tables on standard output; messages and progress on standard error."""

from __future__ import annotations

import logging
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import click

from vidsift.logs import log, publishable

_BAR_WIDTH = 24
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 30.0


def printable(text: str) -> str:
    """Keep a file name or a caption from breaking the line or steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], text)


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


class _LogLines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()  # every worker meets the same cause

    def emit(self, record: logging.LogRecord) -> None:
        text = publishable(record.getMessage())
        if record.levelno < logging.WARNING:
            lines = [f"debug: {line}" for line in text.splitlines()]
        else:
            lines = [] if text in self._warned else [f"warning: {' '.join(text.splitlines())}"]
            self._warned.add(text)
        if lines:
            ProgressBar().wipe()
        for line in lines:
            tell(line)


@contextmanager
def showing_the_log() -> Iterator[None]:
    """Print the library's warnings, and whatever else its level is lowered to meanwhile."""
    handler, level, propagates = _LogLines(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.WARNING)
    log.propagate = False  # a library may give the root logger a handler
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagates


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: int = 0) -> None:
    """Align the columns numbered in `right` to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.rjust(width) if column in right else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.echo(" " * indent + "  ".join(padded).rstrip())


class ProgressBar:
    """A bar on a terminal, wiped at the end. In a log, a line now and then if `logged`.

    Importing tqdm instead would add 40 ms to every start.
    """

    def __init__(self, label: str = "", *, logged: bool = False) -> None:
        self._label, self._logged = label, logged
        self._on_terminal = sys.stderr.isatty()
        self._shown_at = 0.0 if self._on_terminal else time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wipe()

    def __call__(self, done: int, total: int, label: str = "") -> None:
        label, waited = printable(label or self._label), time.monotonic() - self._shown_at
        if self._on_terminal and waited >= _REDRAW_SECONDS:
            filled = _BAR_WIDTH * min(done, total) // max(1, total)
            line = f"[{'#' * filled:-<{_BAR_WIDTH}}] {done}/{total} {label}"
            click.echo(
                f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K", nl=False, err=True
            )
        elif self._logged and waited >= _LOG_SECONDS:
            tell(f"{label}: {done}/{total}")
        else:
            return
        self._shown_at = time.monotonic()

    def wipe(self) -> None:
        if self._on_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)
