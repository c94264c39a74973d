"""Downloads in the cache, up to its size. Those that were used longest ago make room."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vidsift.cache import size_limit
from vidsift.errors import output_error
from vidsift.system import cache_folder, sync

_IN_USE_SECONDS = 60  # Another process may be about to open what it has just asked for.


def stored(name: str, download: Callable[[Path], Path]) -> Path:
    """Return the file of this name. `download` makes it in an empty folder, if it is missing.

    Of several processes that want one file, one downloads it and the others wait.
    """
    path = cache_folder() / "links" / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _lock(path):
            if not path.exists():
                with _scratch_folder(path) as scratch:
                    sync(made := download(scratch))
                    made.replace(path)
                _make_room(path)
            _used(path).touch()
    except OSError as error:
        raise output_error(f"cannot keep the download in {path.parent}", error) from None
    return path


def _lock(path: Path, timeout: float = -1) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout)


def _used(path: Path) -> Path:
    """Its date is that of the last use. The download's own date must stay, as part of its state."""
    return path.with_suffix(".used")


@contextmanager
def _scratch_folder(path: Path) -> Iterator[Path]:
    scratch = path.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _make_room(newest: Path) -> None:
    """Also clears what killed downloads left. The newest stays, whatever its size."""
    for scratch in newest.parent.glob("*.partial"):
        with suppress(Timeout), _lock(scratch, timeout=0):
            shutil.rmtree(scratch, ignore_errors=True)
    files = []
    for path in newest.parent.iterdir():
        if path.suffix not in (".lock", ".used", ".partial"):
            with suppress(FileNotFoundError):
                last_use = os.path.getmtime(_used(path) if _used(path).exists() else path)
                files.append((last_use, path, path.stat().st_size))
    excess = sum(size for *_, size in files) - size_limit()
    for last_use, path, size in sorted(files):
        if excess > 0 and path != newest and time.time() - last_use > _IN_USE_SECONDS:
            with suppress(OSError), _lock(path, timeout=0):  # Windows keeps a file that is open.
                path.unlink()
                _used(path).unlink(missing_ok=True)
                excess -= size
