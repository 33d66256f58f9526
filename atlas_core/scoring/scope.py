"""The runs that a request selects, as a table that every query starts from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import SLICE
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.stats.estimators import clustered_mean, clustered_rate
from atlas_core.store.query_cache import QueryCache, TempTable, cached_query, temp_table

T = TypeVar("T")
SLICE_KEYS = ", ".join(SLICE)
SYSTEM_IN_SLICE = [*SLICE, "system", "model", "agent"]
KEYS = ", ".join(SYSTEM_IN_SLICE)
ALL_SUITES = "all suites"
BUNDLED = "list_has_any(collections, (SELECT list(name) FROM collections WHERE bundled))"

# A system is called by its model alone under the benchmark's usual agent.
SYSTEM_NAME = """CASE WHEN agent = CASE benchmark WHEN 'tau2-bench' THEN 'llm_agent'
    WHEN 'tau-bench' THEN 'tool-calling' WHEN 'agentdojo' THEN 'tool-calling' ELSE 'default' END
    THEN model ELSE model || ' (' || agent || ')' END"""

_SYSTEMS = f"""
    SELECT row_number() OVER (ORDER BY {KEYS})::INT AS system_no,
           dense_rank() OVER (ORDER BY {SLICE_KEYS})::INT AS slice_no, *
    FROM (SELECT {KEYS}, count(*) AS runs, count(passed) AS scored, sum(passed) AS successes,
                 count_if(outcome = 'error') AS errors, count_if(outcome = 'unscored') AS unscored,
                 count(*) FILTER (procedure = 'default') AS without_procedure,
                 min(simulator) AS first_simulator, max(simulator) AS last_simulator
          FROM picked GROUP BY ALL)"""
_NUMBERED = f""",
    tasks AS (SELECT *, row_number() OVER (ORDER BY benchmark || '/' || own_suite || '/' || task_id)::INT AS task_no
              FROM (SELECT DISTINCT benchmark, own_suite, task_id FROM picked))
    SELECT run_key, slice_no, system_no, task_no AS task, variant, task_version, outcome, passed
    FROM picked JOIN system_counts USING ({KEYS}) JOIN tasks USING (benchmark, own_suite, task_id)"""


@dataclass(frozen=True)
class Scope:
    connection: Connection
    request: Request
    within: str = "true"  # SQL: a further test on the selected runs
    within_values: Mapping[str, Any] = field(default_factory=dict)
    query_cache: QueryCache = field(default_factory=dict, repr=False, compare=False)

    def narrowed(self, test: str, **values: Any) -> "Scope":
        """For describing just the runs that a report could use."""
        return replace(self, within=test, within_values=values)

    def cached(self, what: object, compute: Callable[[], T]) -> T:
        """`what` must hold all that the value depends on, beside the database."""
        if what not in self.query_cache:
            self.query_cache[what] = compute()
        return cast(T, self.query_cache[what])

    def _values(self) -> dict[str, Any]:
        return {f"only_{name}": getattr(self.request, name) for name in RUN_FILTERS} | dict(self.within_values)

    @property
    def selection(self) -> str:
        """The same wherever the same runs are asked for, in the same order."""
        return repr((self._picked(), [getattr(self.request, name) for name in RUN_FILTERS]))

    def _picked(self) -> str:
        request = self.request
        tests = [
            f"list_has_any(collections, $only_{name})" if name == "collection" else f"named.{name} IN $only_{name}"
            for name in RUN_FILTERS
            if getattr(request, name)
        ]
        flawed = "" if request.include_flawed else "ANTI JOIN flawed_tasks USING (benchmark, suite, task_id)"
        suite = f"'{ALL_SUITES}'" if request.pool_suites else "suite"
        errored = "0" if request.errors_as_failures else "NULL"
        runs = f"""SELECT * REPLACE ({suite} AS suite), suite AS own_suite, suite || '/' || task_id AS task,
                          CASE outcome WHEN 'success' THEN 1 WHEN 'failure' THEN 0
                               WHEN 'error' THEN {errored} END AS passed
                   FROM (SELECT *, {SYSTEM_NAME} AS system FROM stored_runs {flawed}) AS named
                   WHERE {" AND ".join(tests) or "true"}"""
        if request.shared_tasks:
            in_slice = f"count(DISTINCT system) FILTER (passed IS NOT NULL) OVER (PARTITION BY {SLICE_KEYS}"
            runs = self._cut_down(runs, f"QUALIFY {in_slice}, task, variant) = {in_slice})")
        return runs if self.within == "true" else self._cut_down(runs, f"WHERE {self.within}")

    def _cut_down(self, runs: str, clause: str) -> str:
        """The test runs once. Where it drops nothing, all that is known of `runs` still serves."""
        keys = temp_table(self.connection, self.query_cache, f"SELECT run_key FROM ({runs}) {clause}", self._values())
        before = cached_query(
            self.connection, self.query_cache, f"SELECT count(*) AS runs FROM ({runs})", self._values()
        )
        return runs if keys.rows == before.runs[0] else f"FROM ({runs}) SEMI JOIN {keys} USING (run_key)"

    def _query(self, sql: str) -> str:
        tables = {"picked": self._picked()}
        if "system_counts" in sql or "system_names" in sql:
            tables["system_counts"] = f"FROM {self.temp_table(_SYSTEMS)}"
            tables["system_names"] = f"SELECT system_no, {KEYS} FROM system_counts"
        if "numbered" in sql:
            tables["numbered"] = f"FROM {self.temp_table(_NUMBERED)}"
        return f"WITH {', '.join(f'{name} AS NOT MATERIALIZED ({rows})' for name, rows in tables.items())} {sql}"

    def table(self, sql: str, **parameters: Any) -> pd.DataFrame:
        """Runs a query that may read these tables, and may open with further `, name AS (...)` ones.

        `picked` has the runs: `task` is the unit of resampling and `passed` is 1, 0, or NULL if not scored.
        `numbered` has them too, with numbers for slice, system and task, which are far quicker to group by.
        `system_names` gives each `system_no` its names, and `system_counts` also its counts of runs.
        """
        return cached_query(self.connection, self.query_cache, self._query(sql), self._values() | parameters)

    def temp_table(self, sql: str, **parameters: Any) -> TempTable:
        """As `table`, for rows that further queries read."""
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
        """Σy / Σm for each group of `items`, a query with the keys and `task`, `y` and `m`.

        Where `y` is itself a mean, `averaged_over` says of how many trials. Unless `bounded`, it may pass `m`.
        Gives `hits`, `n`, `tasks`, `rate`, `low` and `high`. Only one row for each group leaves DuckDB.
        The key `system_no` comes back as the system's names. `also` are more columns to sum; with them, a
        group with no chances keeps its row.
        """
        columns, more = ", ".join(keys), "".join(f", sum({name}::DOUBLE) AS {name}" for name in also)
        spread = "m::DOUBLE" if averaged_over == "1" else f"m / ({averaged_over})"
        sums = f"""SELECT {columns}, count(m) AS tasks, sum(y) AS hits, sum(m) AS n, sum(y * y) AS yy,
                          sum(y * m) AS ym, sum(m * m) AS mm, sum(m) ** 2 / sum(spread) AS trials {more}
                   FROM (SELECT {columns}, nullif(sum(m::DOUBLE), 0) AS m,
                                if(sum(m::DOUBLE) > 0, sum(y::DOUBLE), NULL) AS y,
                                sum({spread}) AS spread {more}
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
