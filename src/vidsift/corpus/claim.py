"""Take a folder for one command's results, without mixing settings or touching others' files."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from vidsift import __version__
from vidsift.corpus.done import VERSION_FIELD
from vidsift.corpus.lock import locked
from vidsift.corpus.migrations import chosen_settings, has_former_methods, upgraded_marker
from vidsift.corpus.ownership import blocks_of, hash_of, is_edited, other_names, own_files
from vidsift.errors import OutputError, UsageError, first_line, output_error
from vidsift.logs import log
from vidsift.storage import Folder, check_version, open_folder
from vidsift.system import json_bytes

FORMAT_VERSION = 2
RECORD_FILE, JOURNAL = "selection.json", ".vidsift"
MARKER, _MARKER_FORMAT = "vidsift.json", "vidsift-results"
_MOST_BYTES_IN_MEMORY = 16 << 20

# A user may save a table of their own over ours. Ours is known by its first line.
_HEADERS = {"results.csv": b"source,start,end,duration,"}


class Claim:
    """A folder that this run holds. `files` are those that the command writes at its top."""

    def __init__(
        self,
        folder: Folder,
        settings: dict[str, Any],
        files: Collection[str],
        overwrite: bool,
        options: Collection[str],
    ) -> None:
        self._folder, self._files = folder, set(files)
        self._settings = json.loads(json.dumps(settings))
        marker = read_marker(folder)
        self._earlier = marker["settings"] if marker else self._settings
        ours = _own_present_files(folder, marker)
        _refuse_foreign_files(folder, marker, self._files - ours)
        compared: Collection[str] = self._settings | self._earlier
        if marker and has_former_methods(marker):
            chosen = chosen_settings(marker, self._settings, options)
            compared = [name for name in compared if name in chosen]
        changes = [
            f"{name} was {self._earlier.get(name)}, now {self._settings.get(name)}"
            for name in compared
            if self._earlier.get(name) != self._settings.get(name)
        ]
        # While this is true, the folder still holds the earlier results under their own settings.
        self.is_pending = bool(changes or overwrite) and _has_results(folder, ours)
        if self.is_pending and not overwrite:
            raise UsageError(
                f"{folder} holds results of other settings ({'; '.join(changes[:3])}): "
                "choose another folder, or add --overwrite to replace them"
            )
        folder.tidy()
        _write_marker(
            folder, marker, ours | self._files, None if self.is_pending else self._settings
        )

    def take_over(self) -> None:
        """Remove the earlier files at the top, and only then record this run's settings."""
        marker = read_marker(self._folder)
        ours = _own_present_files(self._folder, marker)
        # Another command's files, such as the selector that is being evaluated, are not replaced.
        is_same_command = self._earlier.get("command") == self._settings["command"]
        replaced = ours if is_same_command else ours & self._files
        _set_edits_aside(self._folder, marker, replaced)
        for name in replaced:
            self._folder.remove(name)
        files = (ours - replaced) | self._files
        _write_marker(self._folder, marker, files, self._settings, {name: [] for name in replaced})
        self.is_pending = False

    def store(self, files: Mapping[str, bytes]) -> None:
        """Put a whole result in a local folder. The earlier one goes once this is on the disk.

        The last file is the one that readers open first. It is missing while the others change,
        so no result is ever half old and half new.
        """
        folder = self._folder
        partial = {name: f".{os.urandom(6).hex()}.partial" for name in files}
        try:
            for name, data in files.items():
                folder.write(partial[name], data, durable=True)
            _set_edits_aside(folder, read_marker(folder), files)
            if len(files) > 1:
                folder.remove(list(files)[-1])
            if self.is_pending:
                self.take_over()
            marker = read_marker(folder)
            known = _hashes(marker)
            hashes = {n: [*known.get(n, [])[-1:], hash_of([data])] for n, data in files.items()}
            _write_marker(folder, marker, own_files(marker), hashes=hashes)
            for name in files:
                os.replace(folder.path(partial[name]), folder.path(name))
            folder.sync()
        finally:
            folder.tidy()

    def note_hashes(self) -> None:
        """Record what the command has written by itself, so that an edit of it shows."""
        marker = read_marker(self._folder)
        unknown = filter(self._folder.exists, self._files - _hashes(marker).keys())
        hashes = {name: [hash_of(blocks_of(self._folder, name))] for name in unknown}
        _write_marker(self._folder, marker, own_files(marker), hashes=hashes)

    def release(self) -> None:
        """Give up the names of the files that this run did not leave."""
        if marker := read_marker(self._folder):
            unused = {name for name in self._files if not self._folder.exists(name)}
            _write_marker(self._folder, marker, own_files(marker) - unused)


@contextmanager
def claim_folder(
    folder: Folder | Path,
    settings: dict[str, Any],
    files: Collection[str] = (),
    *,
    overwrite: bool = False,
    options: Collection[str] = (),
) -> Iterator[Claim]:
    """Hold the folder. With `overwrite`, its results stand until the claim takes over.

    `options` names the options that the user gave, as opposed to those left at their defaults.
    """
    folder = _as_folder(folder)
    with ExitStack() as held:
        try:
            if folder.is_local:
                if os.path.isfile(str(folder)):
                    raise UsageError(f"{folder} is a file, not a folder")
                os.makedirs(str(folder), exist_ok=True)
            held.enter_context(locked(folder))
            claim = Claim(folder, settings, files, overwrite, options)
        except OSError as error:
            raise UsageError(f"cannot use {folder} for output: {first_line(error)}") from None
        except OutputError as error:
            raise UsageError(error.message) from None
        try:
            yield claim
            claim.note_hashes()
        finally:
            with suppress(OutputError):  # On a full disk, the next claim gives the names up.
                claim.release()


