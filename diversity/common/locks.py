"""A lock between processes that the system frees when its holder dies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_open_descriptors: set[int] = set()


@contextmanager
def locked(path: Path, *, wait: bool, shared: bool = False) -> Iterator[int]:
    """Open `path` for appending and hold its lock, yielding the descriptor.

    Raises BlockingIOError if someone else holds the lock and `wait` is false. Those who
    hold it `shared` do not keep each other out.
    """
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, 0o666)
    _open_descriptors.add(descriptor)
    holder = os.getpid()
    try:
        with _holding(descriptor, wait, shared):
            yield descriptor
    finally:
        # A forked child has closed its copy, and the number may name another file by now.
        if os.getpid() == holder:
            _open_descriptors.discard(descriptor)
            os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _holding(descriptor: int, wait: bool, shared: bool) -> Iterator[None]:
        # Windows keeps readers off locked bytes, so the lock is on some far past the data.
        # It has no shared lock here, so each who shares takes one byte of the range.
        span = 2**24
        far = 2**31 - 1 - span
        if shared:
            far, span = far + int.from_bytes(os.urandom(3)), 1
        os.lseek(descriptor, far, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, span)
        except PermissionError as error:
            raise BlockingIOError(str(error)) from error
        try:
            yield
        finally:
            os.lseek(descriptor, far, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, span)

else:
    import fcntl

    @contextmanager
    def _holding(descriptor: int, wait: bool, shared: bool) -> Iterator[None]:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, kind | (0 if wait else fcntl.LOCK_NB))
        holder = os.getpid()
        try:
            yield
        finally:
            if os.getpid() == holder:
                fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _close_inherited() -> None:
        """A child's copy of a descriptor would keep the lock alive after its holder died."""
        while _open_descriptors:
            with suppress(OSError):
                os.close(_open_descriptors.pop())

    os.register_at_fork(after_in_child=_close_inherited)
