"""The files that `caption --every` writes: a description of each window."""

from __future__ import annotations

import json
from typing import Any

from vidsift.words.cue import Cue
from vidsift.words.subtitle_writer import to_srt, to_vtt

FORMATS = ("vtt", "srt", "json")


def from_record(record: dict[str, Any], file_format: str) -> str:
    rows = [
        {name: each[name] for name in ("start", "end", "caption")} for each in record["windows"]
    ]
    if file_format == "json":
        return json.dumps(rows, indent=1) + "\n"
    cues = [Cue(*row.values()) for row in rows]
    return (to_vtt if file_format == "vtt" else to_srt)(cues, descriptions=True)
