"""What vidsift asks of the machine: cores, a cache folder and safe writes."""

from __future__ import annotations

import errno
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

from vidsift.errors import UsageError, output_error

DEVICES = ("auto", "cpu", "cuda", "mps")
_FEW_CORES = 16


def core_count() -> int:
    """Return how many threads to use: `VIDSIFT_THREADS`, or the cores that this process may run on.

    Asking for a container's quota slows the start, and a few threads too many do no harm. So it
    is heeded only on a large host.
    """
    shown = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = shown if shown and shown <= _FEW_CORES else allowed_cores()
    return _threads_setting() or max(1, cores // _data_loader_workers())


def _data_loader_workers() -> int:
    """Inside a worker of a PyTorch `DataLoader`, return how many share the cores. Otherwise 1."""
    loading = sys.modules.get("torch.utils.data")  # imported already in such a worker
    worker = loading.get_worker_info() if loading and hasattr(loading, "get_worker_info") else None
    return int(worker.num_workers) if worker else 1


def allowed_cores() -> int:
    """Return the cores to share among workers, within a container's quota on any host."""
    return _threads_setting() or _cores_within_quota()


@cache
def _cores_within_quota() -> int:
    from loky import cpu_count

    return int(cpu_count())


def _threads_setting() -> int | None:
    if not (setting := os.environ.get("VIDSIFT_THREADS")):
        return None
    if not setting.isdecimal() or int(setting) < 1:
        raise UsageError(f"VIDSIFT_THREADS must be a whole number above 0, not {setting!r}")
    return int(setting)


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise UsageError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")


def whole_number(name: str, value: object, limit: int, lowest: int = 1) -> int:
    if (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and lowest <= int(value) <= limit
    ):
        return int(value)
    raise UsageError(f"{name} must be a whole number from {lowest} to {limit}, not {value!r}")


def cache_folder() -> Path:
    if setting := os.environ.get("VIDSIFT_CACHE"):
        return Path(setting)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vidsift"


def write_atomically(
    path: Path, data: bytes | Iterable[bytes], *, durable: bool | None = None
) -> None:
    """Write all of `data` or leave `path` as it was.

    `durable` waits until the disk has the file and its name. It is the default where a file is
    replaced, so that a power cut cannot lose both the old and the new one.
    """
    durable = os.path.lexists(path) if durable is None else durable
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                if durable:
                    file.flush()
                    _sync_descriptor(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        if durable:
            sync(path.parent)
    except OSError as error:
        raise output_error(f"cannot write {path}", error) from None


def sync(path: str | Path) -> None:
    """Wait until the disk has a file's content, or the names in a folder."""
    is_windows = sys.platform == "win32"
    if is_windows and os.path.isdir(path):  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDWR if is_windows else os.O_RDONLY)
    try:
        _sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def _sync_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":  # Its fsync leaves the data in the drive's own cache.
        import fcntl

        with suppress(OSError):  # Not every file system has this call.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network mounts cannot sync.
            raise


def is_partial(name: str) -> bool:
    """Tell a file that `write_atomically` left when it was killed."""
    return re.fullmatch(r"\.[0-9a-f]{12}\.partial", name) is not None


def json_bytes(content: Any) -> bytes:
    return (json.dumps(content, indent=1) + "\n").encode()


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json_bytes(content))
