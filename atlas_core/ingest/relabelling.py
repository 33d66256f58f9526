"""Applies today's rules and procedures to runs that are already stored."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from atlas_core.ingest.jobs import label_packed, packed, unpacked
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.workers import Workers
from atlas_core.ingest.workspace import Workspace
from atlas_core.labellers import LABELLERS, labelled
from atlas_core.records import Run
from atlas_core.store import catalogue
from atlas_core.store.identity import in_stored_order
from atlas_core.store.run_rows import delete_runs, insert_runs, load_runs


def relabel(workspace: Workspace, options: Mapping[str, Any], workers: Workers, progress: Progress) -> dict[str, int]:
    procedures, batches = workspace.own_procedures(), workspace.key_batches(options)
    counts = {"changed": 0, "unchanged": 0, "without_transcript": 0}

    def calls() -> Iterator[tuple[dict[int, Run], Callable[[], bytes]]]:
        for keys in batches:
            runs = {key: run for key, run in workspace.load(keys).items() if run.messages}
            counts["without_transcript"] += len(keys) - len(runs)
            yield runs, partial(label_packed, packed(list(runs.values())), procedures)

    for n, (old, result) in enumerate(workers.results(calls())):
        progress(n / len(batches), "")
        new = dict(zip(old, map(in_stored_order, unpacked(result)), strict=True))
        changed = [key for key in new if new[key] != old[key]]
        counts["changed"] += len(changed)
        counts["unchanged"] += len(new) - len(changed)
        if not changed:
            continue
        with workspace.ready().write() as connection:
            # A run that got a label meanwhile is labelled again as it is now, so that the label stays.
            current = {
                key: new[key] if run == old[key] else in_stored_order(labelled(run, procedures))
                for key, run in load_runs(connection, changed).items()
            }
            delete_runs(connection, list(current))
            insert_runs(connection, current)
            catalogue.put_labellers(connection, LABELLERS)
    return counts
