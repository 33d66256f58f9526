"""One file to its runs, with the best names that can be found for them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.decoding import decode_document, decode_printed
from atlas_core.files.finding import File, is_log_name
from atlas_core.importers import IMPORTERS
from atlas_core.importers.base import Document, Importer, Note, Reading, system_name
from atlas_core.importers.general.harbor_trial import is_raw_log_of_trial
from atlas_core.importers.public_files import public_file
from atlas_core.importers.table_file import TableFile, is_table
from atlas_core.records import Run

_NAMES = ("benchmark", "suite", "condition", "model", "agent", "task_id")


def _unrecognised(importers: Sequence[Importer]) -> InputError:
    names = ", ".join(importer.name for importer in importers)
    return InputError(f"it holds no runs in a known format ({names}). docs/formats.md describes each")


def _with_public_names(reading: Reading) -> None:
    """The public files do not say, or say wrongly, which system wrote them."""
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
        text = f"known by its checksum as {model} ({agent})"
        reading.notes.insert(0, Note(text, "model"))
    if known.left_out_because.startswith("the model"):
        reading.notes.append(Note(known.left_out_because, "model"))


def _storable(run: Run, place: str) -> Run:
    for name in _NAMES:
        if not getattr(run, name).strip():
            raise InputError(f"{place}: `{name}` is empty. Give it a value")
    for name in ("trial", "tokens"):
        if abs(getattr(run, name) or 0) >= 2**63:
            raise InputError(f"{place}: `{name}` is too large to be a count. Correct it")
    numbers = {name: getattr(run, name) for name in ("score", "duration_s", "cost")}
    return replace(run, **{name: None for name, value in numbers.items() if value and not math.isfinite(value)})


def _at_threshold(reading: Reading, threshold: float) -> None:
    def judged(run: Run) -> Run:
        if run.score is None or run.outcome == "error":
            return run
        outcome = "success" if run.score >= threshold - 1e-6 else "failure"
        return replace(run, outcome=outcome, threshold=threshold)

    reading.runs = [judged(run) for run in reading.runs]
    reading.notes = [note for note in reading.notes if note.about != "outcome"]
    reading.notes += [Note(f"a score of {threshold:g} or more is a success")] * any(
        run.threshold is not None for run in reading.runs
    )


def _document(file: File) -> Document:
    document = decode_document(file.path, file.content or b"", file.part.lines_before if file.part else 0)
    before = file.part.records_before if file.part else None
    return dataclasses.replace(document, folder=file.folder, named=file.named, records_before=before)


def _importer(document: Document, importers: Sequence[Importer]) -> Importer | None:
    return next((importer for importer in importers if importer.recognises(document)), None)


def _among_other_text(file: File, importers: Sequence[Importer]) -> tuple[Document, Note] | None:
    """A coding agent's events, where `2>&1` or a restart left other lines among them."""
    try:
        document, others = decode_printed(file.path, file.content or b"")
    except InputError:
        return None
    document = dataclasses.replace(document, folder=file.folder, named=file.named)
    if file.part or not others or not ((importer := _importer(document, importers)) and importer.printed):
        return None
    return document, Note(f"lines that are not JSON were left out: {len(others):,}, from line {others[0]}")


def is_separable(first_part: File, importers: Sequence[Importer]) -> bool:
    if is_table(first_part.name, first_part.content or b""):
        return False
    try:
        document = _document(first_part)
        importer = _importer(document, importers)
    except InputError:
        return False
    return importer is not None and importer.separable(document)


def _read(importer: Importer, document: Document, earlier: Mapping[str, int] | None) -> Reading:
    reading = importer.read(dataclasses.replace(document, earlier_records=earlier or {}))
    reading.format = importer.name
    if document.cut:
        place = str(document.cut).partition(":")[0]
        reading.notes.append(Note(f"it is cut short at {place}, so only what comes before was read"))
    return reading


def read_file(
    file: File,
    importers: Sequence[Importer],
    overrides: Mapping[str, str],
    threshold: float | None = None,
    earlier: Mapping[str, int] | None = None,
) -> Reading | TableFile | None:
    """The file's runs, or None for an unrelated file that merely lay in a folder or archive."""
    if file.problem:
        raise InputError(file.problem)
    if file.content is None:
        return None
    if importers is IMPORTERS and not file.part and is_table(file.name, file.content):
        return TableFile(file.name, file.content, file.named)
    expected = file.named or file.part is not None
    notes: list[Note] = []
    try:
        document = _document(file)
    except InputError:
        if found := _among_other_text(file, importers):
            document, *notes = found
        elif is_log_name(file.name) or (expected and file.content.lstrip()[:1] in b"[{"):
            raise
        elif expected:
            raise _unrecognised(importers) from None
        else:
            return None
    importer = _importer(document, importers)
    if importer is None:
        if document.cut and (expected or is_log_name(file.name)):
            raise document.cut
        if expected:
            raise _unrecognised(importers)
        return None
    if importer.name not in ("atif", "atlas") and not file.named and is_raw_log_of_trial(document):
        return Reading([], format=importer.name)  # the trial's ATIF file holds the same run
    reading = _read(importer, document, earlier)
    if reading.runs and importer.name != "atlas":
        _with_public_names(reading)
    reading.runs = [
        _storable(replace(run, source=run.source or file.name, **overrides), f"run {n}")
        for n, run in enumerate(reading.runs, start=1)
    ]
    if file.part and importer.name != "atlas":
        of_file = file.part.file_digest
        reading.runs = [
            replace(run, provenance=run.provenance and replace(run.provenance, file_digest=of_file))
            for run in reading.runs
        ]
    if threshold is not None:
        _at_threshold(reading, threshold)
    reading.notes = [note for note in (*reading.notes, *notes) if note.about not in overrides]
    return reading
