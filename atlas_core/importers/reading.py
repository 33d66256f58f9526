"""One file to its runs, with the best names that can be found for them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.importers import IMPORTERS
from atlas_core.importers.base import Importer, Note, Reading, system_name
from atlas_core.importers.decoding import decode_document
from atlas_core.importers.files import File, is_log_name
from atlas_core.importers.public_files import public_file
from atlas_core.importers.table_file import TableFile, is_table
from atlas_core.records import Run

_NAMES = ("benchmark", "suite", "condition", "model", "agent", "task_id")


def _unrecognised(importers: Sequence[Importer]) -> InputError:
    names = ", ".join(importer.name for importer in importers)
    return InputError(f"it holds no runs in a known format ({names}). docs/importing.md describes each")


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


def read_file(file: File, importers: Sequence[Importer], overrides: Mapping[str, str]) -> Reading | TableFile | None:
    """The file's runs, or None for an unrelated file that merely lay in a folder or archive."""
    if file.problem:
        raise InputError(file.problem)
    if file.content is None:
        return None
    if importers is IMPORTERS and is_table(file.name, file.content):
        return TableFile(file.name, file.content, file.named)
    try:
        document = dataclasses.replace(decode_document(file.path, file.content), folder=file.folder)
    except InputError:
        if is_log_name(file.name) or (file.named and file.content.lstrip()[:1] in b"[{"):
            raise
        if file.named:
            raise _unrecognised(importers) from None
        return None
    importer = next((importer for importer in importers if importer.recognises(document)), None)
    if importer is None:
        if file.named:
            raise _unrecognised(importers)
        return None
    reading = importer.read(document)
    if reading.runs and importer.name != "atlas":
        _with_public_names(reading)
    reading.runs = [
        _storable(replace(run, source=run.source or file.name, **overrides), f"run {n}")
        for n, run in enumerate(reading.runs, start=1)
    ]
    reading.notes = [note for note in reading.notes if note.about not in overrides]
    return reading
