"""What a results table adds: outcomes for the stored runs that it names, and runs for its other rows."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict, replace

from atlas_core.failure_modes import source_outcome
from atlas_core.importers.base import UNKNOWN
from atlas_core.ingest.jobs.pairing import runs_of_folder
from atlas_core.ingest.jobs.results import SYSTEM_AND_SLICE
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.tables.changes import AMBIGUOUS, CONTRADICTS, NO_MATCH, Problem, TableChanges, placeholder_run
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import (
    RowKey,
    ambiguous_matches,
    by_task,
    differences,
    first_three,
    is_unstated,
    match,
    task_key,
)
from atlas_core.ingest.tables.result_rows import Result, read_results
from atlas_core.ingest.tables.unnumbered import earlier_rows, with_unused_ids
from atlas_core.ingest.tables.unstored import Unstored
from atlas_core.records import BUILT_IN_LABELLERS, Run
from atlas_core.store import table_runs
from atlas_core.store.identity import TASK_IN_LOG
from atlas_core.store.rows import Row
from atlas_core.store.run_rows import load_runs
from atlas_core.text import counted


def with_result(run: Run, result: Result) -> Run:
    """The run with a table's outcome, to be labelled again. A cost or duration from its log is kept."""
    extras = {name: value for name, value in result.extras.items() if not run.messages or getattr(run, name) is None}
    return replace(
        run, outcome=result.outcome, score=result.score, outcome_from=result.source, failure_mode=None, **extras
    )


def joined_outcome(key: int, run: Run, result: Result) -> Row:
    """A row for `table_runs.save_outcomes`. `run` is as its log had it."""
    row = {"run_key": key, "outcome": result.outcome, "score": result.score, "source": result.source}
    return row | {"own_outcome": source_outcome(run)}


def _names_to_fill(run: Row, benchmark: str | None, suite: str | None) -> dict[str, str]:
    given = {"benchmark": None if benchmark == UNKNOWN else benchmark, "suite": suite}
    return {
        name: value for name, value in given.items() if value and value != run[name] and is_unstated(name, run[name])
    }


def with_table_names(run: Run, benchmark: str | None, suite: str | None) -> Run:
    """A log that names no benchmark or suite takes the table's."""
    return replace(run, **_names_to_fill(asdict(run), benchmark, suite))


def shared_names(joined: Sequence[Row]) -> dict[str, str]:
    """The names that these runs have in common.

    A system's rows that have no log take them too. Those are often its failures, which its rate would otherwise lose.
    """
    found = {name: {run[name] for run in joined} for name in SYSTEM_AND_SLICE}
    return {name: values.pop() for name, values in found.items() if len(values) == 1}


def _system_of(key: RowKey) -> tuple[str | None, ...]:
    return tuple(getattr(key, name) for name in SYSTEM_AND_SLICE)


def unjoined_notes(keys: Sequence[RowKey], unscored: Sequence[Row]) -> list[str]:
    """A note on the rows that did not join unscored runs of their tasks because a name differs."""
    of_task = by_task(unscored)
    pairs = [(key, of_task[task][0]) for key in keys if (task := task_key(key.task_id)) in of_task]
    pairs = [(key, run) for key, run in pairs if differences(key, run)]
    if not pairs:
        return []
    key, run = min(pairs, key=lambda pair: len(differences(*pair)))
    differing = ", ".join(f"{name} {getattr(key, name)!r} against {run[name]!r}" for name in differences(key, run))
    return [
        f"{counted(len(pairs), 'row')} did not join unscored runs of the same tasks, whose names differ ({differing}). "
        "If they are the same, give both the same names: import the logs again with --model, --agent or --benchmark"
    ]


def _candidates(
    connection: Connection, keys: Collection[RowKey], source: str, file_digest: str, unstored: Unstored
) -> list[Row]:
    def may_be_own(run: Row) -> bool:
        """Two tables that name no model are of two systems, so another table's results are not candidates."""
        is_own = run["source"] == source or run["file_digest"] == file_digest
        return is_own or not run["placeholder"] or run["outcome"] == "unscored"

    names = {name for key in keys for name in (key.task_id, key.run_id) if name}
    by_names_alone = not (unstored.aliases.pairs or any(key.run_id for key in keys))
    if not by_names_alone:
        unstored.store()
    if models := {key.model for key in keys if key.model}:
        unstored.store_if_fitting(keys)
        return table_runs.candidates(connection, names, models if by_names_alone else ())
    unstored.store_if_fitting(keys, may_be_own)
    runs = table_runs.candidates(connection, names, table=(source, file_digest))
    if not (own := runs_of_folder(runs, source)):
        return list(filter(may_be_own, runs))
    # A table in a job's folder describes that job.
    return runs_of_folder(table_runs.candidates(connection, names), source) if unstored.store_if_fitting(keys) else own


def _corrects_own_row(result: Result, run: Row) -> bool:
    """True if a file of the same name gave the run another outcome or score."""
    return run["outcome_from"] == result.source and (result.outcome, result.score) != (run["outcome"], run["score"])


