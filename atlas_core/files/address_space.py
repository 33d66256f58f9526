"""The cap that `ulimit -v` puts on a process, as on many clusters. Libraries size themselves by the machine instead."""

import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8  # glibc's malloc.h


def address_space_limit() -> int | None:
    """In bytes."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def reserve_less() -> None:
    """Under a cap, stops Arrow from reserving 1 GB, and glibc 64 MB for each thread. Call it before either begins."""
    if address_space_limit():
        import ctypes

        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
