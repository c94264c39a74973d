"""What a video's subfolder holds before a new result goes in, and what of it has to stay."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any
from urllib.parse import quote

from vidsift.corpus.migrations import upgraded_subfolder
from vidsift.corpus.ownership import hash_of, is_edited, other_names, own_files
from vidsift.storage import Folder

_DOCUMENTS = ".md", ".markdown", ".html"  # These can link to our pictures.


class Subfolder:
    """A file that the user has edited is theirs, and the pictures that it links to stay too."""

    def __init__(self, folder: Folder, name: str, record: dict[str, Any]) -> None:
        self._folder, self._name = folder, name
        self.record = upgraded_subfolder(folder, name, record) if record else record
        self.present = set(folder.names(name))
        self.hashes: dict[str, list[str]] = self.record.get("hashes", {})
        listed = own_files(self.record) & self.present
        self.edited = {f for f in listed if is_edited(folder, f"{name}/{f}", self.hashes.get(f))}
        self.ours = listed - self.edited
        theirs = (file for file in self.present - self.ours if file.lower().endswith(_DOCUMENTS))
        text = b"".join(folder.read(f"{name}/{file}") or b"" for file in theirs)
        self.linked = {
            file
            for file in self.ours
            if not file.endswith(_DOCUMENTS) and (file.encode() in text or _link(file) in text)
        }

    def new_names(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Return another name for each file whose own is taken by one that has to stay."""
        taken = (self.present - self.ours) | self.linked

        def is_free(name: str, data: bytes) -> bool:
            return name not in taken or self._folder.read(f"{self._name}/{name}") == data

        return {
            name: next(other for other in other_names(name, "new") if is_free(other, data))
            for name, data in files.items()
            if not is_free(name, data)
        }

    def listing(self, staying: Collection[str], files: Mapping[str, bytes]) -> dict[str, Any]:
        """Return the part of a record that says which files are ours."""
        hashes = {name: self.hashes.get(name, []) for name in sorted(staying)}
        for name, data in files.items():
            hashes[name] = list(dict.fromkeys(chain(hashes.get(name, ()), [hash_of([data])])))
        return {"files": list(hashes), "hashes": hashes}


def renamed(files: Mapping[str, bytes], new_names: Mapping[str, str]) -> dict[str, bytes]:
    """Also make the documents among the files link to the new names."""

    def relinked(document: bytes) -> bytes:
        for name, new_name in new_names.items():
            document = document.replace(b"(%s)" % _link(name), b"(%s)" % _link(new_name))
        return document

    return {
        new_names.get(name, name): relinked(data) if name.endswith(_DOCUMENTS) else data
        for name, data in files.items()
    }


def _link(name: str) -> bytes:
    return quote(name).encode()
