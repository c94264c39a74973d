"""Tables on standard output; messages and progress on standard error."""

from __future__ import annotations

import logging
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import click

from vidsift.logs import log, publishable

_SECONDS_BEFORE_A_BAR = 1.0  # A quick command neither shows a bar nor waits for tqdm to load.
_BAR_FORMAT = "{desc} {bar:24} {n}/{total} [{elapsed}<{remaining}]"
_LABEL_WIDTH = 28  # so that the line fits 80 columns
_LOG_SECONDS = 30.0


def printable(text: str) -> str:
    """Keep a file name or a caption from breaking the line or steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], text)


def tell(message: str) -> None:
    ProgressBar.wipe()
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
    """A bar on a terminal, wiped at the end. In a log, a line now and then if `logged`."""

    _on_screen: Any = None  # the tqdm bar, which must make way for whatever else is printed

    def __init__(self, label: str = "", *, logged: bool = False) -> None:
        self._label, self._logged = label, logged
        self._on_terminal = sys.stderr.isatty()
        self._since = time.monotonic()
        self._bar: Any = None
        self._stage: tuple[str, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __call__(self, done: int, total: int, label: str = "") -> None:
        label, waited = printable(label or self._label), time.monotonic() - self._since
        if self._on_terminal and waited >= _SECONDS_BEFORE_A_BAR:
            self._draw(min(done, total), total, label)
        elif self._logged and waited >= _LOG_SECONDS:
            tell(f"{label}: {done}/{total}")
            self._since = time.monotonic()

    @classmethod
    def wipe(cls) -> None:
        """Clear the bar's line. The next step draws it again."""
        if cls._on_screen is not None:
            cls._on_screen.clear()

    def _draw(self, done: int, total: int, label: str) -> None:
        from tqdm import tqdm

        label = label if len(label) <= _LABEL_WIDTH else f"...{label[3 - _LABEL_WIDTH :]}"
        if self._bar is None or self._stage != (label, total) or done < self._bar.n:
            self._close()
            tqdm.set_lock(threading.RLock())  # Its own lock would start multiprocessing's tracker.
            self._stage = label, total
            self._bar = ProgressBar._on_screen = tqdm(
                desc=label,
                total=total,
                initial=done,
                leave=False,
                miniters=0,
                bar_format=_BAR_FORMAT,
                dynamic_ncols=True,
            )
        self._bar.update(done - self._bar.n)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = ProgressBar._on_screen = None
