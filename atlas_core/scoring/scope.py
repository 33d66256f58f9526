"""The runs that a request selects. Every report's query starts from them.

A *slice* is an origin, benchmark, suite and condition; rates are never pooled across slices. A *system* is a model
with its agent. The way from here to a heatmap is `cells`, `signatures`, `figures.signatures`, `figures.heatmap`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.failure_modes import ERRORED, GRADER_BROKE, UNKNOWN_MODE
from atlas_core.records import SLICE
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.stats.estimators import clustered_mean, clustered_rate
from atlas_core.store.publishing import SYSTEM_NAME
from atlas_core.store.query_cache import QueryCache, TempTable, cached_query, temp_table
from atlas_core.store.research import IS_RESEARCH

T = TypeVar("T")
SLICE_KEYS = ", ".join(SLICE)
SYSTEM_IN_SLICE = [*SLICE, "system", "model", "agent"]
KEYS = ", ".join(SYSTEM_IN_SLICE)
ALL_SUITES = "all suites"
BUNDLED = "list_has_any(collections, (SELECT list(name) FROM collections WHERE bundled))"
OWN = "list_has_any(collections, (SELECT list(name) FROM collections WHERE NOT bundled))"
_MODE = f"""CASE outcome WHEN 'failure' THEN coalesce(failure_mode, '{UNKNOWN_MODE}')
                         WHEN 'error' THEN coalesce(failure_mode, '{ERRORED}') END"""
_FAULT = f"""CASE outcome WHEN 'failure' THEN coalesce(fault, 'undetermined')
                          WHEN 'error' THEN if(failure_mode = '{GRADER_BROKE}', 'task', 'environment') END"""

_IDENTITY = f"{SLICE_KEYS}, model, agent"  # these decide `system`, which is quicker to add after grouping
_RUN_COUNTS = f"""
    SELECT *, {SYSTEM_NAME} AS system, job ->> 'name' AS job_name
    FROM (SELECT {_IDENTITY}, own_suite, job, simulator, procedure, outcome, passed, mode, failure_mode,
                 count(*) AS runs, count(*) FILTER ({IS_RESEARCH}) AS research_runs,
                 min(task_version) AS first_version, max(task_version) AS last_version
          FROM picked GROUP BY ALL)"""
_SYSTEMS = f"""
    SELECT row_number() OVER (ORDER BY {KEYS})::INT AS system_no,
           dense_rank() OVER (ORDER BY {SLICE_KEYS})::INT AS slice_no, *
    FROM (SELECT {KEYS}, sum(runs)::BIGINT AS runs, sum(runs * (passed IS NOT NULL)::INT)::BIGINT AS scored,
                 sum(runs * passed) AS successes, sum(runs * (outcome = 'error')::INT) AS errors,
                 sum(runs * (outcome = 'unscored')::INT) AS unscored,
                 min(simulator) AS first_simulator, max(simulator) AS last_simulator
          FROM run_counts GROUP BY ALL)"""
_NUMBERED = f""",
    tasks AS (SELECT *, row_number() OVER (ORDER BY benchmark || '/' || own_suite || '/' || task_id)::INT AS task_no
              FROM (SELECT DISTINCT benchmark, own_suite, task_id FROM picked))
    SELECT run_key, slice_no, system_no, task_no AS task, variant, task_version, outcome, passed, mode
    FROM picked JOIN system_counts USING ({_IDENTITY}) JOIN tasks USING (benchmark, own_suite, task_id)"""


def filter_column(name: str) -> str:
    """The column of `picked` that one of `RUN_FILTERS` tests, other than the collection."""
    return "job_name" if name == "job" else name


@dataclass(frozen=True)
class Scope:
    """A connection and a request. Queries made through it see the selected runs, and are cached."""

    connection: Connection
    request: Request
    within: str = "true"  # a further SQL condition on the selected runs
    within_values: Mapping[str, Any] = field(default_factory=dict)
    query_cache: QueryCache = field(default_factory=dict, repr=False, compare=False)

    def narrowed(self, condition: str, **values: Any) -> "Scope":
        """This scope with only the runs that pass the SQL condition. `values` are its parameters."""
        return replace(self, within=condition, within_values=values)

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Computes a value once. `key` must hold everything that it depends on, apart from the database."""
        if key not in self.query_cache:
            self.query_cache[key] = compute()
        return cast(T, self.query_cache[key])

    def _values(self) -> dict[str, Any]:
        return {f"only_{name}": getattr(self.request, name) for name in RUN_FILTERS} | dict(self.within_values)

    @property
    def selection(self) -> str:
        """A cache key: equal for scopes that select the same runs in the same order."""
        return repr((self._picked(), [getattr(self.request, name) for name in RUN_FILTERS]))

    def _picked(self) -> str:
        """SQL for the runs that pass the request's filters."""
        request = self.request
        conditions = [
            f"list_has_any(collections, $only_{name})"
            if name == "collection"
            else f"named.{filter_column(name)} IN $only_{name}"
            for name in RUN_FILTERS
            if getattr(request, name)
        ]
        if request.own_runs:
            conditions.append(OWN)
        flawed = "" if request.include_flawed else "ANTI JOIN flawed_tasks USING (benchmark, suite, task_id)"
        suite = f"'{ALL_SUITES}'" if request.pool_suites else "suite"
        errored = "0" if request.errors_as_failures else "NULL"
        runs = f"""SELECT * REPLACE ({suite} AS suite), suite AS own_suite, suite || '/' || task_id AS task,
                          CASE outcome WHEN 'success' THEN 1 WHEN 'failure' THEN 0
                               WHEN 'error' THEN {errored} END AS passed
                   FROM (SELECT *, {SYSTEM_NAME} AS system, job ->> 'name' AS job_name, {_MODE} AS mode,
                                {_FAULT} AS whose_fault
                         FROM stored_runs {flawed}) AS named
                   WHERE {" AND ".join(conditions) or "true"}"""
        if request.shared_tasks:
            in_slice = f"count(DISTINCT system) FILTER (passed IS NOT NULL) OVER (PARTITION BY {SLICE_KEYS}"
            runs = self._filtered(runs, f"QUALIFY {in_slice}, task, variant) = {in_slice})")
        if request.failure_mode:  # checked names, and last, so that it does not decide which tasks are shared
            runs = f"FROM ({runs}) WHERE mode IN {list(request.failure_mode)}"
        return runs if self.within == "true" else self._filtered(runs, f"WHERE {self.within}")

    def _filtered(self, runs: str, clause: str) -> str:
        """SQL for the `runs` that pass `clause`. If all do, it is `runs` itself, so cached results are reused."""
        keys = temp_table(self.connection, self.query_cache, f"SELECT run_key FROM ({runs}) {clause}", self._values())
        before = cached_query(
            self.connection, self.query_cache, f"SELECT count(*) AS runs FROM ({runs})", self._values()
        )
        return runs if keys.rows == before.runs[0] else f"FROM ({runs}) SEMI JOIN {keys} USING (run_key)"

    def _query(self, sql: str) -> str:
        """`sql` preceded by the definitions of the tables that it names."""
        tables = {"picked": self._picked()}
        if "run_counts" in sql:
            tables["run_counts"] = f"FROM {self.temp_table(_RUN_COUNTS)}"
        if "system_counts" in sql or "system_names" in sql:
            tables["system_counts"] = f"FROM {self.temp_table(_SYSTEMS)}"
            tables["system_names"] = f"SELECT system_no, {KEYS} FROM system_counts"
        if "numbered" in sql:
            tables["numbered"] = f"FROM {self.temp_table(_NUMBERED)}"
        return f"WITH {', '.join(f'{name} AS NOT MATERIALIZED ({rows})' for name, rows in tables.items())} {sql}"

    def table(self, sql: str, **parameters: Any) -> pd.DataFrame:
        """Runs a query that may read these tables, and may open with further `, name AS (...)` ones.

        `picked` has the runs: `task` is the unit of resampling and `passed` is 1, 0, or NULL if not scored.
        `mode` and `whose_fault` are those of a run that failed or errored.
        `numbered` has them too, with numbers for slice, system and task, which are far quicker to group by.
        `system_names` gives each `system_no` its names, and `system_counts` also its counts of runs.
        `run_counts` counts the `runs` of each system by job, simulator, procedure, outcome and mode. It is small.
        """
        return cached_query(self.connection, self.query_cache, self._query(sql), self._values() | parameters)

    def temp_table(self, sql: str, **parameters: Any) -> TempTable:
        """As `table`, but stores the rows in a temporary table for further queries to read."""
        return temp_table(self.connection, self.query_cache, self._query(sql), self._values() | parameters)

    def rates(
        self,
        items: str,
        keys: Sequence[str],
        tables: str = "",
        averaged_over: str = "1",
        bounded: bool = True,
        also: Sequence[str] = (),
        **parameters: Any,
    ) -> pd.DataFrame:
        """The rate Σy / Σm for each group of `keys`, with a 95% interval clustered by task.

        `items` is a query with the key columns, `task`, the numerator `y` and the denominator `m`. `tables` defines
        further tables that it reads. Returns the keys, `hits`, `n`, `tasks`, `rate`, `low` and `high`; the key
        `system_no` is replaced by the system's names. DuckDB does the summing, so only one row a group is fetched.

        averaged_over: SQL for the number of trials, where `y` is itself a mean of several.
        bounded: false for a mean, such as cost, where `y` may exceed `m`.
        also: more columns to sum. With any, a group whose denominator is 0 keeps its row.
        """
        columns, extra_sums = ", ".join(keys), "".join(f", sum({name}::DOUBLE) AS {name}" for name in also)
        inverse_trials = "m::DOUBLE" if averaged_over == "1" else f"m / ({averaged_over})"
        sums = f"""SELECT {columns}, count(m) AS tasks, sum(y) AS hits, sum(m) AS n, sum(y * y) AS yy,
                          sum(y * m) AS ym, sum(m * m) AS mm, sum(m) ** 2 / sum(inverse_trials) AS trials
                          {extra_sums}
                   FROM (SELECT {columns}, nullif(sum(m::DOUBLE), 0) AS m,
                                if(sum(m::DOUBLE) > 0, sum(y::DOUBLE), NULL) AS y,
                                sum({inverse_trials}) AS inverse_trials {extra_sums}
                         FROM ({items}) GROUP BY {columns}, task)
                   GROUP BY {columns} HAVING tasks > 0 OR {bool(also)}"""
        if "system_no" in keys:
            sums = f"FROM system_names JOIN ({sums}) USING (system_no)"
            keys = [*SYSTEM_IN_SLICE, *(key for key in keys if key != "system_no")]
        found = self.table(f"{tables} {sums}", **parameters)
        moments = [found[name].to_numpy() for name in ("tasks", "hits", "n", "yy", "ym", "mm")]
        rate, low, high = clustered_rate(*moments, trials=found.trials) if bounded else clustered_mean(*moments)
        # Threads add in any order; rounding makes the same data give the same digits.
        numbers = {"hits": moments[1], "n": moments[2], "tasks": moments[0], "rate": rate, "low": low, "high": high}
        rounded = pd.DataFrame({name: values.round(12) for name, values in numbers.items()})
        return pd.concat([found[list(keys)], rounded, found[list(also)]], axis=1)
