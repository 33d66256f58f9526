"""ARFT's trajectories: one JSON object with the harness's whole log as a string, the report and the score."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from atlas_core.files.folders import ArchiveFolder
from atlas_core.importers.arft import layout
from atlas_core.importers.base import Document, Importer, Loose, Note, Reading, checked, identified, unknown_model
from atlas_core.importers.research.artifacts import ArchivedArtifacts, Artifacts, DiskArtifacts
from atlas_core.importers.research.results.tracing import trace_numbers
from atlas_core.importers.research.transcripts.logs import split_log, unsplit_log
from atlas_core.importers.secrets import safe_details
from atlas_core.records import UNNAMED, Origin, ResearchFacts, Run

BENCHMARK = "autoresearch"
_HARNESSES = {"claude_log": "claude-code", "gemini_log": "gemini-cli", "codex_log": "codex"}


@dataclass(frozen=True)
class FoundFolder:
    """A run's artifact folder that this import found, on disk or in an archive. A log can never name one."""

    fingerprint: str
    sweep: str
    path: Path
    files_digest: str


def attach_folder(reading: Reading, artifacts: Artifacts) -> None:
    """Has the reading's one run linked to its files, and says which of them judges will not get."""
    (run,) = reading.runs
    assert run.provenance and run.research
    found = FoundFolder(run.provenance.fingerprint, run.research.sweep, artifacts.root, artifacts.files_digest)
    reading.attachments.append(found)
    if artifacts.reviews:
        reading.notes.append(Note(f"reviews and scores are withheld from judges: {', '.join(artifacts.reviews)}"))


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


def _artifacts(document: Document) -> Artifacts | None:
    if document.path.parent.name != layout.TRAJECTORIES or not layout.is_plain_name(document.stem):
        return None
    place = f"../{layout.ARTIFACTS}/{document.stem}"
    if not document.folder.names(place):  # asked through the folder, so that files which come later are noticed
        return None
    found: Artifacts
    if isinstance(document.folder, ArchiveFolder):
        found = ArchivedArtifacts(document.folder, place, document.path.parents[1] / layout.ARTIFACTS / document.stem)
    elif (sweep := document.folder.on_disk("..")) and (folder := layout.artifact_folder(sweep, document.stem)):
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
    log = (getattr(stated, field) or "").replace("\r\n", "\n")
    split = split_log(log, document.path, _HARNESSES[field], notes)
    logged = split or unsplit_log(log, notes)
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
        calls_recorded=bool(split) or logged.calls_recorded,
    )
    artifacts, report = _artifacts(document), stated.report_md or ""
    numbers = trace_numbers(report, run, artifacts) if artifacts else None
    facts = ResearchFacts(report, stated.decision, sweep, document.stem)
    facts = replace(facts, numbers=numbers, log_unsplit=not split and bool(logged.messages))
    reading = Reading(identified([(replace(run, research=facts), document.value, (BENCHMARK, run.task_id))]), notes)
    if artifacts:
        attach_folder(reading, artifacts)
    return reading


IMPORTER = Importer("arft", _recognises, _read)
