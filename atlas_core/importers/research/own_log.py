"""Finds the log of the agent among a research run's files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.base import Note
from atlas_core.importers.research.artifacts import Artifacts, Unreadable
from atlas_core.importers.research.harnesses import RESEARCH_CLAW_BENCH, harness_of
from atlas_core.importers.research.transcripts.logs import NO_LOG, split_log, unsplit_log
from atlas_core.records import Run

_PLACES = ("", "logs", "log")
_ENDINGS = (".json", ".jsonl", ".log", ".txt", ".md")
_AGENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini-cli", "aider": "aider"}
# Such a file is the agent's log even where no reader knows its form. A plain `log.txt` is an experiment's.
_LOG_NAME = re.compile(
    r"_?(?:(?:claude|codex|gemini|aider|agent)(?:[_-](?:code|cli))?(?:[_.-](?:log|output|console)\.\w+|\.log)"
    r"|(?:transcript|trajectory)\.\w+)"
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


def own_log(artifacts: Artifacts, folder: PurePath) -> OwnLog:
    """The longest log that can be split into steps, or else one that is named as a log."""
    found = []
    for name, text, is_named in _texts(artifacts):
        notes: list[Note] = []
        agent = next((agent for word, agent in _AGENTS.items() if word in name.lower()), "")
        if run := split_log(text, folder / name, agent, notes):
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
