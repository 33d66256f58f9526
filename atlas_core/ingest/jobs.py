"""The work that an import hands to other processes: reading files, and labelling runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.files.finding import File
from atlas_core.files.folders import OutOfReach, Stamp
from atlas_core.importers import importers_for
from atlas_core.importers.base import Reading
from atlas_core.importers.reading import read_file
from atlas_core.importers.table_file import TableFile
from atlas_core.labellers import labelled
from atlas_core.procedure import Procedure
from atlas_core.records import Run


@dataclass(frozen=True)
class Plan:
    """How to import."""

    format: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)  # those that flags gave
    collection: str | None = None
    threshold: float | None = None
    procedures: Sequence[Procedure] = ()
    renamed: Callable[[Run], Run] | None = None  # before labelling, since names choose the procedure


@dataclass(frozen=True)
class Prepared:
    """What came of one file. Its runs travel apart, as JSON, which is ten times quicker than pickling them."""

    content: Reading | TableFile | InputError | None
    runs: bytes = b"[]"
    consulted: Mapping[str, Stamp] = field(default_factory=dict)


def packed(runs: Sequence[Run]) -> bytes:
    return msgspec.json.encode(runs)


def unpacked(runs: bytes) -> list[Run]:
    return msgspec.json.decode(runs, type=list[Run])


def label_packed(runs: bytes, procedures: Sequence[Procedure]) -> bytes:
    return packed([labelled(run, procedures) for run in unpacked(runs)])


def prepare(file: File, plan: Plan, earlier: Mapping[str, int] | None = None) -> Prepared:
    """`earlier` counts the records in the earlier parts of the file, by fingerprint."""
    try:
        content = read_file(file, importers_for(plan.format), plan.names, plan.threshold, earlier)
        if not isinstance(content, Reading):
            return Prepared(content, consulted=file.folder.consulted)
        runs = [replace(run, collections=(plan.collection,)) if plan.collection else run for run in content.runs]
        runs = list(map(plan.renamed, runs)) if plan.renamed else runs
        content.runs = []
        return Prepared(content, packed([labelled(run, plan.procedures) for run in runs]), file.folder.consulted)
    except InputError as error:
        return Prepared(error)
    except Exception as error:  # one odd file must not end an import of thousands
        return Prepared(unexpected(error))


def unexpected(error: Exception) -> InputError:
    cause = f"{type(error).__name__}: {str(error)[:200]}"
    return InputError(f"it holds something that Agent Atlas did not expect ({cause}). Please report this")


def prepare_all(files: Sequence[File], plan: Plan) -> list[Prepared] | None:
    """None where this machine cannot see a folder that a reader needs."""
    try:
        return [prepare(file, plan) for file in files]
    except OutOfReach:
        return None
