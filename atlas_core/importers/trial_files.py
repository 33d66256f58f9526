"""The files inside a trial's folder, in Harbor and Terminal-Bench. They are parts of its one run, never runs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from atlas_core.errors import InputError
from atlas_core.files.encoding import decode_text
from atlas_core.files.folders import Folder
from atlas_core.files.json_text import decode_document, decode_mixed_output
from atlas_core.importers.base import Document, Note
from atlas_core.importers.chat import as_dict
from atlas_core.importers.grader_output import plain_text
from atlas_core.importers.table_file import TABLE_SUFFIXES
from atlas_core.importers.terminus import episode_messages
from atlas_core.records import Message

HARBOR_TRIAL = re.compile(r"(.+)__[A-Za-z0-9]{7}")
TERMINAL_BENCH_TRIAL = re.compile(r".{1,255}?\.(\d{1,6})-of-\d+\.(.+)")
_DEEPEST = 4  # how far up a `Folder` looks
_MOST_LOGS = 50
_EPISODE_FILES = ("prompt.txt", "response.txt", "response.json")


def text_in(folder: Folder, path: str) -> str | None:
    raw = folder.read(path)
    return None if raw is None else decode_text(raw).text if raw else ""


@lru_cache(maxsize=8)
def _decoded(raw: bytes) -> Any:
    return decode_document(PurePath("summary.json"), raw).value


def shared_object(folder: Folder, path: str) -> dict[str, Any]:
    """A file that all of a job's runs consult, decoded once. A damaged one is refused for itself, not for them."""
    try:
        return as_dict((raw := folder.read(path)) and _decoded(raw))
    except InputError:
        return {}


def format_of_trial_around(path: PurePath, folder: Folder, content: bytes) -> str | None:
    """The format that reads this file as a part of a trial: an agent's own log, what it made, or a test report."""
    if path.name == "exception.txt" and folder.mentions("config.json", "trial_name"):
        return "atif"
    names = [parent.name for parent in path.parents] + [""] * 3
    for up, name in enumerate(names):
        if name in ("agent", "user-agent", "verifier", "artifacts"):
            if name == "agent" and up == 0 and b"ATIF" in content.replace(b"\0", b""):
                return None
            up += 3 if names[up + 2] == "steps" else 1
            found, pattern = "atif", HARBOR_TRIAL
            signs = {"result.json": "trial_name", "config.json": "trial_name"}
            if name == "agent" and not path.name.endswith(TABLE_SUFFIXES):
                signs["agent/trajectory.json"] = "ATIF-"
        elif name in ("agent-logs", "sessions", "panes"):
            up += 1
            found, pattern, signs = "terminal-bench", TERMINAL_BENCH_TRIAL, {"results.json": "trial_name"}
        else:
            continue
        if up > _DEEPEST:  # too far to look, so the layout decides; `astropy__astropy` is no trial's name
            if pattern.fullmatch(names[up]) and not re.search("__[a-z]{7}$", names[up]):
                return found
        elif any(folder.mentions("../" * up + file, word) for file, word in signs.items()):
            return found
    return None


def _logs_under(folder: Folder, path: str, depth: int = 6) -> Iterator[str]:
    names = folder.log_names(path)
    yield from (path + name for name in names if name.endswith((".json", ".jsonl", ".traj", ".txt", ".log")))
    for name in names if depth else ():
        if name.endswith("/"):
            yield from _logs_under(folder, path + name, depth - 1)


def _messages_in(document: Document, path: str) -> tuple[Message, ...]:
    from atlas_core.importers import IMPORTERS  # which holds the importers that call this

    raw, full = document.folder.read(path) or b"", document.path.parent / path
    with suppress(InputError):
        if path.endswith((".txt", ".log")):
            log = decode_mixed_output(full, plain_text(decode_text(raw).text).encode())[0]
        else:
            log = decode_document(full, raw)
        if importer := next((importer for importer in IMPORTERS if importer.recognises(log)), None):
            return max((run.messages for run in importer.read(log).runs), key=len, default=())
    return ()


def own_log(document: Document, notes: list[Note], logs: str, *others: str) -> tuple[Message, ...]:
    """The transcript that an agent wrote in its own format: the longest under the folder `logs` or among `others`."""
    episodes = [name for name in document.folder.names(logs) if re.fullmatch(r"episode-\d{1,9}/", name)]
    if episodes:
        folders = [logs + name for name in sorted(episodes, key=lambda name: int(name[8:-1]))]
        texts = [[text_in(document.folder, f + name) for name in _EPISODE_FILES] for f in folders]
        return episode_messages([(prompt or "", as_json if text is None else text) for prompt, text, as_json in texts])
    paths = [*list(_logs_under(document.folder, logs))[:_MOST_LOGS], *others]
    found = max((_messages_in(document, path) for path in paths), key=len, default=())
    if not found:
        notes.append(Note("a trial with no agent's log in a known format gives its outcome alone"))
    return found
