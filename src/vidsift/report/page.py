"""Fill the page with a folder's results. They travel as JSON, and the page shows them as text."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import quote

from vidsift.corpus.claim import read_marker, write_own
from vidsift.corpus.done import JournalEntry
from vidsift.corpus.journal import Journal
from vidsift.corpus.output import map_paths, missing_window_errors
from vidsift.corpus.store import REPORT
from vidsift.errors import UsageError
from vidsift.report.template import around_results, script_json
from vidsift.spacing import spread
from vidsift.storage import Folder

_COMMANDS = ("select", "caption", "classify", "transcribe", "notes")
_SHOWN = (
    *("source", "start", "end", "duration", "caption", "labels", "frames", "picture"),
    *("tokens_kept", "tokens", "language", "origin", "warnings", "error"),
)
_SHOWN_OF_A_PAGE = ("time", "spans", "text", "speech", "path")
_CURVE_POINTS = 120


def write_report(folder: Folder) -> str:
    """Return the page's path. A run that is still going shows what it has finished."""
    settings = (read_marker(folder) or {}).get("settings", {})
    if settings.get("command") not in _COMMANDS:
        raise UsageError(f"{folder} is no output folder of {', '.join(_COMMANDS)}")
    with closing(Journal(folder)) as journal:
        write_own(folder, REPORT, _page(settings, journal))
    return folder.path(REPORT)


def _page(settings: dict[str, Any], journal: Journal) -> Iterator[bytes]:
    before, after = around_results("page")
    yield before + b'{"settings":' + script_json(settings) + b',"videos":['
    for number, entry in enumerate(entry for entry in journal if entry.is_current):
        yield b",\n" * bool(number) + script_json(_video(entry))
    yield b"]}" + after


def _video(entry: JournalEntry) -> dict[str, Any]:
    record = map_paths(entry.record, lambda path: quote(os.fsencode(path)))
    video = {name: record[name] for name in _SHOWN if record.get(name)}
    if missing := missing_window_errors(record):
        video["warnings"] = [*video.get("warnings", ()), *(f"no caption for {m}" for m in missing)]
    video["lines"] = [[w["start"], w["caption"]] for w in record.get("windows", ())]
    video["lines"] += [[cue["start"], cue["text"]] for cue in record.get("cues", ())]
    if pages := record.get("pages"):
        video["pages"] = [{name: page.get(name) for name in _SHOWN_OF_A_PAGE} for page in pages]
    points = spread(entry.curve, _CURVE_POINTS)
    return video | {"curve": [[round(time, 2), round(score, 3)] for time, score in points]}
