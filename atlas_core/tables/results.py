"""What a results table adds: outcomes for the stored runs that it names, and runs for its other rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.errors import InputError
from atlas_core.pipeline import labelled
from atlas_core.procedure import Procedure
from atlas_core.records import Outcome, Run
from atlas_core.store import catalogue, table_runs
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.run_rows import load_runs
from atlas_core.store.tables import Row
from atlas_core.tables import cells
from atlas_core.tables.mapping import Table
from atlas_core.tables.matching import Key, by_task, differences, doubts, is_gap, keys_of, match
from atlas_core.tables.options import Options
from atlas_core.tables.plan import AMBIGUOUS, CONTRADICTS, Plan, Problem, stand_in
from atlas_core.text import counted

_WORDS: dict[Outcome, set[str]] = {
    "success": cells.YES - {"1", "x"}
    | {"success", "successful", "succeeded", "pass", "passed", "c", "correct", "resolved", "solved"},
    "failure": cells.NO - {"0"}
    | {"failure", "fail", "failed", "i", "incorrect", "wrong", "unresolved", "unsolved", "not resolved"},
    "error": {"error", "errored"},
    "unscored": {"unscored", "skipped", "pending"},
}
_PARTLY_CORRECT = 0.5  # Inspect's P
EXTRAS = ("cost", "tokens", "duration_s", "termination")


class Result(NamedTuple):
    outcome: Outcome
    score: float | None
    extras: Mapping[str, Any]
    source: str


def _grade(cell: str) -> Outcome | float | None:
    word = cell.casefold()
    for outcome, words in _WORDS.items():
        if word in words:
            return outcome
    try:
        return _PARTLY_CORRECT if word == "p" else cells.number(cell)
    except ValueError:
        raise ValueError("is neither a score nor a word such as pass, fail or error") from None


def _results(table: Table, threshold: float | None) -> list[Result]:
    successes, scores = (cells.values(table, name, _grade) for name in ("success", "score"))
    # A column of successes decides, even where it has a gap; scores decide where there is none, or on request.
    by_score = "success" not in table.rows or (threshold is not None and "score" in table.rows)
    grades = [
        score if by_score and success != "error" else success for success, score in zip(successes, scores, strict=True)
    ]
    numbers = {grade for grade in grades if isinstance(grade, float)}
    if threshold is None and (odd := [number for number in numbers if not 0 <= number <= 1]):
        raise InputError(
            f"line {table.rows.index[grades.index(odd[0])]}: the score {odd[0]:g} is not from 0 to 1. "
            "Say which score is a success with --threshold"
        )
    least = 1.0 if threshold is None else threshold
    if numbers - {0, 1}:
        table.notes.append(f"a score of at least {least:g} counts as a success; --threshold sets that")
    if not (numbers - {0, 1} or by_score):
        least = 1.0  # 1 and 0 under `success` are yes and no, whatever the threshold
    readers = (cells.number, cells.whole, cells.number, cells.name)
    extras = zip(*(cells.values(table, *pair) for pair in zip(EXTRAS, readers, strict=True)), strict=True)
    results = []
    for grade, score, more in zip(grades, scores, extras, strict=True):
        outcome: Outcome = (
            ("success" if grade >= least - 1e-6 else "failure") if isinstance(grade, float) else grade or "unscored"
        )
        given = score if "score" in table.rows else grade
        value = given if isinstance(given, float) else {"success": 1.0, "failure": 0.0}.get(given or "")
        known = {name: value for name, value in zip(EXTRAS, more, strict=True) if value is not None}
        results.append(Result(outcome, value, known, table.file))
    return results


def read_results(table: Table, threshold: float | None) -> dict[Key, tuple[int, Result]]:
    """Each run's line and result."""
    results = _results(table, threshold)
    found: dict[Key, tuple[int, Result]] = {}
    seen, twice = Counter[Key](), 0
    for line, key, result in zip(table.rows.index.tolist(), keys_of(table), results, strict=True):
        seen[key] += 1
        if key not in found or key.trial is None:
            found[key._replace(repeat=seen[key] - 1)] = line, result
        elif found[key][1] == result:
            twice += 1
        else:
            raise InputError(
                f"lines {found[key][0]} and {line} give different results for {key}. Keep one, or name the "
                "column that tells them apart with --column, as agent, suite, condition or variant"
            )
    if twice:
        table.notes.append(f"{counted(twice, 'row')} repeated an earlier one's trial and result, and counted once")
    if repeats := sum(key.repeat > 0 for key in found):
        table.notes.append(
            f"{counted(repeats, 'row')} repeated a task with no trial number, and counted as further trials"
        )
    return found


def with_result(run: Run, result: Result, procedures: Sequence[Procedure]) -> Run:
    """With the labels that follow from its new outcome. What a log itself measured stays."""
    extras = {name: value for name, value in result.extras.items() if not run.messages or getattr(run, name) is None}
    details = run.details | {"outcome_from": result.source}
    return labelled(replace(run, outcome=result.outcome, score=result.score, details=details, **extras), procedures)


def joined_row(key: int, run: Run, result: Result) -> Row:
    row = {"run_key": key, "outcome": result.outcome, "score": result.score, "source": result.source}
    return row | {"own_outcome": run.outcome}


def named_by(run: Run, key: Key) -> Run:
    """A log that names no benchmark or suite takes the table's."""
    gaps = [name for name in ("benchmark", "suite") if is_gap(name, getattr(run, name), run.agent)]
    return replace(run, **{name: getattr(key, name) for name in gaps if getattr(key, name)})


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
    doubtful, joins = doubts(matches, one_row_each=True), {}
    for key, (line, result) in rows.items():
        if key in doubtful:
            plan.problems.append(Problem(line, AMBIGUOUS, str(key), doubtful[key]))
        elif not matches[key]:
            plan.new.append(with_result(stand_in(key, table, digested, collection), result, ()))
        else:
            (run,) = matches[key]
            plan.collections.update(run["collections"])
            agrees = result.outcome in (run["outcome"], "unscored")
            corrected = run["outcome_from"] == table.file and result[:2] != (run["outcome"], run["score"])
            if corrected or (not agrees and (run["outcome"] == "unscored" or options.overwrite_outcomes)):
                joins[run["run_key"]] = key, result
            elif agrees:
                plan.unchanged += 1
            else:
                detail = (
                    f"{result.outcome} here, {run['outcome']} in {run['outcome_from'] or run['source']}. "
                    "Give --overwrite-outcomes to apply it, or another trial number if it is another run"
                )
                plan.problems.append(Problem(line, CONTRADICTS, str(key), detail))
    procedures = catalogue.stored_procedures(connection)
    for run_key, stored in load_runs(connection, list(joins)).items():
        key, result = joins[run_key]
        plan.changed[run_key] = with_result(named_by(stored, key), result, procedures)
        plan.outcomes += [joined_row(run_key, stored, result)] * bool(stored.messages)
    waiting = [r for r in runs if r["has_transcript"] and r["outcome"] == "unscored" and r["run_key"] not in joins]
    plan.notes += near_misses([key for key in rows if not matches[key]], waiting)
    plan.brought = counted(len(rows), "result")
    return plan
