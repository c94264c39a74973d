"""One run at a time in a folder. A run that was killed holds nothing."""

from __future__ import annotations

import errno
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from vidsift.errors import OutputError, UsageError, output_error
from vidsift.storage import Folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

LEASE_SECONDS = 90
_LOCK = ".vidsift.lock"


@contextmanager
def locked(folder: Folder) -> Iterator[None]:
    lock = _file_lock(folder) if folder.is_local else None
    if lock is None:
        with _lease(folder):
            yield
        return
    try:
        yield
    finally:
        with ExitStack() as held:
            held.callback(lock.release)
            # The file goes while it is held, or it might be the next run's lock by then. Windows
            # removes no open file, so filelock removes it there.
            if sys.platform != "win32":
                with suppress(OutputError):
                    folder.remove(_LOCK)


def _busy(folder: Folder, detail: str = "") -> UsageError:
    return UsageError(
        f"another run is using {folder}{detail}: wait, or choose another folder", "busy"
    )


def _file_lock(folder: Folder) -> BaseFileLock | None:
    """Return the acquired lock, or None on a shared file system that has no locks."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder.path(_LOCK))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise _busy(folder) from None
    except OSError as error:
        if error.errno in (errno.ENOLCK, errno.ENOTSUP):
            return None
        raise output_error(f"cannot use {folder} for output", error) from None
    return lock


@contextmanager
def _lease(folder: Folder) -> Iterator[None]:
    """Hold the folder by a file that is written again and again."""
    import socket

    import psutil

    host, ended = socket.gethostname(), threading.Event()

    def lease() -> bytes:
        return json.dumps({"host": host, "pid": os.getpid(), "time": time.time()}).encode()

    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 4):
            with suppress(OutputError):
                folder.write(_LOCK, lease())

    if not folder.create(_LOCK, lease()):
        with suppress(json.JSONDecodeError, KeyError, TypeError):
            held = json.loads(folder.read(_LOCK) or b"")
            is_dead = held["host"] == host and not psutil.pid_exists(held["pid"])
            if not is_dead and time.time() - held["time"] < LEASE_SECONDS:
                raise _busy(folder, f" (on {held['host']}; a dead one lapses in {LEASE_SECONDS} s)")
        folder.remove(_LOCK)
        if not folder.create(_LOCK, lease()):
            raise _busy(folder)
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        ended.set()
        renewing.join()
        with suppress(OutputError):
            folder.remove(_LOCK)
