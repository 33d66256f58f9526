"""Selects the runs on each side of a comparison, and pairs the systems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import SLICE
from atlas_core.scoring.scope import KEYS, SLICE_KEYS, Scope
from atlas_core.store.query_cache import TempTable

SIDES = ("baseline", "candidate")
_SIDE_CONDITIONS = {"system": "system = ${}", "collection": "list_contains(collections, ${})", "job": "job_name = ${}"}
_MAX_CHOICES_LISTED = 30
_CANDIDATE_SYSTEMS = 6  # how many of a slice's largest systems are tried for the default pair


@dataclass(frozen=True)
class Side:
    kind: str  # system, collection or job
    name: str

    def __str__(self) -> str:
        return self.name if self.kind == "system" else f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Pairing:
    """`scope` selects just the compared runs. `compared` has their run_key, side (0 or 1) and pair."""

    scope: Scope
    compared: TempTable
    pairs: pd.DataFrame  # pair, its slice, and the names of its baseline and candidate
    runs_left_out: int  # with no counterpart on the other side
    runs_on_both: int

    def one_side(self, side: str) -> Scope:
        """The compared runs of the `baseline` or of the `candidate`."""
        return self.scope.narrowed(f"run_key IN (SELECT run_key FROM {self.compared} WHERE side = {SIDES.index(side)})")

    def names(self, side: str) -> pd.DataFrame:
        """Each `pair` with its slice, its `system` on that side, and the name that the side is `shown_as`."""
        systems = self.one_side(side).table(
            f"SELECT DISTINCT pair, {SLICE_KEYS}, system FROM picked JOIN {self.compared} USING (run_key)"
        )
        return systems.assign(shown_as=systems.pair.map(self.pairs.set_index("pair")[side]))


def sides(scope: Scope) -> dict[str, Side]:
    """Each system, collection and job, by the name that selects it. A name that is taken gets a prefix."""
    found = scope.table(
        """SELECT DISTINCT 'system' AS kind, system AS name FROM system_names
           UNION SELECT 'collection', unnest(collections) FROM picked
           UNION SELECT 'job', job_name FROM run_counts WHERE job_name IS NOT NULL"""
    )
    named: dict[str, Side] = {}
    for kind, name in sorted(found.itertuples(index=False), key=lambda side: (side.kind != "system", *side)):
        named[f"{kind}:{name}" if name in named else name] = Side(kind, name)
    return named


def _side_named(known: dict[str, Side], name: str) -> Side:
    if side := known.get(name) or {f"{s.kind}:{s.name}": s for s in known.values()}.get(name):
        return side
    choices = ", ".join(list(known)[:_MAX_CHOICES_LISTED])
    if len(known) > _MAX_CHOICES_LISTED:
        choices += ", ..."
    fix = f"Choose from: {choices}." if known else "The filters select no run."
    raise UsageError(f"No selected run is of a system, collection or job called {name!r}. {fix}")


def closest_pair(scope: Scope, one: str = "") -> tuple[str, str] | None:
    """The two systems that share most tasks in a slice, or `one` and the system that shares most with it.

    A system that shares no task with another is paired with itself, if it has repeated trials.
    """
    found = scope.table(
        f""", task_runs AS (SELECT system_no, task, count(*) AS runs FROM numbered
                          WHERE outcome <> 'error' GROUP BY ALL),
            largest AS (
                SELECT system_no, slice_no, origin, system
                FROM (SELECT system_no, count(*) AS tasks, sum(runs) AS trials FROM task_runs GROUP BY ALL)
                JOIN system_counts USING (system_no)
                QUALIFY row_number() OVER (PARTITION BY slice_no
                                           ORDER BY system <> $one, tasks DESC, trials DESC, system)
                        <= {_CANDIDATE_SYSTEMS}),
            candidates AS (FROM task_runs JOIN largest USING (system_no))
            SELECT a.system AS first, b.system AS second
            FROM candidates a JOIN candidates b USING (slice_no, task)
            WHERE $one IN ('', a.system) AND (a.system <> b.system OR a.runs > 1)
            GROUP BY slice_no, a.origin, a.system, b.system
            ORDER BY a.system = b.system, a.origin, count(*) DESC, sum(a.runs * b.runs) DESC, sum(a.runs) DESC, 1, 2
            LIMIT 1""",
        one=one,
    )
    return next(((first, second) for first, second in found.itertuples(index=False)), None)


def asked_names(scope: Scope) -> tuple[str, str]:
    return scope.request.baseline or scope.request.a, scope.request.candidate or scope.request.b


def chosen_sides(scope: Scope) -> tuple[Side, Side] | None:
    """Baseline and candidate. With neither named, the closest pair, if there is one."""
    names = asked_names(scope)
    if not any(names):
        pair = closest_pair(scope)
        return pair and (Side("system", pair[0]), Side("system", pair[1]))
    if not all(names):
        raise UsageError("Name both sides, with --baseline and --candidate: each a system, a collection or a job.")
    known = sides(scope)
    return _side_named(known, names[0]), _side_named(known, names[1])


def _runs_by_side(baseline: Side, candidate: Side) -> str:
    first, second = (
        _SIDE_CONDITIONS[baseline.kind].format("baseline"),
        _SIDE_CONDITIONS[candidate.kind].format("candidate"),
    )
    if baseline == candidate:  # its trials go to the two sides alternately
        trial_number = f"row_number() OVER (PARTITION BY {KEYS}, task, variant ORDER BY passed IS NULL, trial, run_id)"
        return f"SELECT *, ({trial_number} - 1) % 2 AS side FROM picked WHERE {first}"
    return f"SELECT *, 0 AS side FROM picked WHERE {first} UNION ALL SELECT *, 1 FROM picked WHERE {second}"


def _no_overlap_message(baseline: Side, candidate: Side) -> str:
    if baseline == candidate:
        return f"{baseline} has no task with two trials, so it has no halves. Name another candidate."
    reason = f"{baseline} and {candidate} share no task in any selected slice. `atlas report outcomes` lists them."
    if "collection" in (baseline.kind, candidate.kind):
        reason += (
            " Where a collection holds several systems, each is compared only with the system of its name: "
            "keep one on each side with --model, or compare two systems."
        )
    return reason


def _display_names(side: Side, systems: pd.Series, half: str) -> pd.Series:
    return (systems if side.kind == "system" else systems + f" in {side.name}") + half


@contextmanager
def paired(scope: Scope, baseline: Side, candidate: Side) -> Iterator[Pairing]:
    """A pair is one system against one, in one slice: systems are never pooled as trials."""
    runs = scope.temp_table(
        f""", by_side AS ({_runs_by_side(baseline, candidate)}),
            system_totals AS (SELECT {SLICE_KEYS}, max(systems) > 1 AS several
                        FROM (SELECT {SLICE_KEYS}, side, count(DISTINCT system) AS systems FROM by_side GROUP BY ALL)
                        GROUP BY ALL),
            matched AS (SELECT *, CASE WHEN several THEN system END AS match_key
                        FROM by_side JOIN system_totals USING ({SLICE_KEYS}))
            SELECT run_key, side, dense_rank() OVER (ORDER BY {SLICE_KEYS}, match_key) AS pair,
                   min(side) OVER same_task < max(side) OVER same_task AS shared
            FROM matched WINDOW same_task AS (PARTITION BY {SLICE_KEYS}, match_key, task, variant)""",
        baseline=baseline.name,
        candidate=candidate.name,
    )
    compared = scope.temp_table(f"FROM {runs} WHERE shared")
    if not compared.rows:
        raise UsageError(_no_overlap_message(baseline, candidate))
    compared_scope = scope.narrowed(f"run_key IN (SELECT run_key FROM {compared})")
    pairs = compared_scope.table(
        f"""SELECT pair, {SLICE_KEYS}, min(system) FILTER (side = 0) AS baseline,
                   min(system) FILTER (side = 1) AS candidate,
                   count(*) = 2 * count(DISTINCT run_key) AS same_runs
            FROM numbered JOIN system_names USING (system_no)
            JOIN {compared} USING (run_key) GROUP BY ALL ORDER BY pair"""
    )
    halves = (", odd trials", ", even trials") if baseline == candidate else ("", "")
    for column, side, half in zip(("baseline", "candidate"), (baseline, candidate), halves, strict=True):
        pairs[column] = _display_names(side, pairs[column].replace(scope.request.short_names), half)
    counts = scope.table(f"SELECT count(DISTINCT run_key), count(DISTINCT run_key) FILTER (shared) FROM {runs}")
    all_runs, used = map(int, counts.iloc[0])
    pairs = pairs[["pair", *SLICE, "baseline", "candidate", "same_runs"]]
    yield Pairing(compared_scope, compared, pairs, all_runs - used, compared.rows - used)
