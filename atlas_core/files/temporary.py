"""Names in the temporary folder that say which process they belong to, so that a killed one's can be removed."""

import os
import re
import shutil
import socket
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from atlas_core.records import digest


def _prefix() -> str:
    """A process id means something only on one machine and in one container, and others may share the folder."""
    try:
        namespace = os.readlink("/proc/self/ns/pid")
    except OSError:
        namespace = ""
    return f"atlas-{digest([socket.gethostname(), namespace], 8)}-"


def temporary_prefix() -> str:
    return f"{_prefix()}{os.getpid()}-"


def temporary_path() -> str:
    """A new name, of which nothing is created."""
    return os.path.join(tempfile.gettempdir(), temporary_prefix() + uuid.uuid4().hex)


def _has_ended(process: int) -> bool:
    try:
        os.kill(process, 0)  # sends nothing
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def remove_leftovers() -> None:
    """Removes what processes that have ended left in the temporary folder."""
    if os.name != "posix":  # elsewhere os.kill cannot ask without interrupting
        return
    prefix = _prefix()
    for path in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        if (found := re.match(rf"{prefix}(\d+)-", path.name)) and _has_ended(int(found[1])):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
