"""The results as one table: CSV or Parquet, with a row an input."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, product, tee
from typing import Any

from vidsift.errors import needs_extra

FORMATS = ("csv", "parquet")

_OWN_COLUMNS = {
    "select": ("frames",),
    "caption": ("caption", "frames", "windows"),
    "classify": ("label", "score", "labels", "tokens_kept"),
}
_SHARED_FIELDS = "source", "start", "end", "duration", "warnings", "error"
_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_PER_GROUP = 2000


def file_name(table_format: str) -> str:
    return f"results.{table_format}"


def check_formats(formats: Collection[str]) -> None:
    if "parquet" in formats:
        with needs_extra("ray", "Parquet"):
            import pyarrow.parquet  # noqa: F401


def encode(table_format: str, command: str, records: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Any command but those of `_OWN_COLUMNS` gets a column for each field of its first result."""
    records, ahead = tee(records)
    first = next((record for record in ahead if "error" not in record), {})
    del ahead  # Or it would keep every record in memory.
    own = _OWN_COLUMNS.get(command) or [name for name in first if name not in _SHARED_FIELDS]
    columns = ["source", "start", "end", "duration", *own]
    columns += ["warnings", "error_kind", "error_message"]
    columns += ["missing_windows"] * (command == "caption")  # last, as older tables lack it
    rows = (_row(record, columns) for record in records)
    return _csv(columns, rows) if table_format == "csv" else _parquet(columns, rows)


def _row(record: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    error = {f"error_{name}": value for name, value in record.get("error", {}).items()}
    flat = record | error | next(iter(record.get("labels", ())), {})
    return {name: _valid_text(flat.get(name)) for name in columns}


def _valid_text(value: Any) -> Any:
    """A file's name may hold bytes that are no UTF-8."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {name: _valid_text(each) for name, each in value.items()}
    return list(map(_valid_text, value)) if isinstance(value, list) else value


def _csv(columns: list[str], rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    for cells in chain([columns], (map(_cell, row.values()) for row in rows)):
        csv.writer(line := io.StringIO()).writerow(cells)
        yield line.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_MARKS) else value


def _parquet(columns: list[str], rows: Iterator[dict[str, Any]]) -> Iterator[bytes]:
    import tempfile

    import pyarrow as pa
    import pyarrow.parquet as pq

    number, text = pa.float64(), pa.string()
    spans = pa.list_(pa.list_(number))
    frame = {"time": number, "score": number, "path": text, "spans": spans, "index": pa.int64()}
    frames = pa.list_(pa.struct(frame))
    window = pa.struct({"start": number, "end": number, "caption": text, "frames": frames})
    error = pa.struct({"kind": text, "message": text})
    types = dict.fromkeys(("start", "end", "duration", "score"), number) | {
        "frames": frames,
        "windows": pa.list_(window),
        "missing_windows": pa.list_(pa.struct({"start": number, "end": number, "error": error})),
        "labels": pa.list_(pa.struct({"label": text, "score": number})),
        "tokens_kept": pa.int64(),
        "warnings": pa.list_(text),
    }
    schema = pa.schema({name: types.get(name, text) for name in columns})
    with tempfile.TemporaryFile() as file:
        with pq.ParquetWriter(file, schema) as writer:
            while group := list(islice(rows, _ROWS_PER_GROUP)):
                for row, name in product(group, set(columns) - types.keys()):
                    if not isinstance(row[name], str | None):
                        row[name] = json.dumps(row[name], ensure_ascii=False)
                writer.write_table(pa.Table.from_pylist(group, schema))
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
