"""Step 3 of an import: gives a file's runs their names, source, outcome and collection, and masks their secrets."""

import math
from typing import TypeVar

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.failure_modes import source_outcome
from atlas_core.files.folders import ArchiveFolder
from atlas_core.importers import atlas_jsonl
from atlas_core.importers.arft.classification import Classification
from atlas_core.importers.arft.trajectory import FoundFolder
from atlas_core.importers.base import Note, Reading, system_name
from atlas_core.importers.masking import Secrets, masked
from atlas_core.importers.public_files import public_file
from atlas_core.ingest.finding import File, is_packed
from atlas_core.ingest.jobs.results import join_job
from atlas_core.ingest.options import ImportOptions
from atlas_core.records import Run

T = TypeVar("T")
_REQUIRED = ("benchmark", "suite", "condition", "model", "agent", "task_id")


def assemble(reading: Reading, file: File, options: ImportOptions) -> None:
    """Changes `reading` in place. Names must be final before labelling, since they choose the procedure."""
    if reading.runs and reading.format != atlas_jsonl.IMPORTER.name:  # an export has its names and digests already
        _apply_public_names(reading)
        if file.job:
            join_job(reading, file.job)
        options.layout.apply(reading, file.location)
        if file.part:
            reading.runs = [_with_file_digest(run, file.part.file_digest) for run in reading.runs]
    runs = (replace(run, source=run.source or file.name, **options.names) for run in reading.runs)
    reading.runs = [options.aliases.run(_validated(run, f"run {n}")) for n, run in enumerate(runs, start=1)]
    reading.notes = [note for note in reading.notes if note.about not in options.names]
    _drop_passing_folders(reading, file)
    if options.threshold is not None:
        _apply_threshold(reading, options.threshold)
    if options.collection:
        reading.runs = [replace(run, collections=(options.collection,)) for run in reading.runs]
    if not options.keep_secrets:  # after the runs were identified, so that masking cannot change which runs they are
        _mask_secrets(reading)


def _drop_passing_folders(reading: Reading, file: File) -> None:
    """An upload and an archive inside another are gone after the import, so a judge could not open them."""
    for found in [each for each in reading.attachments if isinstance(each, FoundFolder)]:
        source = file.input
        if source and not source.temporary:
            if not isinstance(file.folder, ArchiveFolder):
                continue
            inner = found.path.parts[len(source.path.absolute().parts) :]
            if source.path.is_file() and not any(part == ".." or is_packed(part) for part in inner):
                continue
        reading.attachments.remove(found)
        reading.notes.append(Note("its files are not kept: to let a judge open them, run `atlas artifacts PATH`"))


def _mask_secrets(reading: Reading) -> None:
    def counting(value: T) -> T:
        found: Secrets = {}  # each run's own, so that a run is the same whichever file or part holds it
        value = masked(value, found)
        reading.secrets |= set(found)
        return value

    reading.runs = [counting(run) for run in reading.runs]
    reading.attachments = [counting(x) if isinstance(x, Classification) else x for x in reading.attachments]
    if extras := reading.extras:
        extras.headers = [counting(header) for header in extras.headers]
        extras.of_runs = {n: counting(each) for n, each in extras.of_runs.items()}


def _apply_public_names(reading: Reading) -> None:
    """The public files do not say, or say wrongly, which system wrote them. They are known by their checksum."""
    first = reading.runs[0]
    known = public_file(first.provenance.file_digest) if first.provenance else None
    if known is None:
        return
    model, agent = known.model, known.agent
    settled = ("model", "agent", "suite") if known.suite else ("model", "agent")
    assumed = any(note.about in settled for note in reading.notes)
    # What the file itself states is kept, since a part of the file would state the same.
    stated = system_name(model, agent) if assumed else system_name(first.model, first.agent)
    reading.runs = [
        replace(
            run,
            model=model,
            agent=agent,
            suite=known.suite or run.suite,
            simulator=known.simulator or None,
            provenance=run.provenance and replace(run.provenance, system=stated),
        )
        for run in reading.runs
    ]
    reading.notes = [note for note in reading.notes if note.about not in settled]
    if assumed or (model, agent) != (first.model, first.agent):
        reading.notes.insert(0, Note(f"known by its checksum as {model} ({agent})", "model"))
    if known.left_out_because.startswith("the model"):
        reading.notes.append(Note(known.left_out_because, "model"))


def _with_file_digest(run: Run, file_digest: str) -> Run:
    return replace(run, provenance=run.provenance and replace(run.provenance, file_digest=file_digest))


def _validated(run: Run, place: str) -> Run:
    """Refuses what the database cannot hold. A NaN or an infinity becomes None."""
    for name in _REQUIRED:
        if not getattr(run, name).strip():
            raise InputError(f"{place}: `{name}` is empty. Give it a value")
    for name in ("trial", "tokens"):
        if abs(getattr(run, name) or 0) >= 2**63:
            raise InputError(f"{place}: `{name}` is too large to be a count. Correct it")
    numbers = {name: getattr(run, name) for name in ("score", "duration_s", "cost")}
    return replace(run, **{name: None for name, value in numbers.items() if value and not math.isfinite(value)})


def _apply_threshold(reading: Reading, threshold: float) -> None:
    def graded(run: Run) -> Run:
        if run.score is None or source_outcome(run) == "error":
            return run
        outcome = "success" if run.score >= threshold - 1e-6 else "failure"
        return replace(run, outcome=outcome, threshold=threshold, failure_mode=None)

    reading.runs = [graded(run) for run in reading.runs]
    reading.notes = [note for note in reading.notes if note.about != "outcome"]
    if any(run.threshold is not None for run in reading.runs):
        reading.notes.append(Note(f"a score of {threshold:g} or more is a success"))
