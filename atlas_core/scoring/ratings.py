"""What several labellers answered on the same items. Every measure of agreement starts here.

A *rater set* is a list of labellers that are compared with each other, and `rater_index` is a labeller's position in
it. An *item* is a step, or a whole run. A rater's *answer* on an item is its highest-impact category there, or none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from atlas_core.records import IMPACTS
from atlas_core.scoring.check_sets import check_sets, distinct_checks, set_labellers, step_counts
from atlas_core.scoring.lookup import rolled_up, taxonomy_named
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.units import compare_by_step
from atlas_core.store.query_cache import TempTable
from atlas_core.taxonomy import NO_LABEL

RaterSet = Sequence[str]
_IMPACT_LEVELS = " ".join(f"WHEN '{impact}' THEN {n}" for n, impact in enumerate(IMPACTS, start=1))
_RATERS = """, raters AS (
    SELECT unnest($rater_sets) AS rater_set, unnest($rater_indexes) AS rater_index, unnest($raters) AS labeller)"""


def category_names(scope: Scope) -> dict[str, str]:
    """The name of each possible answer at the request's level, in the taxonomy's order."""
    rollup = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    return {NO_LABEL: "No finding"} | dict(zip(rollup.code, rollup.name, strict=True))


def _per_rater(sql: str, size: int, separator: str = ", ") -> str:
    """`sql` once for each rater of a set, with # replaced by its index."""
    return separator.join(sql.replace("#", str(index)) for index in range(size))


def _check_groups(scope: Scope, parameters: dict[str, Any]) -> TempTable:
    """The `codes` that each group of checks covers. A blind labeller saw no taxonomy, so it covers every code."""
    return scope.temp_table(
        f"""SELECT check_group, failed_steps,
                   CASE WHEN aware OR labellers.kind = 'benchmark' THEN answered
                        ELSE list_filter($category_codes, lambda code: NOT list_contains(failed, code)) END AS codes
            FROM {distinct_checks(scope)} JOIN labellers ON name = labeller WHERE $by_step OR whole_run""",
        **parameters,
    )


def _run_groups(scope: Scope, size: int, parameters: dict[str, Any]) -> TempTable:
    """Runs on which each rater of a set has the same check, with the `shared_codes` that all of them covered."""
    check_groups, group_columns = _check_groups(scope, parameters), _per_rater("check_group_#", size)
    return scope.temp_table(
        f"""{_RATERS},
            by_set AS (
                SELECT rater_set, check_set,
                       {_per_rater("min(check_group) FILTER (rater_index = #) AS check_group_#", size)}
                FROM {set_labellers(scope)} SEMI JOIN {check_groups} USING (check_group)
                JOIN raters USING (labeller) GROUP BY ALL HAVING count(*) >= $min_raters),
            grouped AS (
                SELECT row_number() OVER ()::INT AS run_group, *
                FROM (SELECT rater_set, {group_columns}, list(check_set) AS check_sets FROM by_set GROUP BY ALL)),
            overlap AS (
                SELECT run_group, list_reduce(list(codes), lambda x, y: list_intersect(x, y)) AS shared_codes,
                       {_per_rater("any_value(failed_steps) FILTER (rater_index = #) AS failed_steps_#", size)}
                FROM (SELECT run_group, unnest([{group_columns}]) AS check_group, unnest(range({size})) AS rater_index
                      FROM grouped)
                JOIN {check_groups} USING (check_group) GROUP BY run_group HAVING len(shared_codes) > 0)
            SELECT rater_set, check_sets, overlap.* FROM grouped JOIN overlap USING (run_group)""",
        **parameters,
    )


def _rated_runs(scope: Scope, run_groups: TempTable, by_step: bool) -> TempTable:
    """A row for each rater set and run, with its `item_count`. Synthetic runs count only if no measured run does."""
    return scope.temp_table(
        f""", with_origin AS (
                FROM (SELECT rater_set, run_group, unnest(check_sets) AS check_set FROM {run_groups})
                JOIN {check_sets(scope)} USING (check_set) JOIN system_names USING (system_no)
                QUALIFY origin = min(origin) OVER (PARTITION BY rater_set))
            SELECT rater_set, run_group, run_key, system_no, task, origin,
                   {"coalesce(steps, 0)" if by_step else "1"} AS item_count
            FROM (SELECT rater_set, run_group, origin, unnest(run_keys) AS run_key FROM with_origin)
            JOIN numbered USING (run_key) {f"LEFT JOIN {step_counts(scope)} USING (run_key)" if by_step else ""}"""
    )


