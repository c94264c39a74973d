"""What vidsift asks of the machine: cores, a cache folder and safe writes."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from vidsift.errors import OutputError, UsageError, first_line

DEVICES = ("auto", "cpu", "cuda", "mps")


def core_count() -> int:
    """Return how many cores to use: `VIDSIFT_THREADS`, or all that this process may run on."""
    if setting := os.environ.get("VIDSIFT_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise UsageError(f"VIDSIFT_THREADS must be a whole number above 0, not {setting!r}")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cache_folder() -> Path:
    if setting := os.environ.get("VIDSIFT_CACHE"):
        return Path(setting)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vidsift"


def write_atomically(path: Path, data: bytes) -> None:
    """Write all of `data` or leave `path` as it was."""
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {first_line(error)}") from None


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, (json.dumps(content, indent=1) + "\n").encode())
