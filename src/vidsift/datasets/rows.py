"""One row of named values, from JSON Lines, a JSON list or a table, as a clip."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from vidsift.datasets.records import BadRow, Clip, ListedClip
from vidsift.errors import UsageError
from vidsift.times import parse_time

# Each field's names, by preference, as `plain_name` spells them.
VIDEO_NAMES = ("video", "videopath", "path", "file", "filename", "youtubeid", "videoid", "id")
_NAMES = {
    "start": ("start", "startsec", "timestart", "starttime"),
    "end": ("end", "endsec", "timeend", "endtime"),
    "captions": ("captions", "caption", "sentence", "sentences", "description", "text"),
    "label": ("template", "label", "class"),
}
_NUMBERED_CAPTION = re.compile(r"caption\d+")
_OUR_NAMES = {*VIDEO_NAMES, "split", *(name for names in _NAMES.values() for name in names)}


def plain_name(name: str) -> str:
    """Drop case, spacing and a unit in brackets: `Start time (s)` is `starttime`."""
    return re.sub(r"\((s|sec|secs|seconds)\)|[\W_]", "", name.lower())


def format_of(names: Collection[str]) -> str | None:
    """Name the public format that has these columns."""
    if "youtubeid" in names:
        return "Kinetics CSV"
    if {"videoid", "start", "end", "description"} <= set(names):
        return "MSVD"
    if "segmentid" in names and "videoid" in names:
        return "PEEK manifest"
    if "vidkey" in names:
        return "MSR-VTT CSV"
    if "template" in names or set(names) == {"id"}:
        return "Something-Something v2"
    return None


def unused_names(names: Iterable[str]) -> list[str]:
    plain = ((name, plain_name(name)) for name in names)
    return [n for n, p in plain if p and p not in _OUR_NAMES and not _NUMBERED_CAPTION.fullmatch(p)]


def read_row(
    row: Mapping[str, Any], line: int | None, *, decimal_comma: bool = False
) -> ListedClip:
    values = {plain_name(name): value for name, value in row.items()}
    public = format_of(values)
    values = {name: value for name, value in values.items() if not _is_empty(value)}
    videos = [_text(values[name], "video") for name in VIDEO_NAMES if name in values]
    if not videos:
        raise BadRow("it names no video")
    start, end, captions, label = (
        next((values[name] for name in names if name in values), None) for names in _NAMES.values()
    )
    start, end = read_segment(start, end, decimal_comma=decimal_comma)
    numbered = [value for name, value in values.items() if _NUMBERED_CAPTION.fullmatch(name)]
    label = None if label is None else _text(label, "label")
    if "template" in values and label:  # there, `label` describes the clip
        label, captions = re.sub(r"[\[\]]", "", label), values.get("label")
    cut_names: tuple[str, ...] = ()
    if public in ("Kinetics CSV", "MSVD") and start is not None and end is not None:
        cut_names = tuple(f"{videos[0]}_{start:0{n}.0f}_{end:0{n}.0f}" for n in (6, 1))
    clip = Clip(
        videos[0],
        start,
        end,
        read_captions(captions) + read_captions(numbered),
        label,
        _text(values["split"], "split") if "split" in values else None,
        videos[0] if cut_names else None,
        line,
    )
    by_id = [_text(values["videoid"], "video")] if "videoid" in values else []
    return ListedClip(clip, tuple(by_id), cut_names)


def read_segment(
    start: Any, end: Any, *, decimal_comma: bool = False
) -> tuple[float | None, float | None]:
    first, last = _time(start, "start", decimal_comma), _time(end, "end", decimal_comma)
    if last is not None and last <= (first or 0):
        raise BadRow(f"the end ({last:g}) is not after the start ({first or 0:g})", "bad_segment")
    return first, last


def read_captions(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and value.lstrip().startswith('["'):  # a list in a table's cell
        with suppress(ValueError):
            value = json.loads(value)
    texts = value if isinstance(value, list) else [value]
    return tuple(" ".join(_text(text, "caption").split()) for text in texts if not _is_empty(text))


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _text(value: Any, what: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or "\0" in str(value):
        raise BadRow(f"the {what} must be text, not {json.dumps(value)[:60]}")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _time(value: Any, what: str, decimal_comma: bool) -> float | None:
    if _is_empty(value):
        return None
    if isinstance(value, str):
        value = "".join(unicodedata.normalize("NFKC", value).split())  # spaces may group thousands
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}" if decimal_comma else r"[1-9]\d{0,2},\d{3}", value):
            cause = f"the {what} {value!r} could be a fraction or thousands"
            raise BadRow(f"{cause}: write it like the other times, ungrouped", "bad_segment")
        if "," in value and "." in value:  # the later mark is the decimal one
            value = value.replace(min(",.", key=value.rindex), "")
        value = value.replace(",", ".")
    try:
        return parse_time(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except UsageError:
        cause = f"the {what} {value!r} is not a time: write seconds (83.5) or 1:23.5"
        raise BadRow(cause, "bad_segment") from None
