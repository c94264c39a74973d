"""How many copies of a PyTorch model this machine should hold."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from pathlib import Path

_MOST_SMALL_COPIES = 4  # containers often show more cores than they may use
_SHARE_OF_MEMORY = 0.75
_ROOT = Path("/")
_GPU_FILES = "dev/nvidiactl", "dev/kfd", "dev/dxg"  # NVIDIA, AMD, and any under WSL
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups 2 and 1


def model_copies(cores: int, bytes_each: int) -> int:
    """Writing a caption uses about one core, so several copies beat one with many threads."""
    fit = max(1, min(_MOST_SMALL_COPIES, int(_SHARE_OF_MEMORY * spare_memory() / bytes_each)))
    return cores // math.ceil(cores / fit)


def may_use_gpu(device: str) -> bool:
    """Asking PyTorch would take seconds."""
    if device == "auto":
        return any((_ROOT / name).exists() for name in _GPU_FILES)
    return device != "cpu"


def spare_memory() -> int:
    """Return the free bytes, within a container's or a job's limit. It is 0 except on Linux."""
    found = re.search(r"MemAvailable:\s*(\d+) kB", _text(_ROOT / "proc/meminfo"))
    return min([1024 * int(found[1]), *_limits()]) if found else 0


def _limits() -> list[int]:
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
