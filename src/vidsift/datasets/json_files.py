"""JSON Lines (ours, PEEK's manifest) and JSON (ActivityNet Captions, MSR-VTT, SSv2)."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import Any

from vidsift.datasets.records import BadRow, Clip, ListedClip, Listing
from vidsift.datasets.rows import (
    format_of,
    plain_name,
    read_captions,
    read_row,
    read_segment,
    unused_names,
)
from vidsift.errors import DatasetError


def read_json(text: str) -> Listing:
    try:
        content = json.loads(text)
    except RecursionError:
        raise DatasetError("its JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        if any(isinstance(_parse(line), dict) for line in text.split("\n", 50)[:50]) and (
            not text.lstrip().startswith("[")
        ):
            return _read_lines(text)
        raise DatasetError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    if isinstance(content, list):
        return _read_rows("JSON", list(zip(_lines_of_items(text), content, strict=True)))
    if isinstance(content.get("videos"), list):
        return _read_msrvtt(content, _Lines(text))
    if any(isinstance(value, dict) and "timestamps" in value for value in content.values()):
        return _read_activitynet(content, _Lines(text))
    if len(content) > 1 and all(str(value).isdecimal() for value in content.values()):
        raise DatasetError("this is a list of labels; give the file that lists the videos")
    return _read_rows("JSON Lines", [(text.count("\n", 0, text.index("{")) + 1, content)])


def _parse(line: str) -> Any:
    try:
        return json.loads(line.strip().removesuffix(","))
    except (ValueError, RecursionError) as error:
        return BadRow(f"not valid JSON ({getattr(error, 'msg', 'too large')})")


def _read_lines(text: str) -> Listing:
    lines = enumerate((line.lstrip("\ufeff") for line in text.split("\n")), 1)
    return _read_rows("JSON Lines", [(n, _parse(line)) for n, line in lines if line.strip()])


def _read_rows(format_name: str, rows: list[tuple[int, Any]]) -> Listing:
    names = dict.fromkeys(name for _, row in rows if isinstance(row, dict) for name in row)
    public = format_of([plain_name(name) for name in names])
    listing = Listing(public or format_name)
    if not public and (unused := unused_names(names)):
        listing.notes.append(f"fields not used: {', '.join(unused[:20])}")
    for line, row in rows:
        with listing.row(line):
            listing.entries.append(read_row(_object(row), line))
    return listing


def _read_activitynet(content: dict[str, Any], lines: _Lines) -> Listing:
    listing = Listing("ActivityNet Captions")
    for name, video in content.items():
        line = lines.of(name)
        with listing.row(line, name):
            spans, sentences = _object(video).get("timestamps"), video.get("sentences")
            if not (isinstance(spans, list) and isinstance(sentences, list)):
                raise BadRow("it needs a list of timestamps and a list of sentences")
            if len(spans) != len(sentences):
                raise BadRow(f"{len(spans)} timestamps for {len(sentences)} sentences")
            for number, (span, sentence) in enumerate(zip(spans, sentences, strict=True), 1):
                with listing.row(line, f"{name}, segment {number}"):
                    if not isinstance(span, list) or len(span) != 2:
                        raise BadRow("a timestamp must be [start, end]", "bad_segment")
                    clip = Clip(name, *read_segment(*span), read_captions(sentence), line=line)
                    listing.entries.append(ListedClip(clip, (name.removeprefix("v_"),)))
    return listing


def _read_msrvtt(content: dict[str, Any], lines: _Lines) -> Listing:
    listing = Listing("MSR-VTT")
    captions: dict[str, list[str]] = defaultdict(list)
    sentences = content.get("sentences")
    for number, sentence in enumerate(sentences if isinstance(sentences, list) else (), 1):
        with listing.row(None, f"sentence {number}"):
            name = str(_object(sentence).get("video_id"))
            captions[name] += read_captions(sentence.get("caption"))
    for number, video in enumerate(content["videos"], 1):
        with listing.row(None, f"video {number}"):
            if not (name := str(_object(video).get("video_id") or "")):
                raise BadRow("it has no video_id")
            label, split, url = (
                None if video.get(key) is None else str(video[key])
                for key in ("category", "split", "url")
            )
            # Its times refer to the upload on YouTube; the files come already cut.
            texts = tuple(captions.pop(name, ()))
            listing.entries.append(
                ListedClip(Clip(name, None, None, texts, label, split, url, lines.of(name)))
            )
    for name, texts_left in captions.items():
        with listing.row(None, name):
            raise BadRow(f"{len(texts_left)} sentences are of a video that is not listed")
    return listing


def _object(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    raise value if isinstance(value, BadRow) else BadRow("expected a JSON object in braces")


def _lines_of_items(text: str) -> list[int]:
    """Return the line on which each item of a valid JSON list begins."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    lines, line, counted, position = [], 1, 0, text.index("[") + 1
    while (found := gap.match(text, position)) and text[position := found.end()] != "]":
        line, counted = line + text.count("\n", counted, position), position
        lines.append(line)
        position = decoder.raw_decode(text, position)[1]
    return lines


class _Lines:
    """Finds the lines of strings that are asked for in the file's order."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self._line = text, 0, 1

    def of(self, string: str) -> int:
        found = self._text.find(f'"{string}"', self._position)
        if found >= 0:
            self._line += self._text.count("\n", self._position, found)
            self._position = found
        return self._line
