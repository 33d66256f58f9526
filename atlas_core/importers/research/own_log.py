"""Finds the log of the agent among a research run's files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.json_text import decode_document, loads_or_text
from atlas_core.importers import general
from atlas_core.importers.base import Note
from atlas_core.importers.research.artifacts import Artifacts, Unreadable
from atlas_core.importers.research.harnesses import MLR_AGENT, MLR_LOG, RESEARCH_CLAW_BENCH, harness_of
from atlas_core.importers.research.transcripts.logs import NO_LOG, split_log, unsplit_log
from atlas_core.records import Run

_PLACES = ("", "logs", "log")
_ENDINGS = (".json", ".jsonl", ".log", ".txt", ".md")
_AGENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli", "aider": "aider"}
# Such a file is the agent's log even where no reader knows its form. A plain `log.txt` is an experiment's.
_LOG_NAME = re.compile(
    r"_?(?:(?:claude|codex|gemini|aider|agent)(?:[_-](?:code|cli))?(?:[_.-](?:log|output|console)\.\w+|\.log)"
    r"|(?:transcript|trajectory)\.\w+|(?:messages|conversation|chat_history)\.jsonl?)"
)
_MOST_FILES = 200


class OwnLog(NamedTuple):
    file: str  # empty if the run has none
    run: Run  # as far as the log describes it
    notes: list[Note]
    unsplit: bool = False


def _texts(artifacts: Artifacts) -> Iterator[tuple[str, str, bool]]:
    """Each file that may be the log, with its text and whether it is named or shaped like one."""
    names = [name for name in artifacts.files if name.rpartition("/")[0] in _PLACES and name.endswith(_ENDINGS)]
    for name in names[:_MOST_FILES]:
        with suppress(Unreadable):
            text = artifacts.whole_text(name)
            if name == "output.json" and harness_of(artifacts.names) == RESEARCH_CLAW_BENCH:
                lines = loads_or_text(text)
                is_lines = isinstance(lines, list) and all(isinstance(line, str) for line in lines)
                yield name, "\n".join(lines) if is_lines else text, True
            elif not name.endswith(".md") or re.search("aider|transcript", name):
                yield name, text, bool(_LOG_NAME.fullmatch(name.rpartition("/")[2].lower()))


def _conversation(text: str, path: PurePath, agent: str) -> Run | None:
    """A harness's own loop often saves the messages that it sent to the model's API."""
    with suppress(InputError):
        document = decode_document(path, text.encode())
        reader = next((importer for importer in general.IMPORTERS if importer.recognises(document)), None)
        runs = reader.read(document).runs if reader else []
        if len(runs) == 1:
            return replace(runs[0], agent=agent or runs[0].agent)
    return None


def own_log(artifacts: Artifacts, folder: PurePath) -> OwnLog:
    """The longest log that can be split into steps, or else one that is named as a log."""
    found, is_mlr = [], harness_of(artifacts.names) == MLR_AGENT
    for name, text, is_named in _texts(artifacts):
        notes: list[Note] = []
        agent = next((agent for word, agent in _AGENTS.items() if word in name.lower()), "")
        if is_mlr and (coder := MLR_LOG.fullmatch(name)):
            agent, is_named = agent or coder[1], True
        path = folder / name
        if run := split_log(text, path, agent, notes) or (is_named and _conversation(text, path, agent)):
            found.append(OwnLog(name, run, notes))
        elif is_named:
            run = replace(unsplit_log(text, notes), agent=agent or NO_LOG.agent)
            found.append(OwnLog(name, run, notes, unsplit=bool(run.messages)))
    if not found:
        return OwnLog("", NO_LOG, [Note("it has no log, so judges see its report and files alone")])
    best = max(found, key=lambda log: (len(log.run.messages), not log.unsplit))
    if others := [log.file for log in found if log is not best and log.run.messages]:
        best.notes.append(Note(f"its transcript is {best.file}; other logs count as files: {', '.join(others)}"))
    return best
