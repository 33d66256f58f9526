"""The cap that `ulimit -v` puts on a process, as on many clusters. Libraries size themselves by the machine instead."""

import sys


def address_space_limit() -> int | None:
    """In bytes."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit
