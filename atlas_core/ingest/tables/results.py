"""What a results table adds: outcomes for the stored runs that it names, and runs for its other rows."""

from collections import defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict, replace

from atlas_core.importers.base import UNKNOWN
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import Key, by_task, differences, doubts, is_gap, match
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.plan import AMBIGUOUS, CONTRADICTS, Plan, Problem, stand_in
from atlas_core.ingest.tables.result_rows import Result, read_results
from atlas_core.labellers import labelled
from atlas_core.procedure import Procedure
from atlas_core.records import Run
from atlas_core.store import catalogue, table_runs
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.rows import Row
from atlas_core.store.run_rows import load_runs
from atlas_core.text import counted

SYSTEM_AND_SLICE = ("benchmark", "suite", "condition", "model", "agent")


def with_result(run: Run, result: Result, procedures: Sequence[Procedure]) -> Run:
    """With the labels that follow from its new outcome. What a log itself measured stays."""
    extras = {name: value for name, value in result.extras.items() if not run.messages or getattr(run, name) is None}
    run = replace(run, outcome=result.outcome, score=result.score, outcome_from=result.source, **extras)
    return labelled(run, procedures)


def joined_row(key: int, run: Run, result: Result) -> Row:
    row = {"run_key": key, "outcome": result.outcome, "score": result.score, "source": result.source}
    return row | {"own_outcome": run.outcome}


def _filled_gaps(run: Row, benchmark: str | None, suite: str | None) -> dict[str, str]:
    given = {"benchmark": None if benchmark == UNKNOWN else benchmark, "suite": suite}
    return {name: value for name, value in given.items() if value and value != run[name] and is_gap(name, run[name])}


def named_by(run: Run, benchmark: str | None, suite: str | None) -> Run:
    """A log that names no benchmark or suite takes the table's."""
    return replace(run, **_filled_gaps(asdict(run), benchmark, suite))


def shared_names(joined: Sequence[Row]) -> dict[str, str]:
    """The names that these runs have in common.

    A system's rows that have no log take them too. Those are often its failures, which its rate would otherwise lose.
    """
    found = {name: {run[name] for run in joined} for name in SYSTEM_AND_SLICE}
    return {name: values.pop() for name, values in found.items() if len(values) == 1}


def _system_of(key: Key) -> tuple[str | None, ...]:
    return tuple(getattr(key, name) for name in SYSTEM_AND_SLICE)


def near_misses(keys: Sequence[Key], waiting: Sequence[Row]) -> list[str]:
    """Says why rows did not join the unscored runs of their tasks."""
    of_task = by_task(waiting)
    pairs = [(key, of_task[task][0]) for key in keys if (task := (key.task_id or "").lower()) in of_task]
    pairs = [(key, run) for key, run in pairs if differences(key, run)]
    if not pairs:
        return []
    key, run = min(pairs, key=lambda pair: len(differences(*pair)))
    apart = ", ".join(f"{name} {getattr(key, name)!r} against {run[name]!r}" for name in differences(key, run))
    return [
        f"{counted(len(pairs), 'row')} did not join unscored runs of the same tasks, whose names differ ({apart}). "
        "If they are the same, give both the same names: import the logs again with --model, --agent or --benchmark"
    ]


def plan_results(connection: Connection, table: Table, options: Options, digested: str, collection: str | None) -> Plan:
    rows, plan = read_results(table, options.threshold), Plan()
    runs = table_runs.candidates(connection, {name for key in rows for name in (key.task_id, key.run_id) if name})
    if not any(key.model for key in rows):  # two tables that name no model are of two systems
        runs = [
            r
            for r in runs
            if not r["stand_in"]
            or r["source"] == table.file
            or r["file_digest"] == digested
            or r["outcome"] == "unscored"
        ]
    matches = match(rows, runs, stored_aliases(connection))
    doubtful, joins = doubts(matches, runs, one_row_each=True), {}
    revised, renamed = 0, {}
    for key, (line, result) in rows.items():
        if key in doubtful:
            plan.problems.append(Problem(line, AMBIGUOUS, str(key), doubtful[key]))
        elif matches[key]:
            (run,) = matches[key]
            plan.collections.update(run["collections"])
            # Also where the row changes no outcome, or the system would be split between two benchmarks.
            if run["has_transcript"] and (gaps := _filled_gaps(run, key.benchmark or table.benchmark, key.suite)):
                renamed[run["run_key"]] = gaps
            agrees = result.outcome in (run["outcome"], "unscored")
            corrected = run["outcome_from"] == table.file and result[:2] != (run["outcome"], run["score"])
            if corrected or (not agrees and (run["outcome"] == "unscored" or options.overwrite_outcomes)):
                joins[run["run_key"]] = key, result
                revised += corrected and run["outcome"] not in (result.outcome, "unscored")
            elif agrees:
                plan.unchanged += run["run_key"] not in renamed
            else:
                detail = (
                    f"{result.outcome} here, {run['outcome']} in {run['outcome_from'] or run['source']}. "
                    "Give --overwrite-outcomes to apply it, or another trial number if it is another run"
                )
                plan.problems.append(Problem(line, CONTRADICTS, str(key), detail))
    if revised:
        plan.notes.append(
            f"it changes {counted(revised, 'outcome')} that a file of this name gave earlier. "
            "Further runs of the same tasks need another trial number, as from --constant trial=2"
        )
    procedures = catalogue.stored_procedures(connection)
    for run_key, stored in load_runs(connection, list(joins)).items():
        key, result = joins[run_key]
        plan.changed[run_key] = with_result(
            named_by(stored, key.benchmark or table.benchmark, key.suite), result, procedures
        )
        plan.outcomes += [joined_row(run_key, stored, result)] * bool(stored.messages)
    for run_key, stored in load_runs(connection, list(renamed.keys() - joins.keys())).items():
        plan.changed[run_key] = labelled(replace(stored, **renamed[run_key]), procedures)
    logs = defaultdict(list)
    for key, found in matches.items():
        if key not in doubtful and found and found[0]["has_transcript"]:
            changed = plan.changed.get(found[0]["run_key"])
            logs[_system_of(key)].append(asdict(changed) if changed else found[0])
    names = {system: shared_names(joined) for system, joined in logs.items()}
    for key in (key for key in rows if not matches[key] and key not in doubtful):
        made = replace(stand_in(key, table, digested, collection), **names.get(_system_of(key), {}))
        plan.new.append(with_result(made, rows[key][1], ()))
    waiting = [r for r in runs if r["has_transcript"] and r["outcome"] == "unscored" and r["run_key"] not in joins]
    plan.notes += near_misses([key for key in rows if not matches[key] and key not in doubtful], waiting)
    plan.brought = counted(len(rows), "result")
    return plan
