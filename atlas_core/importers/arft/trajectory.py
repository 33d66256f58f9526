"""ARFT's trajectories: one JSON object with the harness's whole log as a string, the report and the score."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.json_text import loads_or_text
from atlas_core.importers import coding
from atlas_core.importers.arft import layout
from atlas_core.importers.arft.artifacts import Artifacts, DiskArtifacts, archived_artifacts
from atlas_core.importers.arft.text_logs import codex_messages, gemini_messages
from atlas_core.importers.arft.tracing import trace_numbers
from atlas_core.importers.base import Document, Importer, Loose, Note, Reading, checked, identified, unknown_model
from atlas_core.importers.coding import claude_code
from atlas_core.importers.secrets import safe_details
from atlas_core.records import UNNAMED, Message, Origin, ResearchFacts, Run
from atlas_core.text import counted

BENCHMARK = "autoresearch"
_HARNESSES = {"claude_log": "claude-code", "gemini_log": "gemini-cli", "codex_log": "codex"}
_RAW_EVENTS = "----- RAW stream-json -----"


@dataclass(frozen=True)
class FoundFolder:
    """A run's artifact folder that this import found on disk. A log can never name one."""

    fingerprint: str
    sweep: str
    path: Path
    files_digest: str


class _Trajectory(Loose):
    task_id: str | int
    claude_log: str | None = None
    gemini_log: str | None = None
    codex_log: str | None = None
    decision: Any = None
    report_md: str | None = None
    reward: float | None = None
    reason: str | None = None
    dims: Any = None
    wall_clock_s: float | None = None
    origin: Origin = "measured"  # our own addition


def _recognises(document: Document) -> bool:
    return isinstance(document.value, dict) and any(field in document.value for field in _HARNESSES)


def _from_events(field: str, log: str, document: Document, notes: list[Note]) -> list[Run]:
    """A banner may come first, and a run that was killed leaves half a line."""
    lines = enumerate(log.rpartition(_RAW_EVENTS)[2].split("\n"), start=1)
    values = {number: loads_or_text(line) for number, line in lines if line.lstrip().startswith("{")}
    events = {number: value for number, value in values.items() if isinstance(value, dict)}
    embedded = Document(document.path, list(events.values()), list(events))
    reader = next((importer for importer in coding.IMPORTERS if events and importer.recognises(embedded)), None)
    if field == "claude_log" and any(event.get("type") == "assistant" for event in events.values()):
        reader = claude_code.IMPORTER  # the field's name is enough, even if the log lacks its usual keys
    if reader is None:
        return []
    if broken := len(values) - len(events):
        notes.append(Note(f"left out {counted(broken, 'line')} of broken JSON in its log"))
    try:
        return reader.read(embedded).runs
    except InputError as error:
        raise InputError(f"in its log, {error}") from None


def _run_from_log(field: str, log: str, document: Document, notes: list[Note]) -> Run:
    """The run as far as its embedded log describes it."""
    blank = Run(BENCHMARK, UNNAMED, "", "unscored")
    # Codex's console may quote another agent's events in a command's output, so it is tried first.
    if field == "codex_log" and (messages := codex_messages(log)):
        return replace(blank, messages=tuple(messages))
    if sessions := _from_events(field, log, document, notes):
        whole = tuple(message for session in sessions for message in session.messages)
        return sessions[0] if len(sessions) == 1 else replace(blank, task=sessions[0].task, messages=whole)
    if messages := gemini_messages(log):
        return replace(blank, messages=tuple(messages))
    if not log.strip():
        notes.append(Note("its log is empty"))
        return blank
    notes.append(Note("its log is in no known form, so it is kept as one text, without steps"))
    return replace(blank, messages=(Message("system", log, scripted=True),))


def _artifacts(document: Document) -> Artifacts | None:
    if document.path.parent.name != layout.TRAJECTORIES or not layout.is_plain_name(document.stem):
        return None
    place = f"../{layout.ARTIFACTS}/{document.stem}"
    if not document.folder.names(place):  # asked through the folder, so that files which come later are noticed
        return None
    if (sweep := document.folder.on_disk("..")) is None:
        found = archived_artifacts(document.folder, place)
    elif folder := layout.artifact_folder(sweep, document.stem):
        found = DiskArtifacts(folder)
    else:
        return None
    return found if found.files else None


def _sweep(document: Document) -> str:
    folder = document.folder.on_disk() or document.path.parent
    if folder.name == layout.TRAJECTORIES:
        return folder.parent.name
    return folder.name if "__" in folder.name else ""


def _read(document: Document) -> Reading:
    stated = checked(document.value, _Trajectory, "the trajectory", "Correct it: docs/research.md lists the fields")
    present = [field for field in _HARNESSES if field in document.value]
    field = next((field for field in present if getattr(stated, field)), present[0])
    notes: list[Note] = []
    logged = _run_from_log(field, (getattr(stated, field) or "").replace("\r\n", "\n"), document, notes)
    sweep = _sweep(document)
    model, suite = layout.model_and_suite(sweep)
    if "__" not in sweep and not logged.model.startswith(UNNAMED):
        model = logged.model
    elif "__" not in sweep or not model:
        notes.append(Note("no folder named <model>__<suite> holds it: name the model with --model", "model"))
        model = unknown_model(sweep or "research run", document.path.parent)
    reason = stated.reason or ""
    is_score = not reason or reason.startswith("soft")
    details = {"reason": reason, "dims": stated.dims, "reward": None if is_score else stated.reward}
    run = Run(
        BENCHMARK,
        model,
        str(stated.task_id),
        "unscored",  # ARFT sets no reward at which a run has succeeded
        suite=suite,
        agent=_HARNESSES[field],
        score=stated.reward if is_score else None,
        termination=logged.termination,
        duration_s=stated.wall_clock_s,
        cost=logged.cost,
        tokens=logged.tokens,
        origin=stated.origin,
        details=safe_details({name: value for name, value in details.items() if value not in (None, "")}),
        task=logged.task,
        policy=logged.policy,
        messages=logged.messages,
    )
    artifacts, report = _artifacts(document), stated.report_md or ""
    numbers = trace_numbers(report, run, artifacts) if artifacts else None
    facts = ResearchFacts(report, stated.decision, sweep, document.stem, numbers)
    reading = Reading(identified([(replace(run, research=facts), document.value, (BENCHMARK, run.task_id))]), notes)
    if isinstance(artifacts, DiskArtifacts) and (provenance := reading.runs[0].provenance):
        reading.attachments.append(FoundFolder(provenance.fingerprint, sweep, artifacts.root, artifacts.files_digest))
    elif artifacts:
        notes.append(Note("a judge cannot open files in an archive: unpack it, and run `atlas artifacts FOLDER`"))
    return reading


IMPORTER = Importer("arft", _recognises, _read)
