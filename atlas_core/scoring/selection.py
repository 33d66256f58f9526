"""Facts about the selected runs as a whole, for captions, the methods paragraph and a bundle's provenance."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import SLICE
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring.scope import KEYS, OWN, SLICE_KEYS, Scope, filter_column

_MOST_LISTED = 20


def _stored_names(scope: Scope, name: str, filters: Mapping[str, tuple[str, ...]]) -> list[str]:
    """The values that the filter `name` could have, among the runs that pass these filters."""
    column = "unnest(collections)" if name == "collection" else filter_column(name)
    wider = replace(scope, request=Request.of(**filters, include_flawed=True))
    return list(wider.table(f"SELECT DISTINCT {column} AS name FROM picked ORDER BY ALL").name.dropna())


def check_selection(scope: Scope) -> None:
    """Raises UsageError if no run is selected, naming the filter that is to blame and what it could be."""
    if not scope.table("SELECT 1 FROM picked LIMIT 1").empty:
        return
    passed: dict[str, tuple[str, ...]] = {}
    for name in RUN_FILTERS:
        if wanted := getattr(scope.request, name):
            stored = _stored_names(scope, name, passed)
            if (stored or name == "job") and not set(wanted) & set(stored):
                among = "".join(f" of the {key} {' or '.join(map(repr, names))}" for key, names in passed.items())
                listed = ", ".join(map(repr, stored[:_MOST_LISTED])) or "none, since these runs have none"
                more = f" and {len(stored) - _MOST_LISTED:,} more" if stored[_MOST_LISTED:] else ""
                raise UsageError(
                    f"No run{among} has the {name} {' or '.join(map(repr, wanted))}. Choose from: {listed}{more}."
                )
            passed[name] = wanted
    if modes := scope.request.failure_mode:
        raise UsageError(f"No selected run failed as {' or '.join(modes)}. `atlas report failure-modes` counts them.")
    if replace(scope, request=Request(include_flawed=True)).table("SELECT 1 FROM picked LIMIT 1").empty:
        raise UsageError("No run is stored. Import some first.")
    raise UsageError("No run is left: the selected tasks are marked as flawed, or are not shared by all the systems.")


def missing_names(scope: Scope) -> list[str]:
    """Each name in the request's filters that no run of its benchmarks and suites has, such as "the model 'a'"."""
    missing: list[str] = []
    where: dict[str, tuple[str, ...]] = {}
    for name in RUN_FILTERS:
        if wanted := getattr(scope.request, name):
            stored = _stored_names(scope, name, {} if name == "collection" else where)
            missing += [f"the {name} {value!r}" for value in wanted if value not in stored]
            if name in SLICE and set(wanted) & set(stored):
                where[name] = wanted
    return missing


def has_bundled_runs(scope: Scope) -> bool:
    """True if a selected run is in none of the user's own collections."""
    return not scope.table(f"SELECT 1 FROM picked WHERE {OWN} IS NOT TRUE LIMIT 1").empty


def errored_and_unscored(scope: Scope) -> tuple[int, int]:
    counts = scope.table("SELECT coalesce(sum(errors), 0), coalesce(sum(unscored), 0) FROM system_counts")
    errors, unscored = map(int, counts.iloc[0])
    return errors, unscored


def slices_of(scope: Scope) -> pd.DataFrame:
    return scope.table(f"SELECT DISTINCT {SLICE_KEYS} FROM system_names ORDER BY ALL")


def slice_sizes(scope: Scope, counted_runs: str = "true") -> pd.DataFrame:
    """Each slice with the number of its `runs` that pass the SQL condition, and of their `tasks`."""
    return scope.table(
        f"""SELECT DISTINCT {SLICE_KEYS}, coalesce(runs, 0) AS runs, coalesce(tasks, 0) AS tasks
            FROM (SELECT slice_no, {SLICE_KEYS} FROM system_counts)
            LEFT JOIN (SELECT slice_no, count(*) AS runs, count(DISTINCT task) AS tasks FROM numbered
                       WHERE {counted_runs} GROUP BY ALL) USING (slice_no) ORDER BY ALL"""
    )


def origin_sizes(scope: Scope) -> pd.DataFrame:
    """Each origin with its numbers of `runs`, `systems`, `tasks` and `slices`."""
    return scope.table(
        f"""SELECT origin, count(*) AS runs, count(DISTINCT system) AS systems,
                   count(DISTINCT (benchmark, task)) AS tasks, count(DISTINCT ({SLICE_KEYS})) AS slices
            FROM picked GROUP BY ALL ORDER BY ALL"""
    )


def slice_collections(scope: Scope) -> pd.DataFrame:
    """Each slice with the `collections` that hold its runs."""
    return scope.table(
        f"""SELECT {SLICE_KEYS}, list_sort(list_distinct(flatten(list(DISTINCT collections)))) AS collections
            FROM picked GROUP BY ALL ORDER BY {SLICE_KEYS}"""
    )


def task_sets(scope: Scope) -> pd.DataFrame:
    """Each system and slice with `task_set`, a hash that is equal where the scored tasks are the same."""
    return scope.table(
        f"""SELECT {KEYS}, hex(bit_xor(DISTINCT hash(task))) AS task_set
            FROM picked WHERE passed IS NOT NULL GROUP BY ALL"""
    )


def runs_checked(scope: Scope) -> dict[str, int]:
    """The number of runs that each labeller checked."""
    found = scope.table(
        """SELECT labeller, count(DISTINCT run_key) FROM valid_checks SEMI JOIN picked USING (run_key)
           GROUP BY ALL"""
    )
    return dict(found.itertuples(index=False, name=None))


def source_files(scope: Scope) -> pd.DataFrame:
    """Each source file. `file_digest` covers all its records, and `runs_sha256` only the selected runs."""
    return scope.table(
        """SELECT origin, benchmark, source, file_digest, count(*) AS runs,
                  sha256(string_agg(fingerprint, '' ORDER BY fingerprint)) AS runs_sha256
           FROM picked GROUP BY ALL ORDER BY ALL"""
    )


def only_systems_of(scope: Scope, table: pd.DataFrame) -> Scope:
    """The scope narrowed to the systems and slices that have a row in the table."""
    keys = [" ".join(key) for key in table[[*SLICE, "system"]].itertuples(index=False)]
    return scope.narrowed(f"concat_ws(' ', {SLICE_KEYS}, system) IN $shown", shown=keys)
