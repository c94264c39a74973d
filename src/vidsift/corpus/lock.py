"""One run at a time in a folder. A run that was killed holds nothing."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from vidsift.errors import OutputError, UsageError, output_error
from vidsift.storage import Folder

LEASE_SECONDS = 90
_LOCK = ".vidsift.lock"


def locked(folder: Folder) -> AbstractContextManager[None]:
    if not folder.is_local:
        return _lease(folder)
    return _windows_lock(folder) if sys.platform == "win32" else _file_lock(folder)


def _busy(folder: Folder, detail: str = "") -> UsageError:
    return UsageError(
        f"another run is using {folder}{detail}: wait, or choose another folder", "busy"
    )


@contextmanager
def _file_lock(folder: Folder) -> Iterator[None]:
    """filelock would add 25 ms to the start of every command that has an output folder."""
    import fcntl

    path = folder.path(_LOCK)
    while True:
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise output_error(f"cannot use {folder} for output", error) from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise _busy(folder) from None
        except OSError:  # a shared file system without locks
            os.close(descriptor)
            break
        if os.fstat(descriptor).st_nlink == 0:  # the run before us removed it just now
            os.close(descriptor)
            continue
        with ExitStack() as held:
            held.callback(os.close, descriptor)
            held.callback(folder.remove, _LOCK)
            yield
        return
    with _lease(folder):
        yield


@contextmanager
def _windows_lock(folder: Folder) -> Iterator[None]:
    """Windows ends this lock with its process, where a lease would outlast a killed run."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder.path(_LOCK))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise _busy(folder) from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OutputError):  # Windows keeps the file if the next run has opened it.
            folder.remove(_LOCK)


@contextmanager
def _lease(folder: Folder) -> Iterator[None]:
    """Hold the folder by a file that is written again and again."""
    import socket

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
            is_dead = held["host"] == host and not _is_alive(held["pid"])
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


def _is_alive(pid: int) -> bool:
    try:
        if os.name == "posix":  # on Windows this call would end the process
            os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
