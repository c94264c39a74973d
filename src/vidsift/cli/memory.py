"""A setting of the whole process, which a command may make and a library must not."""

from __future__ import annotations

import sys

_M_ARENA_MAX = -8  # from glibc's malloc.h


def use_one_heap() -> None:
    """glibc gives each thread a heap, where freed frames lie unused: up to 100 MB more in 4K."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
