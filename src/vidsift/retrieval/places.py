"""Where an indexed video is, though it or the index may have moved."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote

from vidsift.corpus.items import Item
from vidsift.storage import Folder, is_stored_remotely, remote_errors, remote_path
from vidsift.video.source import is_remote


@dataclass(frozen=True, slots=True)
class Place:
    source: str  # as typed, but without a URL's secrets
    absolute: str = ""  # empty for what is no local file
    relative: str = ""  # from the index's folder
    stamp: str = ""

    @classmethod
    def of(cls, item: Item, index: Folder) -> Place:
        absolute = relative = ""
        if not item.is_stream and not is_remote(item.source):
            absolute = os.path.realpath(item.source)
            with suppress(ValueError):  # Windows has no path from one drive to another.
                if index.is_local:
                    relative = os.path.relpath(absolute, os.path.realpath(str(index)))
        return cls(item.source, absolute, relative.replace(os.sep, "/"), item.stamp or "")

    def path(self, index: Folder) -> str:
        """Return what opens the video now. Of two files, the one of the right size is the video."""
        paths = [self.absolute or self.source]
        if self.relative and index.is_local:
            paths.insert(0, os.path.realpath(index.path(self.relative)))
        present = [path for path in paths if self.absolute and os.path.isfile(path)]
        size = self.stamp.partition(" ")[0]
        same = [path for path in present if str(os.path.getsize(path)) == size]
        return same[0] if same else present[-1] if present else paths[-1]

    def name(self, index: Folder) -> str:
        """Return the name as it was typed, if that leads to the video from here."""
        path = self.path(index)
        return self.source if not self.absolute or os.path.realpath(self.source) == path else path

    def is_gone(self, index: Folder) -> bool:
        """A video that cannot be asked for, or whose storage does not answer, is not gone."""
        with suppress(OSError):
            if is_stored_remotely(self.source):
                with remote_errors():
                    system, path = remote_path(self.source)
                    try:
                        system.info(path)
                    except FileNotFoundError:
                        return True
            elif self.absolute:
                try:
                    os.stat(self.path(index))
                except (FileNotFoundError, NotADirectoryError):
                    return True
        return False


def stored_name(name: str) -> str:
    """A table holds only valid Unicode, and a file's name may be any bytes."""
    return "".join(
        quote(each, errors="surrogateescape")
        if each == "%" or "\udc80" <= each <= "\udcff"
        else each
        for each in name
    )


def true_name(stored: str) -> str:
    return unquote(stored, errors="surrogateescape")
