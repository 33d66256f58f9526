"""Applies today's rules, procedures and plugins to runs that are already stored."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.parallel import decode_runs, encode_runs
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workers import Workers
from atlas_core.ingest.workspace import Workspace, in_batches
from atlas_core.labellers import diagnosed
from atlas_core.procedure import procedure_at
from atlas_core.records import Run
from atlas_core.store import catalogue
from atlas_core.store.failure_modes import failed_without_fault, fill_diagnoses
from atlas_core.store.identity import in_stored_order
from atlas_core.store.passing_files import outdated_passing_files
from atlas_core.store.run_rows import delete_runs, insert_runs, load_runs
from atlas_core.store.table_runs import replace_runs


def relabel(
    workspace: Workspace, batches: Sequence[Sequence[int]], options: ImportOptions, workers: Workers, progress: Progress
) -> dict[str, int]:
    """Each batch of run keys is one transaction. Returns how many runs changed, did not, and had no transcript."""
    counts = {"changed": 0, "unchanged": 0, "without_transcript": 0}

    def calls() -> Iterator[tuple[dict[int, Run], Callable[[], bytes]]]:
        for keys in batches:
            runs = {key: run for key, run in workspace.load(keys).items() if run.messages or run.evidence}
            counts["without_transcript"] += len(keys) - len(runs)
            yield runs, partial(_label_encoded, encode_runs(list(runs.values())), options)

    for n, (old, result) in enumerate(workers.results(calls())):
        progress(n / len(batches), "")
        new = dict(zip(old, map(in_stored_order, decode_runs(result)), strict=True))
        changed = [key for key in new if new[key] != old[key]]
        counts["changed"] += len(changed)
        counts["unchanged"] += len(new) - len(changed)
        if not changed:
            continue
        with workspace.ready().write() as connection:
            # A run that got a label meanwhile is labelled again as it is now, so that the label stays.
            current = {
                key: new[key] if run == old[key] else in_stored_order(options.label(run))
                for key, run in load_runs(connection, changed).items()
            }
            delete_runs(connection, list(current))
            insert_runs(connection, current)
            catalogue.put_labellers(connection, options.labellers)
    return counts


def follow_procedures(workspace: Workspace, edited: Collection[str] = ()) -> None:
    """Relabels the runs that another procedure now fits, or an `edited` one, so that no slice mixes two."""
    options = ImportOptions.of(workspace, {})
    with workspace.ready().read() as connection:
        groups = catalogue.runs_by_procedure(connection)
    outdated: list[int] = []
    for benchmark, suite, used, keys in groups:
        fitting = procedure_at(benchmark, suite, options.procedures).name
        if fitting != used or fitting in edited:
            outdated += keys
    relabel(workspace, in_batches(sorted(outdated)), options, Workers(), no_progress)


def add_diagnoses(connection: Connection) -> None:
    """Gives a mode and a fault to each failed run that an earlier release stored. Its labels stay as they are."""
    procedures = catalogue.stored_procedures(connection)
    for keys in in_batches([row["run_key"] for row in failed_without_fault(connection)]):
        runs = load_runs(connection, keys)
        fill_diagnoses(connection, {key: diagnosed(run, procedures) for key, run in runs.items()})


def follow_passing_patches(workspace: Workspace) -> None:
    """Gives failed runs the files of other systems' passing patches, and labels them again if those have changed.

    Labellers see one run at a time. Doing this after each change keeps the order of imports from mattering.
    """
    if not workspace.database.exists():
        return
    with workspace.ready().read() as connection:
        wanted = outdated_passing_files(connection)
    for keys in in_batches(list(wanted)):
        options = ImportOptions.of(workspace, {})
        with workspace.ready().write() as connection:
            runs = {
                key: options.label(replace(run, evidence=replace(run.evidence, passing_files=wanted[key])))
                for key, run in load_runs(connection, keys).items()
                if run.evidence
            }
            replace_runs(connection, runs)
            catalogue.put_labellers(connection, options.labellers)


def _label_encoded(runs: bytes, options: ImportOptions) -> bytes:
    return encode_runs([options.label(run) for run in decode_runs(runs)])
