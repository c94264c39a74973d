"""What a task hands back for one video."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]
Curve: TypeAlias = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Done:
    """One video's result. The paths in its record start at the output folder."""

    key: str
    record: Record
    curve: Curve = field(default=(), repr=False)
    # These files are still to be saved, and until then the record has their bare names.
    unsaved: dict[str, bytes] | None = field(default=None, repr=False)
