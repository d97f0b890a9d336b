"""Tunes the process for handling large requests on several threads."""

import ctypes
import gc
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune() -> None:
    """Call this before numpy is imported or a thread is started."""
    # The matrices are tiny, so extra BLAS threads only spin and take memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports, migrations and bulk ingest make many objects and few cycles, so collect seldom.
    gc.set_threshold(20_000)
    # A thread that returns from the database or a helper otherwise waits 5 ms behind another.
    sys.setswitchinterval(0.0005)
    if platform.libc_ver()[0] == "glibc":
        # By default, each thread keeps the memory of the largest request that it ever handled.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 32 << 20)
