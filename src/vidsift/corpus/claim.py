"""Take a folder for one command's results, without mixing settings or touching others' files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from vidsift.corpus.lock import locked
from vidsift.errors import OutputError, UsageError, first_line
from vidsift.storage import Folder, open_folder
from vidsift.system import json_bytes

FORMAT_VERSION = 1
RECORD_FILE, JOURNAL = "selection.json", ".vidsift"
MARKER, _MARKER_FORMAT = "vidsift.json", "vidsift-results"

# By command, the settings that were added after a release, each with the value that the release
# used. A stored folder that lacks such a setting has this value.
_ADDED_SETTINGS: dict[str, dict[str, Any]] = {}


def stored_settings(folder: Folder | Path) -> dict[str, Any]:
    """Return the settings of a folder's results, which are empty if it is new or not ours."""
    try:
        return _settings_of(read_marker(_as_folder(folder)))
    except OutputError as error:
        raise UsageError(error.message) from None


def _settings_of(marker: dict[str, Any] | None) -> dict[str, Any]:
    settings: dict[str, Any] = (marker or {}).get("settings", {})
    return _ADDED_SETTINGS.get(settings.get("command", ""), {}) | settings


def _as_folder(folder: Folder | Path) -> Folder:
    return folder if isinstance(folder, Folder) else open_folder(folder)


@contextmanager
def claim_folder(
    folder: Folder | Path,
    settings: dict[str, Any],
    files: Collection[str] = (),
    *,
    overwrite: bool = False,
    clear: Callable[[], None] | None = None,
) -> Iterator[None]:
    """Hold the folder, with `settings` recorded in it.

    `files` are those that the command writes at its top. With `overwrite`, `clear` removes the
    earlier results while the earlier settings still stand, so a killed run mixes nothing.
    """
    folder = _as_folder(folder)
    with ExitStack() as held:
        try:
            if folder.is_local:
                if os.path.isfile(str(folder)):
                    raise UsageError(f"{folder} is a file, not a folder")
                os.makedirs(str(folder), exist_ok=True)
            held.enter_context(locked(folder))
            _claim(folder, json.loads(json.dumps(settings)), files, overwrite, clear)
        except OSError as error:
            raise UsageError(f"cannot use {folder} for output: {first_line(error)}") from None
        except OutputError as error:
            raise UsageError(error.message) from None
        yield


def _claim(
    folder: Folder,
    settings: dict[str, Any],
    files: Collection[str],
    overwrite: bool,
    clear: Callable[[], None] | None,
) -> None:
    stored = read_marker(folder)
    _refuse_others(folder, stored, files)
    before = _settings_of(stored) if stored else settings
    changes = [
        f"{name} was {before.get(name)}, now {settings.get(name)}"
        for name in settings | before
        if before.get(name) != settings.get(name)
    ]
    if changes and not overwrite and _has_results(folder, own_files(stored)):
        raise UsageError(
            f"{folder} holds results of other settings ({'; '.join(changes[:3])}): "
            "choose another folder, or add --overwrite to replace them"
        )
    if overwrite and clear:
        clear()
    folder.tidy()
    if changes or not stored or set(files) - own_files(stored):
        _write_marker(folder, settings, {*own_files(stored), *files})


def claim_file(folder: Folder, name: str) -> None:
    """Add a file to those that are ours in a folder that was claimed before."""
    stored = read_marker(folder) or {}
    _refuse_others(folder, stored, [name])
    if name not in own_files(stored):
        _write_marker(folder, stored.get("settings", {}), {*own_files(stored), name})


def _refuse_others(folder: Folder, stored: dict[str, Any] | None, files: Collection[str]) -> None:
    for name in {MARKER, *files} - ({MARKER, *own_files(stored)} if stored else set()):
        if folder.exists(name):
            raise UsageError(f"{folder.path(name)} exists and is not ours: choose another folder")


def _has_results(folder: Folder, files: set[str]) -> bool:
    return (
        any(map(folder.exists, files))
        or bool(folder.names(JOURNAL))
        or any(folder.exists(f"{name}/{RECORD_FILE}") for name in folder.names())
    )


def _write_marker(folder: Folder, settings: dict[str, Any], files: set[str]) -> None:
    content = {"format": _MARKER_FORMAT, "version": FORMAT_VERSION, "settings": settings}
    folder.write(MARKER, json_bytes(content | {"files": sorted(files)}))


def read_marker(folder: Folder) -> dict[str, Any] | None:
    return read_ours(folder, MARKER, _MARKER_FORMAT)


def read_ours(folder: Folder, name: str, expected_format: str) -> dict[str, Any] | None:
    """Return None for a file that is missing or somebody else's."""
    try:
        stored = json.loads(folder.read(name) or b"")
    except ValueError:
        return None
    if not isinstance(stored, dict) or stored.get("format") != expected_format:
        return None
    if stored.get("version") != FORMAT_VERSION:
        raise newer_format(folder.path(name))
    return stored


def newer_format(path: str) -> OutputError:
    return OutputError(f"{path} was written by a newer vidsift: upgrade, or use another folder")


def own_files(record: dict[str, Any] | None) -> set[str]:
    """A record can be edited, so only plain names count."""
    names = map(str, record.get("files", ()) if record else ())
    return {name for name in names if Path(name).name == name not in ("", "..")}