def write_own(folder: Folder, name: str, blocks: Iterable[bytes]) -> None:
    """Write a file at the top of a folder that was claimed before."""
    import tempfile

    marker = read_marker(folder) or {}
    _refuse_foreign_files(folder, marker, {name} - own_files(marker))
    with tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as content:
        try:
            for block in blocks:
                content.write(block)
            content.seek(0)
        except OSError as error:
            raise output_error(f"cannot prepare {name} in a temporary file", error) from None
        new, known = hash_of(content), _hashes(marker).get(name, [])
        if known == [new] and is_edited(folder, name, known):
            return  # We have nothing new to say, so the user's version keeps its name.
        _set_edits_aside(folder, marker, [name])
        files = {*own_files(marker), name}
        marker = _write_marker(folder, marker, files, hashes={name: sorted({*known, new})})
        content.seek(0)
        folder.write(name, content)
    _write_marker(folder, marker, files, hashes={name: [new]})


def restate_settings(folder: Folder, settings: dict[str, Any]) -> None:
    """Replace a folder's settings and keep its results, as a migration does."""
    with locked(folder):
        marker = read_marker(folder)
        _write_marker(folder, marker, own_files(marker), settings)


def stored_settings(folder: Folder | Path) -> dict[str, Any]:
    """Return the settings that a run in this folder continues with.

    There are none if the folder is new or not ours, or if its methods have been replaced.
    """
    try:
        marker = _stored_marker(_as_folder(folder))
    except OutputError as error:
        raise UsageError(error.message) from None
    return marker["settings"] if marker and not has_former_methods(marker) else {}


def read_marker(folder: Folder) -> dict[str, Any] | None:
    marker = _stored_marker(folder)
    return marker and upgraded_marker(folder, marker)


def _stored_marker(folder: Folder) -> dict[str, Any] | None:
    marker = read_ours(folder, MARKER, _MARKER_FORMAT)
    return marker and {"settings": {}} | marker


def read_ours(folder: Folder, name: str, expected_format: str) -> dict[str, Any] | None:
    """Return None for a file that is missing or somebody else's."""
    try:
        stored = json.loads(folder.read(name) or b"")
    except ValueError:
        return None
    if not isinstance(stored, dict) or stored.get("format") != expected_format:
        return None
    check_version(stored, FORMAT_VERSION, folder.path(name), OutputError)
    return stored


def _as_folder(folder: Folder | Path) -> Folder:
    return folder if isinstance(folder, Folder) else open_folder(folder)


def _own_present_files(folder: Folder, marker: dict[str, Any] | None) -> set[str]:
    """Return the listed files that still exist. A user may reuse the name of one that does not."""

    def is_there(name: str) -> bool:
        if not folder.exists(name):
            return False
        return name not in _HEADERS or folder.begins_with(name, _HEADERS[name])

    return set(filter(is_there, own_files(marker)))


def _refuse_foreign_files(
    folder: Folder, marker: dict[str, Any] | None, new_names: set[str]
) -> None:
    for name in new_names if marker else {MARKER, *new_names}:
        if folder.exists(name):
            raise UsageError(f"{folder.path(name)} exists and is not ours: choose another folder")


def _has_results(folder: Folder, ours: set[str]) -> bool:
    return (
        bool(ours)
        or bool(folder.names(JOURNAL))
        or any(folder.exists(f"{name}/{RECORD_FILE}") for name in folder.names())
    )


def _hashes(marker: dict[str, Any] | None) -> dict[str, list[str]]:
    return dict(marker.get("hashes", {})) if marker else {}


def _set_edits_aside(folder: Folder, marker: dict[str, Any] | None, names: Iterable[str]) -> None:
    """Programs look for these files by name, so it is the user's version that gets another."""
    hashes = _hashes(marker)
    for name in names:
        if is_edited(folder, name, hashes.get(name)):
            other = next(each for each in other_names(name, "edited") if not folder.exists(each))
            folder.write(other, blocks_of(folder, name), durable=True)
            folder.remove(name)
            log.warning("%s was edited, and is kept as %s", folder.path(name), other)


def _write_marker(
    folder: Folder,
    stored: dict[str, Any] | None,
    files: set[str],
    settings: dict[str, Any] | None = None,
    hashes: Mapping[str, list[str]] | None = None,
) -> dict[str, Any]:
    """Without `settings`, the stored ones stay, and so does the version that wrote them."""
    marker = {"format": _MARKER_FORMAT, "version": FORMAT_VERSION, "settings": {}} | (stored or {})
    if settings is not None:
        marker |= {VERSION_FIELD: __version__, "settings": settings}
    known = _hashes(stored) | dict(hashes or {})
    marker |= {"version": FORMAT_VERSION, "files": sorted(files)}
    marker["hashes"] = {name: known[name] for name in sorted(files) if known.get(name)}
    if marker != stored:
        folder.write(MARKER, json_bytes(marker), durable=True)
    return marker
