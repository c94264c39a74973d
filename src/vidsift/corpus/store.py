"""An output folder during a run: what is done already, what is new, and the files at the end."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

from vidsift.corpus import export
from vidsift.corpus.claim import JOURNAL, MARKER, Claim, claim_folder, read_marker, write_own
from vidsift.corpus.done import Done, JournalEntry, Record
from vidsift.corpus.items import Item
from vidsift.corpus.journal import Journal, remove_journal
from vidsift.corpus.keys import hashed
from vidsift.corpus.output import (
    MISSING_WINDOWS,
    OVERWRITE_PENDING,
    paths_of,
    remove_videos,
    save_video,
    shown,
    stored_curve,
    upgrade_videos,
)
from vidsift.corpus.ownership import own_files
from vidsift.corpus.places import with_stored_keys
from vidsift.corpus.stamps import UNKNOWN_URL, stamp_of
from vidsift.errors import OutputError
from vidsift.spacing import spread
from vidsift.storage import Folder

RESULTS, REPORT = "results.jsonl", "report.html"
TOP_FILES = (MARKER, RESULTS, REPORT, *map(export.file_name, export.FORMATS))
_CURVE_POINTS = 240
_MAY_BE_EMPTY = ".srt", ".txt"  # the transcripts of a silent video


@contextmanager
def open_store(
    folder: Folder,
    settings: dict[str, Any],
    *,
    extras: Collection[str] = (),
    exports: Collection[str] = (),
    overwrite: bool = False,
    options: Collection[str] = (),
    kind: Callable[..., Store] | None = None,
) -> Iterator[Store]:
    """`extras` name options that add to a result without changing it, such as a picture.

    `options` are as in `claim_folder`. `kind` makes the store, for a command that keeps more
    than files.
    """
    export.check_formats(exports)
    files = [RESULTS, *map(export.file_name, exports)]
    with claim_folder(folder, settings, files, overwrite=overwrite, options=options) as claim:
        # An export of an earlier run is kept up to date.
        ours = () if claim.is_pending else own_files(read_marker(folder))
        formats = {*exports, *(each for each in export.FORMATS if export.file_name(each) in ours)}
        export.check_formats(formats)
        with (
            _marking_pending_overwrite(folder, claim),
            closing(Journal(folder, is_new=claim.is_pending)) as journal,
        ):
            if journal.has_secrets:
                upgrade_videos(folder)
            command = settings["command"]
            yield (kind or Store)(folder, claim, journal, command, set(extras), sorted(formats))


@contextmanager
def _marking_pending_overwrite(folder: Folder, claim: Claim) -> Iterator[None]:
    """Keep workers from writing among results that have yet to be replaced."""
    if not claim.is_pending:
        if folder.exists(OVERWRITE_PENDING):  # A killed run left it.
            folder.remove(OVERWRITE_PENDING)
        folder.tidy(JOURNAL)
        yield
        return
    folder.write(OVERWRITE_PENDING, b"")
    try:
        yield
    finally:
        with suppress(OutputError):
            folder.remove(OVERWRITE_PENDING)
            folder.tidy(JOURNAL)


class Store:
    """With `--overwrite`, nothing in the folder changes until the first video has succeeded."""

    def __init__(
        self,
        folder: Folder,
        claim: Claim,
        journal: Journal,
        command: str,
        extras: set[str],
        exports: list[str],
    ) -> None:
        self.folder, self._claim, self._journal = folder, claim, journal
        self._command, self._extras, self._exports = command, extras, exports
        self._side_stamps: dict[str, str] = {}

    @property
    def has_replaced_nothing(self) -> bool:
        return self._claim.is_pending

    @property
    def report_has_secrets(self) -> bool:
        return self._journal.has_secrets and REPORT in own_files(read_marker(self.folder))

    def recognise(self, items: Sequence[Item]) -> list[Item]:
        """Return the items under the keys that this folder knows them by."""
        if self._claim.is_pending:
            return [replace(item, overwrites=True) for item in items]
        return with_stored_keys(items, self._journal)

    def watch_side_files(self, paths_by_key: Mapping[str, Sequence[str]]) -> None:
        """Put a video's result out of date when one of these files comes, changes or goes."""
        self._side_stamps = {
            key: hashed(
                str(sorted((os.path.basename(path), stamp_of(path) or "") for path in paths))
            )
            for key, paths in paths_by_key.items()
            if paths
        }

    def has(self, item: Item, *, retry_failed: bool) -> bool:
        if not (entry := self._matching(item)):
            return False
        if entry.failed:  # a folder that could not be written says nothing about the video
            return not (retry_failed or entry.may_pass or entry.record["error"]["kind"] == "output")
        return not entry.record.get(MISSING_WINDOWS) and self._has_files(entry)

    def with_earlier(self, item: Item) -> Item:
        """Add the stored result of an unchanged video, if it lacks some windows."""
        entry = self._matching(item)
        if not (entry and entry.record.get(MISSING_WINDOWS) and self._has_files(entry)):
            return item
        curve = stored_curve(self.folder, entry.record) or entry.curve
        return replace(item, earlier=Done(entry.key, entry.record, curve))

    def record_of(self, item: Item) -> Record:
        return shown(self._entry_of(item).record, self.folder)

    def save(self, item: Item, done: Done) -> Done:
        """Save the files that a worker held back. The first success replaces earlier results."""
        if self._claim.is_pending:
            # Nothing is removed unless the disk has room for the first new result.
            self.folder.write(OVERWRITE_PENDING, (done.unsaved or {}).values())
            # The earlier settings stand until all their results are gone, so a kill mixes nothing.
            remove_journal(self.folder)
            remove_videos(self.folder)
            self._claim.take_over()
            self.folder.remove(OVERWRITE_PENDING)
        if done.unsaved is None:
            return done
        return save_video(self.folder, item, done.record, done.unsaved, done.curve)

    def add(self, item: Item, done: Done, *, may_pass: bool = False) -> None:
        record = {name: value for name, value in done.record.items() if name != "timings"}
        entry = JournalEntry(
            done.key, record, curve=spread(done.curve, _CURVE_POINTS), may_pass=may_pass
        )
        entry = self._as_seen(replace(entry, stamp=self._stamp_of(item)), item)
        (self._journal.note if self._claim.is_pending else self._journal.add)(entry)

    def finish(self, items: Sequence[Item]) -> None:
        """Write the results: those of earlier runs on other inputs, then these in their order."""
        if self._claim.is_pending:
            return
        by_key = {item.key: item for item in items}
        collections = {key for i in items for key in (i.listed_by, i.listed_by_relative) if key}
        addresses = {item.absolute for item in items if not item.is_stream}
        failed = self._journal.failed_keys()

        def is_of_other_inputs(entry: JournalEntry) -> bool:
            is_listed = entry.listed_by in collections or entry.listed_by_relative in collections
            return not is_listed and (entry.absolute or entry.key) not in addresses

        def entries() -> Iterator[JournalEntry]:
            for entry in self._journal:
                if item := by_key.get(entry.key):
                    if entry.key in failed and not entry.failed and self._entry_of(item).failed:
                        yield replace(entry, is_current=False)
                elif entry.is_current and is_of_other_inputs(entry):
                    yield entry
                elif not entry.failed:
                    yield replace(entry, is_current=False)
            yield from map(self._entry_of, by_key.values())

        def records() -> Iterator[Record]:
            current = (entry for entry in self._journal.stored() if entry.is_current)
            return (shown(entry.record, self.folder) for entry in current)

        self._journal.replace_all(entries)
        write_own(
            self.folder, RESULTS, (json.dumps(record).encode() + b"\n" for record in records())
        )
        for name in self._exports:
            table = export.encode(name, self._command, records())
            write_own(self.folder, export.file_name(name), table)

    def _has_files(self, entry: JournalEntry) -> bool:
        """A power cut can leave a new file empty."""
        sizes = ((path, self.folder.size(path)) for path in paths_of(entry.record))
        return not self.folder.is_local or all(
            size or (size == 0 and path.endswith(_MAY_BE_EMPTY)) for path, size in sizes
        )

    def _stamp_of(self, item: Item) -> str | None:
        return item.stamp and " +".join([item.stamp, *sorted(self._extras_of(item))])

    def _extras_of(self, item: Item) -> set[str]:
        side_stamp = self._side_stamps.get(item.key)
        return self._extras | {side_stamp} if side_stamp else self._extras

    def _matching(self, item: Item) -> JournalEntry | None:
        for entry in self._journal.find(item.key) if item.stamp else ():
            stamp, *extras = (entry.stamp or "").split(" +")
            if self._extras_of(item) != set(extras):
                continue
            # A result stands while its server cannot be asked, as when its signature has expired.
            if stamp and item.stamp in (stamp, UNKNOWN_URL):
                return entry
            # A download that failed is worth another try once its server answers.
            kind = entry.record.get("error", {}).get("kind")
            if stamp == UNKNOWN_URL and kind != "download_failed":
                return replace(entry, stamp=self._stamp_of(item))
        return None

    def _entry_of(self, item: Item) -> JournalEntry:
        """Return the entry of an item that this run has done or skipped, as it spells the item."""
        return self._as_seen(self._matching(item) or self._journal.find(item.key)[0], item)

    def _as_seen(self, entry: JournalEntry, item: Item) -> JournalEntry:
        """Return the entry with the name and the place that its video has in this run."""
        if item.is_stream:  # Its key comes from its content, and it is nowhere.
            return replace(entry, relative=entry.key, is_current=True)
        return replace(
            entry,
            record=entry.record | {"source": item.source},
            is_current=True,
            absolute=item.absolute,
            relative=item.relative,
            listed_by=item.listed_by,
            listed_by_relative=item.listed_by_relative,
        )
