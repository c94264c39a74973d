"""How many workers a machine or a cluster should hold."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from vidsift.errors import UsageError

_MAX_MODEL_COPIES = 4
_SHARE_OF_MEMORY = 0.75
_ROOT = Path("/")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups 2 and 1


def model_copies(cores: int, bytes_each: int) -> int:
    """Writing a caption uses about one core, so several copies beat one with many threads."""
    return cores // math.ceil(cores / min(_MAX_MODEL_COPIES, workers_that_fit(bytes_each)))


def workers_that_fit(bytes_each: int) -> int:
    return max(1, int(_SHARE_OF_MEMORY * spare_memory() / bytes_each))


def spare_memory() -> int:
    """Return the free bytes, within a container's or a job's limit, which psutil does not read."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_cgroup_memory_limits()])


def gpu_places(nodes: Sequence[Mapping[str, float]], gpus: float) -> list[int]:
    """Return how many workers of `gpus` each a node can hold. A part of a GPU never spans two."""
    whole = [int(node.get("GPU", 0)) for node in nodes]
    places = [n * int(1 / gpus + 1e-9) if gpus < 1 else int(n / gpus) for n in whole]
    if not any(places):
        raise UsageError(f"no node of the Ray cluster has {gpus:g} GPUs and a CPU")
    return places


def cores_each(cores: Sequence[float], places: Sequence[int], workers: int) -> float:
    """Return the most cores that each worker may claim so that all of them fit on the nodes.

    A node has `cores`, and holds at most `places` workers. More than one core is a whole number.
    """
    nodes = list(zip(cores, places, strict=True))
    shares = {size / n for size, most in nodes for n in range(1, min(most, workers) + 1)}
    # Ray counts resources in ten-thousandths.
    claims = {math.floor(s) if s >= 1 else max(1, math.floor(s * 1e4)) / 1e4 for s in shares}
    for claim in sorted(claims, reverse=True):
        if sum(min(most, int(size / claim + 1e-9)) for size, most in nodes) >= workers:
            break
    return claim


def _cgroup_memory_limits() -> list[int]:
    files = [
        _ROOT / "sys/fs/cgroup" / controller / folder / _LIMIT_FILES[controller]
        for controller, group in re.findall(
            r"(?m)^\d+:(memory|):/(.*)$", _text(_ROOT / "proc/self/cgroup")
        )
        for folder in (Path(group), *Path(group).parents)
    ]
    return [int(text) for text in map(_text, files) if text.isdecimal()]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""
