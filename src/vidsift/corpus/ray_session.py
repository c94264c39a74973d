"""Start or join a Ray cluster, and keep its chatter out of our output."""

from __future__ import annotations

import io
import logging
import os
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

import ray
import ray.data

from vidsift.errors import VidsiftError, first_line
from vidsift.system import allowed_cores

_CONNECT_SECONDS = 10
_SILENT = logging.CRITICAL + 1


class _ForThisThread:
    """Ray's threads print the death of each worker on standard output, amid our JSON."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return self._stream.write(text) if threading.get_ident() == self._thread else len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # its C++ writes to our stderr
    try:
        with (
            _without_rays_log(),
            redirect_stdout(_ForThisThread(sys.stdout)),
            redirect_stderr(_ForThisThread(sys.stderr)),
        ):
            _connect(address)
            context = ray.data.DataContext.get_current()
            context.enable_progress_bars = context.print_on_execution_start = False
            try:
                yield
            finally:
                with redirect_stdout(io.StringIO()):  # it prints what it held back as repeats
                    ray.shutdown()
    except ray.exceptions.RayError as error:
        raise VidsiftError(f"Ray failed: {first_line(error)}", "engine") from None


@contextmanager
def _without_rays_log() -> Iterator[None]:
    names = [name for name in logging.root.manager.loggerDict if name.split(".")[0] == "ray"]
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(_SILENT)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextmanager
def _no_stderr() -> Iterator[None]:
    """Ray's C++ announces its log level, and its daemons would hold our standard error open."""
    ours = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(ours, 2)
        os.close(ours)


def _connect(address: str | None) -> None:
    own = {"address": "local", "num_cpus": allowed_cores(), "include_dashboard": False}
    try:
        if address and "://" in address:
            raise ValueError("Ray Data cannot run through Ray Client: give HOST:PORT or auto")
        if address and ":" in address:  # Ray itself would try for minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        with redirect_stdout(None), warnings.catch_warnings(action="ignore"), _no_stderr():
            where = {"address": address} if address else own
            ray.init(**where, log_to_driver=False, logging_level=_SILENT)
    except Exception as error:
        what = f"reach Ray at {address}" if address else "start Ray"
        raise VidsiftError(f"cannot {what}: {first_line(error)}", "engine") from None
