"""A lock between processes that the system frees when its holder dies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_open_descriptors: set[int] = set()


@contextmanager
def locked(path: Path, *, wait: bool) -> Iterator[int]:
    """Open `path` for appending and hold its lock, yielding the descriptor.

    Raises BlockingIOError if someone else holds the lock and `wait` is false.
    """
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, 0o666)
    _open_descriptors.add(descriptor)
    try:
        with _holding(descriptor, wait):
            yield descriptor
    finally:
        _open_descriptors.discard(descriptor)
        os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _holding(descriptor: int, wait: bool) -> Iterator[None]:
        # Windows keeps readers off locked bytes, so the lock is on one far past the data.
        far = 2**31 - 2
        os.lseek(descriptor, far, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        except PermissionError as error:
            raise BlockingIOError(str(error)) from error
        try:
            yield
        finally:
            os.lseek(descriptor, far, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    @contextmanager
    def _holding(descriptor: int, wait: bool) -> Iterator[None]:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _close_inherited() -> None:
        """A child's copy of a descriptor would keep the lock alive after its holder died."""
        while _open_descriptors:
            with suppress(OSError):
                os.close(_open_descriptors.pop())

    os.register_at_fork(after_in_child=_close_inherited)
