"""How an output folder of an earlier release is read, with one section for each release.

Such a folder keeps its results, and its new videos get today's methods.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Any, TypeAlias

from vidsift.corpus import export
from vidsift.corpus.done import VERSION_FIELD, JournalEntry, Record
from vidsift.corpus.items import Item
from vidsift.corpus.keys import absolute_key, hashed
from vidsift.corpus.ownership import EDITED, blocks_of, hash_of, own_files
from vidsift.corpus.stamps import UNKNOWN_URL
from vidsift.storage import Folder
from vidsift.urls import (
    has_key_field,
    identity,
    is_url,
    public_name,
    without_named_secrets,
    without_secrets,
)

_Defaults: TypeAlias = dict[str, tuple[object, ...]]


def has_former_methods(marker: Mapping[str, Any]) -> bool:
    """Tell whether a folder's results stay although today's defaults differ from its settings."""
    return marker["settings"].get("command") in _DEFAULTS.get(marker.get(VERSION_FIELD), ())


def chosen_settings(
    marker: Mapping[str, Any], settings: Mapping[str, Any], options: Collection[str]
) -> set[str]:
    """Return the settings of such a folder that must not change: those that a user has chosen.

    `settings` are this run's, and `options` names those that the user gives now.
    """
    stored = marker["settings"]
    defaults = _DEFAULTS[marker.get(VERSION_FIELD)][stored["command"]]
    then = {name for name in defaults if name in stored and stored[name] not in defaults[name]}
    now = set(options) - {"runtime"}
    if stored["command"] == "caption" and "scorer" in now:  # That setting is the frames' scorer.
        now = (now - {"scorer"}) | {"token_scorer"}
    if stored["command"] in ("transcribe", "notes"):  # These are None unless they are chosen.
        now |= {name for name in ("model", "track", "endpoint") if settings.get(name)}
    return then | now


def upgraded_entry(entry: dict[str, Any], journal_version: int) -> dict[str, Any]:
    """Bring a journal entry up to date. It keeps its key, so that its subfolder stays its own."""
    stored: Record = entry["record"]
    if VERSION_FIELD in stored:
        return entry
    entry = _entry_from_0_2(entry)
    return _entry_from_0_1(entry, stored["source"]) if journal_version == 1 else entry


def upgraded_marker(folder: Folder, marker: dict[str, Any]) -> dict[str, Any]:
    """Bring `vidsift.json` up to date. Its version changes when it is next written."""
    return marker if "hashes" in marker else marker | {"hashes": _top_hashes(folder, marker)}


def upgraded_subfolder(folder: Folder, inside: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Bring a video's `selection.json` up to date."""
    if "hashes" not in stored:
        stored = stored | {"version": 2, "hashes": _subfolder_hashes(folder, inside, stored)}
    if (result := stored.get("result")) and VERSION_FIELD not in result:
        stored = stored | {"result": _record_without_secrets(result)}
    return stored


# 0.1.0 stored URLs whole, and its journal knew a video only by its absolute path.

# Version 1 of the journal did not note which failures are temporary, but its messages show it.
_TEMPORARY_MESSAGES = {
    "server_error": "",
    "unreachable": "",
    "timeout": "gave no answer",
    "download_failed": r"HTTP (408|429|5\d\d)|^(?!.*(HTTP \d|it does not end))",
}


def _entry_from_0_1(entry: dict[str, Any], source: str) -> dict[str, Any]:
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


def first_url_key(item: Item) -> str:
    return hashed(str(item.video), item.start, item.end)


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


# 0.2.0 knew a secret only by the name of its field, and did not name itself in a folder.