def _update_matched(
    connection: Connection,
    table: Table,
    matched: Sequence[tuple[RowKey, int, Result, Row]],
    options: ImportOptions,
    changes: TableChanges,
) -> None:
    """Adds to `changes` what each (key, line, result) does to the one run that it matches."""
    results: dict[int, Result] = {}
    names: dict[int, dict[str, str]] = {}
    revised, moved = 0, []
    for key, line, result, run in matched:
        changes.matched.add(run["run_key"])
        changes.collections.update(run["collections"])
        agrees, corrects = result.outcome in (run["outcome"], "unscored"), _corrects_own_row(result, run)
        applies = corrects or (not agrees and (run["outcome"] == "unscored" or options.tables.overwrite_outcomes))
        filled = _names_to_fill(run, key.benchmark or table.benchmark, key.suite)
        if key.run_id == run["run_id"] and key.task_id and task_key(key.task_id) != task_key(run["task_id"]):
            filled["task_id"] = key.task_id
            moved.append(f"{run['task_id']!r} is now {key.task_id!r}")
        # A log takes the names even if its outcome stays, or its system would be split between two benchmarks.
        if applies or (filled and run["has_transcript"]) or "task_id" in filled:
            names[run["run_key"]] = filled
        if applies:
            results[run["run_key"]] = result
            revised += corrects and run["outcome"] not in (result.outcome, "unscored")
        elif agrees:
            changes.unchanged += run["run_key"] not in names
        else:
            detail = (
                f"{result.outcome} here, {run['outcome']} in {run['outcome_from'] or run['source']}. "
                "Give --overwrite-outcomes to apply it, or another trial number if it is another run"
            )
            changes.problems.append(Problem(line, CONTRADICTS, str(key), detail))
    if moved:
        changes.notes.append(f"it sets the task of {counted(len(moved), 'run')}: {first_three(moved)}")
    if revised:
        changes.notes.append(
            f"it changes {counted(revised, 'outcome')} that a file of this name gave earlier. "
            "Further runs of the same tasks need another trial number, as from --constant trial=2"
        )
    for run_key, stored in load_runs(connection, list(names)).items():
        updated = replace(stored, **names[run_key])
        if updated.task_id != stored.task_id:
            updated = replace(updated, details={TASK_IN_LOG: stored.task_id, **stored.details})
        if run_key in results:
            updated = with_result(updated, results[run_key])
            if stored.messages:
                changes.outcomes.append(joined_outcome(run_key, stored, results[run_key]))
        changes.changed[run_key] = options.label(updated)
    if changes.changed:  # these runs may be the first with a plugin's labels
        changes.labellers = [labeller for labeller in options.labellers if labeller.name not in BUILT_IN_LABELLERS]


def plan_results(
    connection: Connection, table: Table, file_digest: str, options: ImportOptions, unstored: Unstored
) -> TableChanges:
    rows = read_results(table, options.tables.threshold)
    changes = TableChanges(contents=counted(len(rows), "result"))
    aliases = unstored.aliases
    runs = _candidates(connection, rows, table.file, file_digest, unstored)
    earlier = earlier_rows(table, rows, runs, aliases, options.tables)
    taken = {run["run_key"] for found in earlier.runs.values() for run in found}
    free = [run for run in runs if run["run_key"] not in taken]
    matches = match((key for key in rows if key not in earlier.same), free, aliases)
    matches |= {key: [run] for key, run in earlier.same.items()}
    ambiguous = ambiguous_matches(matches, runs, one_row_each=True)
    matched, unmatched = [], []
    for key, (line, result) in rows.items():
        if key in ambiguous:
            changes.problems.append(Problem(line, AMBIGUOUS, str(key), ambiguous[key]))
        elif matches[key]:
            matched.append((key, line, result, matches[key][0]))
        elif table.sets_only_tasks:
            changes.problems.append(Problem(line, NO_MATCH, str(key), "`run_id` in the view `runs` lists the ids"))
        else:
            unmatched.append(key)
    _update_matched(connection, table, matched, options, changes)

    logs = defaultdict(list)
    earlier_trials = [(key, run) for key, found in earlier.runs.items() for run in found]
    for key, run in [*((key, run) for key, _, _, run in matched), *earlier_trials]:
        if run["has_transcript"]:
            updated = changes.changed.get(run["run_key"])
            logs[_system_of(key)].append(asdict(updated) if updated else run)
    names = {system: shared_names(joined) for system, joined in logs.items()}
    for key, unused in with_unused_ids(unmatched, runs).items():
        placeholder = placeholder_run(unused, table, file_digest, options.collection)
        placeholder = replace(placeholder, **names.get(_system_of(key), {}))
        changes.new.append(options.label(with_result(placeholder, rows[key][1])))
    joined = {outcome["run_key"] for outcome in changes.outcomes}
    unscored = [r for r in runs if r["has_transcript"] and r["outcome"] == "unscored" and r["run_key"] not in joined]
    if unmatched and not (matched or earlier.runs) and table_runs.has_placeholders(connection, table.file):
        changes.notes.append(
            "an earlier file of this name gave runs under other names or of other tasks; "
            "if this corrects that import, undo it first, or both sets of runs count"
        )
    changes.notes += unjoined_notes(unmatched, unscored)
    changes.only_adds = not (changes.changed or (logs and changes.new))
    return changes
