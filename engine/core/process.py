"""Settings that make a job quicker. Libraries read them once, as they are imported."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_LIBRARY_SETTINGS = {
    # Idle threads otherwise spin, and on a busy machine take the cores from those with work.
    "OMP_WAIT_POLICY": "PASSIVE",
    "KMP_BLOCKTIME": "0",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # Large tensors get huge pages, which spares training a third of its time on Linux.
    "THP_MEM_ALLOC_ENABLE": "1",
}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's 700 has it search torch's objects over and over
# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. It otherwise gives each large array
# back to the system, which must then clear new pages for the next.
_MALLOC_SETTINGS = {-1: 2**28, -3: 2**27, -8: 1}
_is_own = False


def tune_libraries() -> None:
    """What the user has set stays."""
    for name, value in _LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)


def tune_own_process() -> None:
    """Only for a process that is SilvaKey's alone, and not for a program that calls it."""
    global _is_own
    _is_own = True
    tune_libraries()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if glibc := _glibc():
        for setting, value in _MALLOC_SETTINGS.items():
            glibc.mallopt(setting, value)
    atexit.register(_skip_the_last_collection)


@contextmanager
def collecting_less_often() -> Iterator[None]:
    """For the length of a job, since a program that calls SilvaKey keeps its own settings."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], _OBJECTS_BETWEEN_COLLECTIONS))  # 0 is never
    try:
        yield
    finally:
        gc.set_threshold(*before)


def give_back_memory() -> None:
    """For a process that now waits for its next job."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


@contextmanager
def as_if_without(extra: str) -> Iterator[None]:
    """Around the import of a library that would import a slow extra, which SilvaKey does not use.

    A program that calls SilvaKey may use it, and so gets the whole library.
    """
    if not _is_own or extra in sys.modules:
        yield
        return
    sys.modules[extra] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[extra]


@cache
def _glibc() -> ctypes.CDLL | None:
    found = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
    return ctypes.CDLL(None) if found else None


def _skip_the_last_collection() -> None:
    """With torch it takes half a second. Triton would report what it leaves as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()
