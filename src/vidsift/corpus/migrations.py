"""How an output folder of an earlier release is read.

Such a folder keeps its results, and its new videos get today's methods.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from vidsift.corpus.done import VERSION_FIELD, JournalEntry, Record
from vidsift.corpus.items import Item
from vidsift.corpus.keys import absolute_key, hashed
from vidsift.urls import is_url, public_name, without_named_secrets, without_secrets

# The settings that a user could choose up to 0.2.0, each with the values that it had by default.
# All other settings of those releases describe methods, or follow from these.
_FRAME_DEFAULTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("command", "selector", "start", "end", "max_side", "format"), ()),
    "scorer": ("ce6725a8a643cab4",),
    "pick": ("stratified", "cover"),
    "candidates": (None,),
    "max_frames": (None, 100),
}
_FORMER_DEFAULTS: dict[str, dict[str, tuple[object, ...]]] = {
    "select": _FRAME_DEFAULTS | {"k": (4,)},
    "caption": {
        **_FRAME_DEFAULTS,
        **dict.fromkeys(("every", "endpoint", "keep", "token_seed"), ()),
        "k": (2,),
        "model": ("HuggingFaceTB/SmolVLM2-256M-Video-Instruct",),
        "prompt": (
            "What is happening? Answer in one short sentence of under ten words.",
            "Describe this video in one short sentence.",
        ),
        "max_tokens": (30, 64, 128),
        "token_scorer": ("default",),
    },
    "classify": {
        **dict.fromkeys(("command", "labels", "start", "end", "top", "seed", "views"), ()),
        **dict.fromkeys(("frames", "block", "calibration", "confidence"), (None,)),
        "model": ("google/siglip2-base-patch16-224",),
        "template": ("This is a photo of {}.",),
        "keep": (0.5,),
        "scorer": ("default",),
        "adaptive": (False,),
    },
}

# 0.2.0 added these to a stamp in order to redo the results of 0.1.0.
_STAMP_MARKS = re.compile(r" \+(end-token|centred-once)")

# Version 1 of the journal did not note which failures are temporary, but its messages show it.
_TEMPORARY_MESSAGES = {
    "server_error": "",
    "unreachable": "",
    "timeout": "gave no answer",
    "download_failed": r"HTTP (408|429|5\d\d)|^(?!.*(HTTP \d|it does not end))",
}


def has_former_methods(marker: Mapping[str, Any]) -> bool:
    """Tell whether a folder's results stay although today's defaults differ from its settings."""
    return VERSION_FIELD not in marker and marker["settings"].get("command") in _FORMER_DEFAULTS


def chosen_settings(stored: Mapping[str, Any], options: Collection[str]) -> set[str]:
    """Return the settings of such a folder that must not change: those that a user has chosen.

    `options` names those that the user gives now.
    """
    defaults = _FORMER_DEFAULTS[stored["command"]]
    then = {name for name in defaults if name in stored and stored[name] not in defaults[name]}
    now = set(options) - {"runtime"}
    if stored["command"] == "caption" and "scorer" in now:  # That setting is the frames' scorer.
        now = (now - {"scorer"}) | {"token_scorer"}
    return then | now


def upgraded_entry(entry: dict[str, Any], journal_version: int) -> dict[str, Any]:
    """Bring a journal entry up to date. It keeps its key, so that its subfolder stays its own."""
    stored: Record = entry["record"]
    if VERSION_FIELD in stored:
        return entry
    record = record_without_secrets(stored)
    entry = entry | {"record": record}
    if entry.get("stamp"):
        entry["stamp"] = _STAMP_MARKS.sub("", entry["stamp"])
    return _from_version_1(entry, stored["source"]) if journal_version == 1 else entry


def _from_version_1(entry: dict[str, Any], source: str) -> dict[str, Any]:
    record, had_secret = entry["record"], entry["record"]["source"] != source
    if had_secret:  # This is the address that version 2 gave such a URL.
        segment = record.get("start"), record.get("end")
        entry["absolute"] = hashed(without_named_secrets(source), *segment)
    if error := record.get("error"):
        pattern = _TEMPORARY_MESSAGES.get(error["kind"])
        entry["may_pass"] = pattern is not None and bool(re.search(pattern, error["message"]))
    if error and had_secret:
        entry["key"] = entry["absolute"]  # It was made from the secret, and names no subfolder.
        if re.match(r"https?://[^/]*@", source, re.IGNORECASE):
            # 0.1.0 took the password for part of the host's name, so the message may quote it.
            record["error"] = error | {"message": "cannot download the video"}
    return entry


def record_without_secrets(record: Record) -> Record:
    """0.1.0 stored URLs whole, and 0.2.0 knew a secret only by the name of its field."""
    clean = record | {"source": public_name(record["source"])}
    if error := record.get("error"):
        clean["error"] = error | {"message": without_secrets(error["message"])}
    return clean


def look_alikes(
    items: Iterable[Item], entries: Iterable[JournalEntry]
) -> Iterator[tuple[Item, str]]:
    """Pair items with entries of journal version 1, the likeliest first.

    Such an entry has no relative key, so its name, its size and its segment must tell.
    """
    by_name = defaultdict(list)
    for entry in entries:
        if not is_url(source := entry.record["source"]) and not _is_still_there(entry):
            by_name[_parts(source)[-1], _size(entry.stamp)].append(entry)
    pairs = []
    for item in items:
        parts = _parts(item.source)
        whole = _parts(os.path.abspath(item.source))
        alike = by_name.get((parts[-1], _size(item.stamp)), [])
        # An entry without a stamp has only its spelling to go by.
        unstamped = by_name.get((parts[-1], None), []) if item.stamp else []
        for entry in (*alike, *(e for e in unstamped if e.record["source"] == item.source)):
            record = entry.record
            if item.segment == {name: record[name] for name in ("start", "end") if name in record}:
                likeness = (
                    record["source"] == item.source,
                    (entry.stamp or "").partition(" +")[0] == item.stamp,
                    _shared_ending(_parts(record["source"]), whole),
                )
                pairs.append((likeness, item, entry.key))
    pairs.sort(key=lambda pair: pair[0], reverse=True)
    return ((item, key) for _, item, key in pairs)


def _is_still_there(entry: JournalEntry) -> bool:
    source, start, end = map(entry.record.get, ("source", "start", "end"))
    return os.path.exists(str(source)) and absolute_key(str(source), start, end) == entry.key


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", path)


def _size(stamp: str | None) -> str | None:
    return stamp and stamp.partition(" ")[0]


def _shared_ending(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
