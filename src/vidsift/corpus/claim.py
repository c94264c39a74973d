"""Take a folder for one command's results, without mixing settings or touching others' files."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from vidsift.errors import OutputError, UsageError, first_line
from vidsift.system import write_json

FORMAT_VERSION = 1
RECORD_FILE = "selection.json"
_MARKER, _MARKER_FORMAT = "vidsift.json", "vidsift-results"


def claim_folder(
    folder: Path, settings: dict[str, Any], files: Collection[str] = (), *, overwrite: bool = False
) -> None:
    """Record `settings` in the folder. `files` are those that the command writes at its top."""
    try:
        _claim(folder, json.loads(json.dumps(settings)), files, overwrite)
    except OSError as error:
        raise UsageError(f"cannot use {folder} for output: {first_line(error)}") from None
    except OutputError as error:
        raise UsageError(error.message) from None


def _claim(folder: Path, settings: dict[str, Any], files: Collection[str], overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, not a folder")
    stored = read_ours(folder / _MARKER, _MARKER_FORMAT)
    ours = {_MARKER, *stored.get("files", ())} if stored else set()
    for name in {_MARKER, *files} - ours:
        if os.path.lexists(folder / name):
            raise UsageError(f"{folder / name} exists and is not ours: choose another folder")
    if stored:
        before = stored.get("settings", {})
        changes = [
            f"{name} was {before.get(name)}, now {value}"
            for name, value in settings.items()
            if before.get(name) != value
        ]
        if not changes:
            return
        has_files = any((folder / name).exists() for name in ours - {_MARKER})
        if not overwrite and (has_files or any(folder.glob(f"*/{RECORD_FILE}"))):
            raise UsageError(
                f"{folder} holds results of other settings ({'; '.join(changes[:3])}): "
                "choose another folder, or add --overwrite to replace them"
            )
    content = {"settings": settings, "files": sorted({*ours, *files} - {_MARKER})}
    write_json(folder / _MARKER, {"format": _MARKER_FORMAT, "version": FORMAT_VERSION} | content)


def read_ours(path: Path, expected_format: str) -> dict[str, Any] | None:
    """Return None for a file that is missing or somebody else's."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(stored, dict) or stored.get("format") != expected_format:
        return None
    if stored.get("version") != FORMAT_VERSION:
        raise OutputError(f"{path} was written by a newer vidsift: upgrade, or use another folder")
    return stored
