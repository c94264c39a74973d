"""CSV and its kin, as spreadsheets save them: ours, Kinetics, MSVD and MSR-VTT."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import replace

from vidsift.datasets.records import BadRow, ListedClip, Listing, name_key
from vidsift.datasets.rows import VIDEO_NAMES, format_of, plain_name, read_row, unused_names
from vidsift.errors import DatasetError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # lines
_DECIMAL_COMMA = re.compile(r"\s*[\d:.]*\d,(\d{1,2}|\d{4,})\s*")
_DECIMAL_POINT = re.compile(r"\s*[\d:]+\.(\d{1,2}|\d{4,})\s*")


def read_table(text: str) -> Listing | None:
    """Return None when no line near the top is a header that names a video column."""
    lines = io.StringIO(text).readlines()
    if (found := _find_header(lines[:_HEADER_WITHIN])) is None:
        return None
    top, delimiter, header = found
    names = [plain_name(name) for name in header]
    public = format_of([name for name in names if name])
    listing = Listing(public or "CSV")
    if not public and (unused := unused_names(header)):
        listing.notes.append(f"columns not used: {', '.join(unused)}")
    for column, name in enumerate(names):
        if name in ("caption", "captions") and names.count(name) > 1:
            header[column] = f"caption{column}"
        elif name and names.count(name) > 1 and not unused_names([name]):
            raise DatasetError(f"line {top + 1}: two columns are named {header[column]!r}")

    rows = _rows(lines, top + 1, delimiter)
    cells = [cell for _, row in rows for cell in row]
    decimal_comma = any(map(_DECIMAL_COMMA.fullmatch, cells)) or (
        delimiter == ";" and not any(map(_DECIMAL_POINT.fullmatch, cells))
    )
    clips: dict[object, ListedClip] = {}
    foreign = 0
    for line, row in rows:
        if [plain_name(cell) for cell in row] == names:  # two files joined
            continue
        with listing.row(line):
            if any(cell.strip() for cell in row[len(header) :]):
                cause = f"{len(row)} cells under {len(header)} column names"
                raise BadRow(f"{cause}: quote a cell that holds {delimiter!r}")
            values = dict(zip(header, row + [""] * len(header), strict=False))
            language = dict(zip(names, row, strict=False)).get("language", "English")
            if public == "MSVD" and language.strip().lower() != "english":
                foreign += 1
                continue
            entry = read_row(values, line, decimal_comma=decimal_comma)
            # A table has a row a caption.
            clip = entry.clip
            key = replace(clip, captions=(), line=None, label=clip.label and name_key(clip.label))
            first = clips.setdefault(key, entry)
            if first is not entry:
                joined = replace(first.clip, captions=first.clip.captions + clip.captions)
                clips[key] = first._replace(clip=joined)
    if foreign:
        listing.notes.append(f"{foreign} captions in other languages than English were left out")
    listing.entries = list(clips.values())
    return listing


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """Take the line with the most known names, as a title above it may hold one too."""
    best, most = None, 0
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            names = [name for cell in cells if (name := plain_name(cell))]
            known = len(names) - len(unused_names(cells))
            if known > most and any(name in VIDEO_NAMES for name in names):
                best, most = (number, delimiter, cells), known
    return best


def _rows(lines: list[str], skip: int, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(lines[skip:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], skip + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                rows.append((line, row))
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(
            f"line {line}: a quote is not closed where its cell ends ({error})"
        ) from None
    return rows