# The settings that a user could choose up to 0.2.0, each with the values that it had by default.
# All other settings of those releases describe methods, or follow from these.
_FRAMES_0_2: _Defaults = {
    **dict.fromkeys(("command", "selector", "start", "end", "max_side", "format"), ()),
    "scorer": ("ce6725a8a643cab4",),
    "pick": ("stratified", "cover"),
    "candidates": (None,),
    "max_frames": (None, 100),
}
_DEFAULTS_0_2: dict[str, _Defaults] = {
    "select": _FRAMES_0_2 | {"k": (4,)},
    "caption": {
        **_FRAMES_0_2,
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

# It added these to a stamp in order to redo the results of 0.1.0.
_STAMP_MARKS = re.compile(r" \+(end-token|centred-once)")


def _entry_from_0_2(entry: dict[str, Any]) -> dict[str, Any]:
    entry = entry | {"record": _record_without_secrets(entry["record"])}
    if entry.get("stamp"):
        entry["stamp"] = _STAMP_MARKS.sub("", entry["stamp"])
    return entry


def _record_without_secrets(record: Record) -> Record:
    clean = record | {"source": public_name(record["source"])}
    if error := record.get("error"):
        clean["error"] = error | {"message": without_secrets(error["message"])}
    return clean


def url_look_alikes(
    item: Item, by_absolute: Mapping[str, str], find: Callable[[str], list[JournalEntry]]
) -> Iterator[str]:
    """URLs that differed only in secrets shared an address, or were numbered."""
    first = hashed(without_named_secrets(str(item.video)), item.start, item.end)
    numbered = takewhile(by_absolute.__contains__, (hashed(first, n) for n in count(1)))
    for key in filter(None, map(by_absolute.get, (first, *numbered))):
        entry = find(key)[0]
        if entry.relative in (None, entry.absolute or key) and _may_be_of(entry, item):
            yield key


def _may_be_of(entry: JournalEntry, item: Item) -> bool:
    """Such an entry does not tell which secret it had, so its stamp decides where there is one."""
    url, stamp = str(item.video), (entry.stamp or UNKNOWN_URL).partition(" +")[0]
    if identity(url) == identity(without_named_secrets(url)):
        return True
    if UNKNOWN_URL in (stamp, item.stamp):
        return not has_key_field(url)
    return stamp == item.stamp


# 0.3.0 had other default models, and recorded no hashes of the files that it wrote.

_FRAMES_0_3: _Defaults = _FRAMES_0_2 | {
    "scorer": ("2a125e30e79f38e0",),
    "pick": ("cover",),
    "stages": (),
}
_SPEECH_0_3: _Defaults = {
    **dict.fromkeys(("command", "language", "subtitles", "start", "end"), ()),
    "model": ("openai/whisper-base",),
}
_DEFAULTS_0_3: dict[str, _Defaults] = {
    "select": _DEFAULTS_0_2["select"] | _FRAMES_0_3,
    "caption": _DEFAULTS_0_2["caption"] | _FRAMES_0_3,
    "classify": _DEFAULTS_0_2["classify"],
    "transcribe": _SPEECH_0_3,
    "notes": _SPEECH_0_3 | {"text": (), "k": (), "max_side": (), "max_frames": (None,)},
}
_DEFAULTS: dict[str | None, dict[str, _Defaults]] = {None: _DEFAULTS_0_2, "0.3.0": _DEFAULTS_0_3}

_COPY_SECONDS = 0.05  # Copying a subfolder gives its files new times, in any order.
_SAVING_SECONDS = 5  # The files at a folder's top were written within this time of one another.
_RECORDS = ".json", ".jsonl", ".safetensors", ".onnx", ".npz"
_FOLDERS_OF_PATHS = re.compile(r'("(?:path|sheet|grid|picture)": ")[^"]*/')
_NOT_FROM_THE_VIDEO = re.compile(
    r"\A(WEBVTT|# .*)$|^NOTE vidsift .*|^(\d+\n)?[\d:.,]+ --> [\d:.,]+$"
    r"|^`{3,}(text)?$|&(lt|gt|amp);"
    r"|^(##|### Back to the scene of) [\d:]+$|^!\[The frame at [\d:]+\]\(\S+\)$|^\*\*[\d:]+\*\*",
    re.MULTILINE,
)


def _subfolder_hashes(folder: Folder, inside: str, stored: dict[str, Any]) -> dict[str, list[str]]:
    """A file was edited if it is younger than the record, or has other words than the result."""
    result = stored.get("result")
    recorded = _changed(folder, f"{inside}/selection.json")
    hashes = {}
    for name in own_files(stored) if result else ():  # Without one, a run was still writing.
        if (data := folder.read(path := f"{inside}/{name}")) is not None:
            is_edited = _changed(folder, path) > recorded + _COPY_SECONDS
            if result and name.endswith((".md", ".srt", ".vtt", ".txt")):
                is_edited |= _words(data.decode(errors="replace")) != _words_of(result)
            hashes[name] = [EDITED if is_edited else hash_of([data])]
    return hashes


def _words_of(result: Record) -> Counter[str]:
    pages = result.get("pages", ())
    cues = [*result.get("cues", ()), *(each for page in pages for each in page["paragraphs"])]
    texts = [each["text"] for each in (*cues, *pages)]
    texts += [window["caption"] for window in result.get("windows", ())]
    return _words("\n".join(["", *texts]))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", _NOT_FROM_THE_VIDEO.sub(" ", text)))


def _top_hashes(folder: Folder, marker: dict[str, Any]) -> dict[str, list[str]]:
    """The results are compared with their source, and other files with the records beside them."""
    names = {name for name in own_files(marker) if folder.exists(name)}
    records = {"vidsift.json", *(name for name in names if name.endswith(_RECORDS))}

    def is_edited(name: str) -> bool:
        with suppress(ValueError, KeyError, TypeError):
            if name == "results.jsonl":
                return not _journal_has_results(folder)
            if name == "results.csv" and "results.jsonl" in names:
                results = map(json.loads, folder.lines("results.jsonl"))
                table = export.encode("csv", marker["settings"]["command"], results)
                # Releases have added columns at the end.
                rows = zip(folder.lines(name), b"".join(table).split(b"\n")[:-1], strict=True)
                return not all(ours.startswith(row.rstrip()) for row, ours in rows)
            newest = max(_changed(folder, each) for each in records - {name})
            return _changed(folder, name) > newest + _SAVING_SECONDS
        return True

    # A report was made at any later time, and a checkpoint is still being written.
    names -= {"report.html", "checkpoint.safetensors"}
    return {
        name: [EDITED if is_edited(name) else hash_of(blocks_of(folder, name))] for name in names
    }


def _journal_has_results(folder: Folder) -> bool:
    def without_folders(record: object) -> int:
        return hash(_FOLDERS_OF_PATHS.sub(r"\1", json.dumps(record).replace("\\\\", "/")))

    parts = [name for name in folder.names(".vidsift") if name.endswith(".jsonl")]
    lines = (line for part in parts for line in folder.lines(f".vidsift/{part}"))
    known = {without_folders(json.loads(line).get("record")) for line in lines}
    results = map(json.loads, folder.lines("results.jsonl"))
    return not parts or all(without_folders(result) in known for result in results)


def _changed(folder: Folder, name: str) -> float:
    """Remote storage is not asked, as files are not edited in place there."""
    with suppress(OSError):
        return os.path.getmtime(folder.path(name)) if folder.is_local else 0
    return 0
