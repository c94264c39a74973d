"""An output folder during a run: what is done already, what is new, and the files at the end."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from vidsift.corpus import export
from vidsift.corpus.claim import JOURNAL, MARKER, claim_folder, own_files, read_marker
from vidsift.corpus.items import Item
from vidsift.corpus.journal import Entry, Journal, remove_journal
from vidsift.corpus.output import Done, Record, map_paths, remove_videos, shown
from vidsift.spacing import spread
from vidsift.storage import Folder

RESULTS, REPORT = "results.jsonl", "report.html"
TOP_FILES = (MARKER, RESULTS, REPORT, *map(export.file_name, export.FORMATS))
_CURVE_POINTS = 240


@contextmanager
def open_store(
    folder: Folder,
    settings: dict[str, Any],
    *,
    extras: Collection[str] = (),
    exports: Collection[str] = (),
    overwrite: bool = False,
) -> Iterator[Store]:
    """`extras` name options that add to a result without changing it, such as a picture."""

    def clear() -> None:
        remove_journal(folder)
        remove_videos(folder)
        for name in own_files(read_marker(folder)) & set(TOP_FILES):
            folder.remove(name)

    export.check_formats(exports)
    files = [RESULTS, *map(export.file_name, exports)]
    with claim_folder(folder, settings, files, overwrite=overwrite, clear=clear):
        folder.tidy(JOURNAL)
        # An export of an earlier run is kept up to date.
        ours = {name for name in own_files(read_marker(folder)) if folder.exists(name)}
        formats = {*exports, *(each for each in export.FORMATS if export.file_name(each) in ours)}
        export.check_formats(formats)
        with closing(Journal(folder)) as journal:
            yield Store(folder, journal, settings["command"], set(extras), sorted(formats))


class Store:
    def __init__(
        self, folder: Folder, journal: Journal, command: str, extras: set[str], exports: list[str]
    ) -> None:
        self.folder, self._journal = folder, journal
        self._command, self._extras, self._exports = command, extras, exports

    def has(self, item: Item, *, retry_failed: bool) -> bool:
        if not (entry := self._matching(item)):
            return False
        if entry.failed:  # a folder that could not be written says nothing about the video
            return not retry_failed and entry.record["error"]["kind"] != "output"
        paths: list[str] = []
        map_paths(entry.record, lambda path: paths.append(path) or path)  # type: ignore[func-returns-value]
        return not self.folder.is_local or all(map(self.folder.exists, paths))

    def record_of(self, item: Item) -> Record:
        return shown(self._entry_of(item).record, self.folder)

    def add(self, item: Item, done: Done) -> None:
        record = {name: value for name, value in done.record.items() if name != "timings"}
        stamp = item.stamp and " +".join([item.stamp, *sorted(self._extras)])
        curve = spread(done.curve, _CURVE_POINTS)
        self._journal.add(Entry(done.key, record, stamp, item.listed_by, curve))

    def finish(self, items: Sequence[Item]) -> None:
        """Write the results: those of earlier runs on other inputs, then these in their order."""
        by_key = {item.key: item for item in items}
        collections = {item.listed_by for item in items if item.listed_by}

        failed = self._journal.failed_keys()

        def entries() -> Iterator[Entry]:
            for entry in self._journal:
                if item := by_key.get(entry.key):
                    if entry.key in failed and not entry.failed and self._entry_of(item).failed:
                        yield replace(entry, is_current=False)
                elif entry.is_current and entry.listed_by not in collections:
                    yield entry
                elif not entry.failed:
                    yield replace(entry, is_current=False)
            yield from map(self._entry_of, by_key.values())

        def records() -> Iterator[Record]:
            current = (entry for entry in self._journal.stored() if entry.is_current)
            return (shown(entry.record, self.folder) for entry in current)

        self._journal.replace_all(entries())
        self.folder.write(RESULTS, (json.dumps(record).encode() + b"\n" for record in records()))
        for name in self._exports:
            self.folder.write(export.file_name(name), export.encode(name, self._command, records()))

    def _matching(self, item: Item) -> Entry | None:
        for entry in self._journal.find(item.key) if item.stamp else ():
            stamp, *extras = (entry.stamp or "").split(" +")
            if stamp == item.stamp and self._extras == set(extras):
                return entry
        return None

    def _entry_of(self, item: Item) -> Entry:
        """Return the entry of an item that this run has done or skipped, as it spells the item."""
        entry = self._matching(item) or self._journal.find(item.key)[0]
        record = entry.record if item.is_stream else entry.record | {"source": item.source}
        return replace(entry, record=record, listed_by=item.listed_by, is_current=True)
