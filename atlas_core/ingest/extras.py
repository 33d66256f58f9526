"""The import pipeline's step for what exports hold beside their runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from atlas_core.importers.base import Reading
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.relabelling import follow_procedures
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.workspace import Workspace
from atlas_core.store import catalogue
from atlas_core.store.extras.merging import StoredExport, merge_extras
from atlas_core.store.imported_samples import record_unrecorded
from atlas_core.text import counted


def collect(export: StoredExport, reading: Reading, keys: Sequence[int]) -> None:
    """Adds one part of a file, whose runs were stored under `keys`."""
    assert reading.extras
    export.sealed |= reading.extras.sealed
    export.headers += reading.extras.headers
    export.of_runs |= {keys[n]: extras for n, extras in reading.extras.of_runs.items()}
    export.procedures |= {keys[n]: name for n, name in reading.extras.procedures.items()}
    for key, run in zip(keys, reading.runs, strict=True):
        for check in run.checks:
            if check.random_sample:
                export.chances.setdefault((check.labeller, check.taxonomy), {})[key] = check.chance


def _procedure_notes(workspace: Workspace, stated: Mapping[int, str], added: Sequence[str]) -> list[str]:
    """On the runs that are now labelled otherwise than before. `stated` has each run's procedure in its file."""
    with workspace.ready().read() as connection:
        now = {key: name for *_, name, keys in catalogue.runs_by_procedure(connection) for key in keys}
    others = Counter(name for key, name in now.items() if name in added and key not in stated)
    changed = Counter((name, now[key]) for key, name in stated.items() if now.get(key, name) != name)
    return [
        *(
            f"The procedure {name!r} also fits {counted(runs, 'other run')}, which the rules labelled again."
            for name, runs in sorted(others.items())
        ),
        *(
            f"The procedure of {counted(runs, 'run')} was {old!r} and is {new!r} here, so the rules' labels may differ."
            for (old, new), runs in changed.items()
        ),
    ]


def store_extras(
    workspace: Workspace, exports: Mapping[str, StoredExport], options: ImportOptions, summary: ImportSummary
) -> ImportOptions:
    """Stores those of each file, by its name. Returns the options with the procedures that came."""
    if not exports:
        return options
    added: list[str] = []
    with workspace.ready().write() as connection:
        for name, export in exports.items():
            merged = merge_extras(connection, export)
            added += merged.procedures
            if merged.added:
                summary.lines.append(f"{name}: with the runs came {', '.join(merged.added)}.")
            summary.lines += [f"{name}: {note}." for note in merged.notes]
        if any(export.sealed and export.chances for export in exports.values()):
            record_unrecorded(connection, of_stored_runs=False)  # an earlier release's export holds no samples
        options = replace(options, procedures=catalogue.stored_procedures(connection))
    if added:  # the workers labelled the runs before these were known
        follow_procedures(workspace, added)
    stated = {key: name for export in exports.values() for key, name in export.procedures.items()}
    if stated or added:
        summary.lines += _procedure_notes(workspace, stated, added)
    return options
