"""What an importer is given and what it returns."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.document import Document as Document
from atlas_core.records import UNNAMED, Labeller, Message, Provenance, Run, digest
from atlas_core.taxonomy import Taxonomy

T = TypeVar("T")
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Note:
    """Something that was assumed. It is dropped once `about`, a field of Run, is known for sure."""

    text: str
    about: str | None = None


@dataclass
class Reading:
    """No runs: the file is a part of another file's run, or a log of none."""

    runs: list[Run]
    notes: list[Note] = field(default_factory=list)
    taxonomies: list[Taxonomy] = field(default_factory=list)
    labellers: list[Labeller] = field(default_factory=list)
    attachments: list[object] = field(default_factory=list)  # joined to their runs once all runs are stored
    format: str = ""  # the importer's name


@dataclass(frozen=True)
class Importer:
    name: str
    recognises: Callable[[Document], bool]
    read: Callable[[Document], Reading]
    # Whether each record of such a file is a run that needs no other, so that a large file can be read in parts.
    separable: Callable[[Document], bool] = lambda document: False
    # Whether it is a program's output, an event on each line, among which other text may have been printed.
    printed: bool = False


class Loose(msgspec.Struct):
    """A part of someone else's format: the fields that we use are checked, the rest ignored."""


def checked(value: object, shape: type[T], place: str, fix: str = "Correct or remove that record") -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}. {fix}") from None


def has_record_with(records: object, *keys: str) -> bool:
    """Whether a list holds such a record anywhere, so that a bad first one is reported, not skipped."""
    return isinstance(records, list) and any(
        isinstance(record, dict) and all(key in record for key in keys) for record in records
    )


def unknown_model(name: str, place: PurePath) -> str:
    """Marked with where it was found, so that two unnamed systems are never pooled."""
    return f"{UNNAMED}{name} #{digest(os.path.normpath(place), 4)})"


def no_model(place: PurePath, notes: list[Note]) -> str:
    """For the runs of one file or folder that name no model."""
    text = "no model is named, so the runs of one file, or of a folder with a file for each, count as one system"
    notes.append(Note(f"{text}; --model names it", "model"))
    return unknown_model(place.name, place)


def place_of_system(document: Document, task: str | None, several: bool, folder: PurePath | None = None) -> PurePath:
    """A file of several runs is one system's, and the file beside it may be another's."""
    if several or document.records_before is not None:
        return document.path.with_name(document.name)
    folder = folder or document.path.parent
    return folder.parent if folder.name == task else folder


def benchmark_or_format(stated: str | None, format_name: str, notes: list[Note]) -> str:
    if not stated:
        notes.append(Note("no benchmark is named, so the format's name is used; --benchmark names it", "benchmark"))
    return stated or format_name


def system_name(model: str, agent: str) -> str | None:
    return None if model.startswith(UNNAMED) else f"{model}\n{agent}"


def opening(messages: Iterable[Message]) -> str:
    """The user's first message, which stays the same as a log grows."""
    return next((message.content for message in messages if message.role == "user"), "")


def identified(runs: Iterable[tuple[Run, object, object]], earlier: Mapping[str, int] | None = None) -> list[Run]:
    """Gives each (run, raw record, lasting facts) its id and fingerprint.

    A run with no id of its own gets one from the lasting facts. Identical records in one file
    are counted apart, because two trials that read alike are still two runs. A `separable` importer passes
    `Document.earlier_records` as `earlier`, so that the count goes on from the file's earlier parts.
    """
    seen: Counter[str] = Counter()
    earlier, result = earlier or {}, []
    for run, raw, lasting in runs:
        fingerprint = digest(raw)
        seen[fingerprint] += 1
        run_id = run.run_id or digest([lasting, earlier.get(fingerprint, 0) + seen[fingerprint]], 16)
        provenance = Provenance(run_id, fingerprint, system=system_name(run.model, run.agent))
        # An edited export's id is no longer known to be unique once it is changed or removed.
        own_id = run.provenance.base_id if run.provenance else run.run_id
        result.append(replace(run, run_id=run_id, provenance=provenance, unique_id=run.unique_id and run_id == own_id))
    file_digest = digest(sorted(run.provenance.fingerprint for run in result if run.provenance), 16)
    return [
        replace(run, provenance=replace(run.provenance, file_digest=file_digest)) for run in result if run.provenance
    ]
