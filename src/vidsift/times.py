"""Times as people type and read them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from vidsift.errors import UsageError

_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:\.\d*)?)")


def parse_time(value: float | str) -> float:
    """Read seconds (`83.5`, `83.5s`) or a clock time (`1:23.5`, `1:02:03`)."""
    if isinstance(value, str) and (clock := _CLOCK.fullmatch(value.strip())):
        hours, minutes = int(clock[1] or 0), int(clock[2])
        seconds = hours * 3600 + minutes * 60 + float(clock[3])
        valid = clock[1] is None or minutes < 60
    else:
        try:
            seconds = float(value.strip().removesuffix("s") if isinstance(value, str) else value)
        except (TypeError, ValueError):
            seconds = math.nan
        valid = 0 <= seconds < math.inf
    if not valid:
        raise UsageError(f"{value!r} is not a time: write seconds (83.5) or a clock time (1:23.5)")
    return seconds


def parse_stretch(start: float | str | None, end: float | str | None) -> tuple[float, float | None]:
    first = 0.0 if start is None else parse_time(start)
    last = None if end is None else parse_time(end)
    if last is not None and last <= first:
        raise UsageError(f"end ({last:g} s) must come after start ({first:g} s)")
    return first, last


def format_time(seconds: float, decimals: int = 2) -> str:
    """Write `1:23.50`, with hours only where there are some."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:0{decimals + 3 if decimals else 2}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def format_spans(spans: Sequence[Sequence[float]], most: int = 2) -> str:
    """Write `0:10-0:25, 1:02-1:30`, and how many more there are."""
    decimals = int(any(end - start < 2 for start, end in spans[:most]))
    shown = ["-".join(format_time(time, decimals) for time in span) for span in spans[:most]]
    return ", ".join(shown) + (f" and {len(spans) - most} more" if spans[most:] else "")


def time_in_name(seconds: float) -> str:
    """Write `00h01m23.500s`, which sorts and suits every file system."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}h{minutes % 60:02}m{milliseconds / 1000:06.3f}s"
