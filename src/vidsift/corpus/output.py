"""An output folder: a subfolder a video, with a record of which files are ours.

DIR/vidsift.json                  the settings of every result in the folder
DIR/talk/selection.json           the video's record, and the files that belong to it
DIR/talk/talk_00h00m03.500s.jpg
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

from vidsift.corpus.claim import FORMAT_VERSION, RECORD_FILE, claim_folder, read_ours
from vidsift.errors import OutputError, first_line
from vidsift.frames.selection import Selection, encode
from vidsift.system import core_count, write_atomically, write_json
from vidsift.video.source import is_url

_RECORD_FORMAT = "vidsift-selection"
_SUFFIXES = {"jpeg": "jpg", "png": "png"}
_SHEET = "sheet.png"
_MAX_STEM_BYTES = 120


class OutputFolder:
    def __init__(self, path: Path, settings: dict[str, Any], *, overwrite: bool = False) -> None:
        self.path = path
        claim_folder(path, settings, overwrite=overwrite)
        if overwrite:
            with _output_errors(path):
                self._remove_results()

    def save(self, selection: Selection, image_format: str, *, sheet: bool) -> dict[str, Any]:
        """Write the pictures, and return the selection's record with their paths."""
        stem, suffix = _stem(selection.source), _SUFFIXES[image_format]
        images = {}
        for frame in selection.frames:
            name = f"{stem}_{_time_in_name(frame.time)}"
            while f"{name}.{suffix}" in images:  # over 1,000 frames a second
                name += "+"
            images[f"{name}.{suffix}"] = frame.image
        if sheet:
            images[_SHEET] = selection.sheet()

        with _output_errors(self.path):
            video_id = _video_id(selection)
            folder, earlier = self._folder_for(stem, video_id)
            for name in images.keys() - earlier:
                if os.path.lexists(folder / name):
                    raise OutputError(f"{folder / name} exists and is not ours; it was left alone")
            record = selection.to_dict()
            for entry, name in zip(record["frames"], images, strict=False):
                entry["path"] = str(folder / name)
            if sheet:
                record["sheet"] = str(folder / _SHEET)

            # The names are recorded first, so a run that is killed leaves no unowned file.
            stored = {"format": _RECORD_FORMAT, "version": FORMAT_VERSION, "video": video_id}
            write_json(folder / RECORD_FILE, stored | {"files": sorted(earlier | images.keys())})
            with ThreadPoolExecutor(core_count()) as threads:
                formats = ["png" if name == _SHEET else image_format for name in images]
                files = threads.map(encode, images.values(), formats)
                for name, data in zip(images, files, strict=True):
                    write_atomically(folder / name, data)
            for name in earlier - images.keys():
                (folder / name).unlink(missing_ok=True)
            result = {"files": list(images), "result": record, "curve": selection.curve}
            write_json(folder / RECORD_FILE, stored | result)
        return record

    def _remove_results(self) -> None:
        for path in list(self.path.glob(f"*/{RECORD_FILE}")):
            if (record := read_ours(path, _RECORD_FORMAT)) and not path.parent.is_symlink():
                for name in _files(record):
                    (path.parent / name).unlink(missing_ok=True)
                path.unlink()
                with suppress(OSError):  # it still holds somebody's files
                    path.parent.rmdir()

    def _folder_for(self, stem: str, video_id: str) -> tuple[Path, set[str]]:
        """Return the video's folder and the files that an earlier run left in it."""
        choices = [self.path / stem, self.path / f"{stem}-{video_id[:8]}", self.path / video_id]
        for folder in choices:
            record = read_ours(folder / RECORD_FILE, _RECORD_FORMAT)
            if record and record.get("video") == video_id:
                return folder, _files(record)
        for folder in choices:
            with suppress(FileExistsError):  # only one of two runs can make it
                folder.mkdir()
                return folder, set()
        raise OutputError(f"{choices[0]} exists and is not ours; it was left alone")


@contextmanager
def _output_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write in {folder}: {first_line(error)}") from None


def _files(record: dict[str, Any]) -> set[str]:
    """A record can be edited, so only plain names count."""
    return {name for name in record.get("files", ()) if PurePath(str(name)).name == name != ".."}


def _video_id(selection: Selection) -> str:
    source = selection.source
    if is_url(source):
        identity = os.fsencode(source)
    elif os.path.isfile(source):
        identity = os.fsencode(os.path.realpath(source))
    else:  # a pipe has no lasting name
        identity = b"".join(image.tobytes() for image in selection.images)
    return hashlib.sha256(identity).hexdigest()[:32]


def _stem(source: str) -> str:
    name = PurePath(unquote(urlsplit(source).path) if is_url(source) else source).stem
    safe = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]', "_", name.strip("<>"))
    return safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip(" .-") or "video"


def _time_in_name(time: float) -> str:
    minutes, milliseconds = divmod(round(time * 1000), 60_000)
    return f"{minutes // 60:02}h{minutes % 60:02}m{milliseconds / 1000:06.3f}s"
