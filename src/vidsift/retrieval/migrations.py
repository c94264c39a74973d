"""From each version of an index to the next. An older one is read through these, unchanged."""

from __future__ import annotations

from dataclasses import asdict, fields
from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import Any
from urllib.parse import unquote

from vidsift.cache import key_of
from vidsift.corpus.places import Place
from vidsift.retrieval.moment_table import MomentTable
from vidsift.retrieval.tables import among
from vidsift.urls import is_url, public_name

FORMAT_VERSION = 3

_PLACE_COLUMNS = [each.name for each in fields(Place)]
_READ_WHOLE_BYTES = 4 << 20  # Version 2 named a larger file by samples of it.


def current_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {"keep": 1.0} | settings | {"version": FORMAT_VERSION}  # Version 1 kept every token.


def current_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """Take a catalogue's entry in the JSON of version 2 or later."""
    if "has_picture" in entry:
        return entry
    sizes = (int(p["stamp"].partition(" ")[0]) for p in entry["places"] if p["absolute"])
    # Such a video is known by its size and date until the next run has read its file whole.
    is_sampled = any(size > _READ_WHOLE_BYTES for size in sizes)
    content = "" if is_sampled else entry["content"]
    return entry | {"content": content, "speech": _speech(entry["speech"]), "has_picture": True}


def _speech(source: str | None) -> dict[str, Any] | None:
    """Version 2 had one hash for the subtitle files and the options, and none for neither."""
    if source is None or source.startswith("unheard: "):
        return None
    if (options := _options_by_hash().get(source)) is None:
        return {"subtitles": source}  # No files have this hash now, so they are read again.
    return {"options": options, "is_outdated": True}


@cache
def _options_by_hash() -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {"": {}}
    usual = {"model": "openai/whisper-base", "language": None, "subtitles": "auto"}
    languages = map("".join, product(ascii_lowercase, repeat=2))
    for given in ({}, *({"language": language} for language in languages)):
        for options in given, given | {"subtitles": "none"}:
            found[key_of([], usual | options)] = options
    return found


def is_version_1(moments: MomentTable) -> bool:
    """It had no catalogue, but a video's place in each row of the moments."""
    return moments.read(lambda table: "is_first" in table.schema.names, False)


def entries_of_version_1(moments: Any) -> list[dict[str, Any]]:
    """Return them as version 2 stored them."""
    ends: dict[str, float] = {}
    for row in moments.search().select(["video", "spans"]).limit(None).to_list():
        ends[row["video"]] = max(ends.get(row["video"], 0), row["spans"][-1][1])
    entries = []
    firsts = moments.search().where("is_first").select(["video", *_PLACE_COLUMNS])
    for row in firsts.limit(None).to_list():
        source, *rest = (unquote(row[name], errors="surrogateescape") for name in _PLACE_COLUMNS)
        places = [asdict(Place(public_name(source), *rest))]
        entry = {"id": row["video"], "places": places, "duration": ends[row["video"]]}
        entries.append(entry | {"content": "", "segment": (None, None), "speech": None})
    return entries


def drop_places_of_version_1(moments: MomentTable, sources: dict[str, str]) -> None:
    """Call it once the catalogue is on the disk. `sources` are the videos' names by their ids."""
    moments.change(lambda table: table.drop_columns([*_PLACE_COLUMNS, "is_first"]))
    # A dropped column stays in the files, and version 1 left some secrets in its URLs.
    if urls := [video for video, source in sources.items() if is_url(source)]:
        moments.change(lambda table: table.update(among(urls), values_sql={"time": "time"}))
        moments.tidy()
