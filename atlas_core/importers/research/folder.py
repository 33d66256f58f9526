"""Reads one research run from its folder."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.archives import ARCHIVE_ENDING
from atlas_core.importers.arft.trajectory import attach_folder
from atlas_core.importers.base import Document, Importer, Note, Reading, identified
from atlas_core.importers.chat import as_number, as_text
from atlas_core.importers.research.artifacts import Artifacts, Unreadable, artifacts_in
from atlas_core.importers.research.harnesses import harness_of, report_of
from atlas_core.importers.research.names import json_object, run_names, run_record
from atlas_core.importers.research.own_log import own_log
from atlas_core.importers.research.results.tracing import trace_numbers
from atlas_core.records import ResearchFacts, Run, Task, digest

_TASK_FILES = ("task.md", "TASK.md", "INSTRUCTIONS.md", "workspace/INSTRUCTIONS.md", "instructions.md", "task.txt")
_INPUT = re.compile(r"^[ \t]*\\(?:input|include)\{([^{}\n]{1,200})\}", re.MULTILINE)
_TELLING_WORDS = 50  # a shorter report may be a stub that several runs share


@dataclass(frozen=True)
class RunFolder:
    """The value of a Document whose path is a run's folder."""

    location: PurePath  # the path that names come from, of which an upload's temporary folder is no part


def _report_file(artifacts: Artifacts, folder_name: str) -> str | None:
    """A coding agent may leave the results, and so the report, in its own working folder."""
    inner = (
        folder + found
        for folder in artifacts.names()
        if folder.endswith("/") and folder != "related_work/"
        if (found := report_of(artifacts.names_below(folder), "", is_run=False))
    )
    return report_of(artifacts.names, folder_name, is_run=True) or next(inner, None)


def _report(artifacts: Artifacts, name: str | None, notes: list[Note]) -> str:
    if name is None:
        notes.append(Note("it has no report"))
        return ""

    def included(command: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), command[1].removesuffix(".tex") + ".tex"))
        with suppress(Unreadable):
            return artifacts.text(path)
        return command[0]

    try:
        text = artifacts.text(name)
    except Unreadable as error:
        raise InputError(f"its report, {name}, cannot be read: {error}. Replace the file") from None
    if not text.strip():
        notes.append(Note(f"its report, {name}, holds no text"))
    return _INPUT.sub(included, text) if name.lower().endswith(".tex") else text


def _task(artifacts: Artifacts, logged: Run) -> Task:
    for name in _TASK_FILES:
        with suppress(Unreadable):
            return Task(artifacts.text(name).strip())
    stated = as_text(json_object(artifacts, "prompt.json").get("task_description"))
    return Task(stated) if stated else logged.task


def _run_id(report: str, run: Run, folder_name: str, artifacts: Artifacts) -> str:
    """From the report and the log's outline. Paths and addresses are left out, since a published copy may hide them."""
    words = [word for word in report.split() if "/" not in word and "@" not in word]
    outline = [(message.role, [call.name for call in message.tool_calls]) for message in run.messages]
    if len(words) >= _TELLING_WORDS:
        return digest([words, outline, ""], 16)
    # With no steps either, only their files tell two systems' attempts at a task apart.
    sizes = [(name, artifacts.entries[name].size) for name in artifacts.files] if len(outline) < 2 else []
    return digest([words, outline, folder_name, sizes], 16)


def _read(document: Document) -> Reading:
    artifacts = artifacts_in(document.folder, document.path)
    folder = PurePath(ARCHIVE_ENDING.sub("", f"{document.value.location.as_posix()}/"))
    log = own_log(artifacts, folder)
    logged, notes = log.run, log.notes
    report_file = _report_file(artifacts, folder.name)
    report = _report(artifacts, report_file, notes)
    facts = ResearchFacts(
        report, stem=folder.name, report_file=report_file or "", log_file=log.file, log_unsplit=log.unsplit
    )
    harness = harness_of(artifacts.names)
    names = run_names(folder, harness, artifacts, logged, notes)
    run = Run(
        names["benchmark"],
        names["model"],
        names["task_id"],
        "unscored",
        run_id=_run_id(report, logged, folder.name, artifacts),
        unique_id=True,
        agent=names["agent"],
        termination=logged.termination,
        duration_s=as_number(run_record(artifacts).get("duration_seconds")) or logged.duration_s,
        cost=logged.cost,
        tokens=logged.tokens,
        task=_task(artifacts, logged),
        policy=logged.policy,
        messages=logged.messages,
        calls_recorded=logged.calls_recorded,
        research=facts,
    )
    run = replace(run, research=replace(facts, numbers=trace_numbers(report, run, artifacts)))
    reading = Reading(identified([(run, run.run_id, None)]), notes)
    attach_folder(reading, artifacts)
    return reading


IMPORTER = Importer("research-folder", lambda document: isinstance(document.value, RunFolder), _read)
