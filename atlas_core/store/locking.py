"""A reader-writer lock on the database file, across threads and processes.

DuckDB lets processes share a file only while all of them read, and fails rather than waits. So every connection
holds `NAME.lock`: shared to read, exclusive to write. That lock is taken while holding a second, exclusive one on
`NAME.gate`, so that a stream of readers cannot starve a writer.

The filelock library is not used: with version 4.7, both FileLock and ReadWriteLock raise PermissionError for a reader
who may not write the lock file, as when one account imports and another serves a read-only dashboard.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
    import time

    def _acquire(descriptor: int, exclusive: bool) -> None:
        while True:  # msvcrt has no shared lock, so readers exclude each other too
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
                return
            except PermissionError:
                time.sleep(0.02)

else:
    import fcntl

    def _acquire(descriptor: int, exclusive: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)


def writer_is_waiting(database: Path) -> bool:
    """True if a writer is waiting for the lock, and for the moment in which another reader takes it."""
    if sys.platform == "win32":  # where even another reader would have to wait
        return True
    try:
        with open(f"{database}.gate", "rb") as gate:
            fcntl.flock(gate, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)  # a read-only folder has no gate file
    return False


@contextmanager
def _locked(path: str, exclusive: bool) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
    try:
        _acquire(descriptor, exclusive)
        yield
    finally:
        os.close(descriptor)  # which releases the lock, as a crash does too


@contextmanager
def file_lock(database: Path, write: bool) -> Iterator[None]:
    """Not re-entrant: a thread that takes it again while a writer waits would deadlock."""
    with ExitStack() as stack:
        try:
            with _locked(f"{database}.gate", exclusive=True):
                stack.enter_context(_locked(f"{database}.lock", exclusive=write))
        except OSError:
            # In a read-only folder the lock files cannot be created, and nothing can write either.
            if write or os.access(database.parent, os.W_OK):
                raise
        yield
