"""Settings of the whole process, which a command may make and a library must not."""

from __future__ import annotations

import sys
import threading
import time

_M_ARENA_MAX = -8  # from glibc's malloc.h
_TRIM_SECONDS = 5


def use_one_heap() -> None:
    """glibc gives each thread a heap, where freed frames lie unused: up to 100 MB more in 4K."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)


def keep_trimming_heap() -> None:
    """glibc keeps the holes that freed frames leave, so a server would grow by 100 MB an hour."""
    if sys.platform == "linux":
        import ctypes

        def trim_for_ever() -> None:
            while True:
                time.sleep(_TRIM_SECONDS)
                malloc_trim(ctypes.c_size_t(0))

        if hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
            malloc_trim = libc.malloc_trim
            threading.Thread(target=trim_for_ever, name="vidsift-trim", daemon=True).start()