def _rating_tables(scope: Scope, size: int, parameters: dict[str, Any]) -> str:
    """SQL that defines the tables that `query_ratings` describes."""
    run_groups = _run_groups(scope, size, parameters)
    rated_runs = _rated_runs(scope, run_groups, parameters["by_step"])
    # A finding's `rank` sorts by impact, highest first, and then by the taxonomy's order. Modulo the number of
    # categories it is the category's index, so min(rank) picks the answer.
    tables = f"""{_RATERS},
        rated_runs AS NOT MATERIALIZED (
            FROM {rated_runs} JOIN (SELECT run_group, shared_codes FROM {run_groups}) USING (run_group)),
        findings AS NOT MATERIALIZED (
            SELECT rater_set, run_key, CASE WHEN $by_step THEN step ELSE 0 END AS step, rater_index,
                   code_index + len($category_codes) * ({len(IMPACTS)} - CASE impact {_IMPACT_LEVELS} ELSE 0 END)
                       AS rank
            FROM stored_labels JOIN {rated_runs} USING (run_key)
            JOIN (SELECT run_group, rater_index, labeller, code, list_position($category_codes, code) - 1 AS code_index
                  FROM (SELECT rater_set, run_group, unnest(shared_codes) AS code FROM {run_groups})
                  JOIN raters USING (rater_set)) USING (run_group, labeller, code)
            WHERE taxonomy = $taxonomy AND labeller IN $raters)"""
    answer_index = """CASE WHEN NOT list_contains(failed_steps_#, coalesce(step, -1))
                           THEN coalesce(rank_# % len($category_codes) + 1, 0) END::SMALLINT AS answer_index_#"""
    items = scope.temp_table(
        f"""{tables},
            flagged_or_failed AS (
                FROM findings UNION ALL BY NAME
                SELECT rater_set, run_key, step FROM {rated_runs} JOIN (
                    SELECT run_group, unnest(list_concat({_per_rater("failed_steps_#", size)}, [])) AS step
                    FROM {run_groups}) USING (run_group)),
            single_items AS (
                FROM (SELECT rater_set, run_key, step,
                             {_per_rater("min(rank) FILTER (rater_index = #) AS rank_#", size)}
                      FROM flagged_or_failed GROUP BY ALL)
                JOIN {rated_runs} USING (rater_set, run_key) WHERE step BETWEEN $by_step::INT AND item_count),
            items AS (
                SELECT *, 1 AS items FROM single_items UNION ALL BY NAME
                SELECT *, item_count - coalesce(singles, 0) AS items FROM {rated_runs}
                LEFT JOIN (SELECT rater_set, run_key, count(*) AS singles FROM single_items GROUP BY ALL)
                    USING (rater_set, run_key)
                WHERE items > 0)
            SELECT items.rater_set, run_key, system_no, task, origin, step, items, {_per_rater(answer_index, size)}
            FROM items JOIN {run_groups} USING (run_group)""",
        **parameters,
    )
    return f"""{tables},
        all_ratings AS NOT MATERIALIZED (
            SELECT *, CASE WHEN $by_step THEN 'step' ELSE 'run' END AS unit,
                   {_per_rater("$answers[answer_index_# + 1] AS answer_#", size)} FROM {items}),
        ratings AS NOT MATERIALIZED (
            FROM all_ratings WHERE {_per_rater("(answer_index_# IS NOT NULL)::INT", size, " + ")} >= $min_raters)"""


def query_ratings(
    scope: Scope, rater_sets: Sequence[RaterSet], sql: str, min_raters: int | None = None, **more: Any
) -> pd.DataFrame:
    """Runs `sql` for rater sets that are all of one size. It may read these tables:

    `all_ratings` has a row for each item that someone flagged or failed to answer, and one more, with no `step`, for
    the rest of each run. `items` is how many the row stands for; `answer_0`, `answer_1`... are NULL if not given.
    `ratings` keeps the rows that `min_raters` answered, by default all of the set.
    `findings` has every label on a category that the whole set covered, and `rated_runs` the runs.
    """
    parameters = _parameters(scope, rater_sets, min_raters)
    return scope.table(f"{_rating_tables(scope, len(rater_sets[0]), parameters)} {sql}", **parameters, **more)


def only_rated_runs(scope: Scope, rater_sets: Mapping[str, Sequence[RaterSet]], min_raters: int | None = None) -> Scope:
    """The scope narrowed to the runs on which a set of labellers was compared. `rater_sets` are by unit."""
    tables = []
    for unit, sets in rater_sets.items():
        by_unit = replace(scope, request=replace(scope.request, unit=unit))
        parameters = _parameters(by_unit, sets, min_raters)
        sql = f"{_rating_tables(by_unit, len(sets[0]), parameters)} SELECT DISTINCT run_key FROM ratings"
        tables.append(f"FROM {by_unit.temp_table(sql, **parameters)}")
    return scope.narrowed(f"run_key IN ({' UNION '.join(tables)})")


def _parameters(scope: Scope, rater_sets: Sequence[RaterSet], min_raters: int | None) -> dict[str, Any]:
    rollup = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    members = [(n, index, name) for n, raters in enumerate(rater_sets) for index, name in enumerate(raters)]
    set_numbers, indexes, names = zip(*members, strict=True)
    size = len(rater_sets[0])
    return {
        "rater_sets": set_numbers,
        "rater_indexes": indexes,
        "raters": names,
        "min_raters": min_raters or size,
        "by_step": compare_by_step(scope, rater_sets, min_raters or size),
        "taxonomy": scope.request.taxonomy,
        "category_codes": list(rollup.member),
        "column_codes": list(rollup.code),
        "answers": [NO_LABEL, *rollup.code],
    }


def answer_counts(
    scope: Scope, rater_sets: Sequence[RaterSet], by_system: bool = False, min_raters: int | None = None
) -> pd.DataFrame:
    """Counts of `items` by `rater_set`, `task` and answers, and `system_no` if asked, with `origin` and `unit`."""
    # Numbers are far quicker than text to group and to fetch, so the words are added afterwards.
    size, parameters = len(rater_sets[0]), _parameters(scope, rater_sets, min_raters)
    sql = f"""SELECT rater_set, {"system_no" if by_system else "min(system_no)"} AS system_no, task,
                     {_per_rater("answer_index_#", size)}, sum(items)::BIGINT AS items FROM ratings GROUP BY ALL"""
    counts = query_ratings(scope, rater_sets, sql, min_raters)
    answers, systems = pd.array(parameters["answers"], dtype=str), scope.table("FROM system_names ORDER BY system_no")
    for index in range(size):
        given = counts.pop(f"answer_index_{index}").to_numpy(int, na_value=-1)
        counts[f"answer_{index}"] = answers.take(given, allow_fill=True)
    origins = systems.origin.array.take(counts.system_no.to_numpy() - 1)  # a rater set has only one
    return counts.assign(origin=origins, unit="step" if parameters["by_step"] else "run")
