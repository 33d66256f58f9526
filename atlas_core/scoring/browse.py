"""Paged lists of the runs behind a number, and the values that the filters offer."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from atlas_core.records import Labeller
from atlas_core.request import SIDEBAR_FILTERS, Request
from atlas_core.scoring.audit import AUDITED, FLAWS, audit_parameters
from atlas_core.scoring.cells import ROLLUP, cell_tables, label_parameters
from atlas_core.scoring.checks import check_counts
from atlas_core.scoring.compared_sides import SIDES, chosen_sides, paired
from atlas_core.scoring.gate import corrupting_labels, gated_tables
from atlas_core.scoring.scope import BUNDLED, KEYS, SLICE_KEYS, Scope
from atlas_core.store import catalogue
from atlas_core.store.rows import select
from atlas_core.taxonomy import Taxonomy

TASK_ORDER = "own_suite, rtrim(task_id, '0123456789'), try_cast(regexp_extract(task_id, '[0-9]+$') AS HUGEINT), task_id"


@dataclass(frozen=True)
class RunFilter:
    """Conditions on a list of runs, applied last, since the gate, the audit and shared tasks depend on the rest."""

    origin: str | None = None
    own_suite: str | None = None  # one of the pooled suites
    system: str | None = None
    task_id: str | None = None
    outcome: str | None = None
    mode: str | None = None  # of failure
    whose_fault: str | None = None
    side: str | None = None  # the runs of the request's `baseline` or `candidate`, on the tasks that both ran
    code: str | None = None  # the runs counted in this cell of the signatures
    finding: str | None = None  # the runs behind a finding of the audit, a gate factor, a kind of breach, or `corrupt`


def _counted_by_cell(scope: Scope, run_filter: RunFilter) -> tuple[str, dict[str, Any], list[str], str]:
    """SQL tables, their parameters, conditions on the runs, and a query of the labels for which a run was counted."""
    one_labeller = replace(scope, request=replace(scope.request, labeller=scope.request.labeller[:1]))
    tables, parameters = cell_tables(one_labeller) if run_filter.code else (ROLLUP, label_parameters(one_labeller))
    conditions, labels = [], "FROM stored_labels WHERE false"
    if run_filter.code:
        conditions.append("run_key IN (SELECT run_key FROM cells WHERE flagged AND code = $code)")
        labels = "FROM valid_labels WHERE column_code = $code AND impact_matches"
    if run_filter.finding in FLAWS:
        tables, parameters = tables + AUDITED, parameters | audit_parameters(scope)
        conditions.append("run_key IN (SELECT run_key FROM audited WHERE shows AND finding = $finding)")
    elif run_filter.finding:
        tables += gated_tables(scope)
        labels = corrupting_labels(scope, run_filter.finding)
        conditions.append(f"run_key IN (SELECT run_key {labels})")
    return tables, parameters, conditions, labels


def list_runs(scope: Scope, run_filter: RunFilter, limit: int, offset: int = 0) -> pd.DataFrame:
    """`total` is the length of the whole list. `step` to `finding_id` describe the first label that was counted."""
    if run_filter.side in SIDES and (sides := chosen_sides(scope)):
        with paired(scope, *sides) as pairing:
            return list_runs(pairing.one_side(run_filter.side), replace(run_filter, side=None), limit, offset)
    tables, parameters, conditions, labels = _counted_by_cell(scope, run_filter)
    columns = ("origin", "own_suite", "system", "task_id", "outcome", "mode", "whose_fault")
    conditions += [f"{name} = ${name}" for name in columns if getattr(run_filter, name)]
    order = f"{SLICE_KEYS}, {TASK_ORDER}, system, variant, trial, run_key"
    return scope.table(
        f"""{tables},
            listed AS NOT MATERIALIZED (FROM picked WHERE {" AND ".join(conditions) or "true"}),
            page AS (SELECT *, row_number() OVER (ORDER BY {order}) AS place
                     FROM (FROM listed ORDER BY {order} LIMIT {limit:d} OFFSET {offset:d})),
            first_counted AS (
                SELECT DISTINCT ON (run_key) run_key, step, labeller, taxonomy, code, name, impact, rule, finding_id
                FROM ({labels}) SEMI JOIN page USING (run_key)
                LEFT JOIN (SELECT taxonomy, code, name FROM categories) USING (taxonomy, code)
                ORDER BY run_key, step, labeller, taxonomy, position),
            findings AS (
                SELECT run_key, string_agg(DISTINCT name, ', ' ORDER BY name) AS findings
                FROM stored_labels SEMI JOIN page USING (run_key) JOIN categories USING (taxonomy, code)
                WHERE labeller = $labeller AND taxonomy = $taxonomy AND fault = 'agent' GROUP BY run_key),
            page_checks AS (SELECT run_key, whole_run FROM valid_checks SEMI JOIN page USING (run_key)
                            WHERE labeller = $labeller AND taxonomy = $taxonomy)
            SELECT (SELECT count(*) FROM listed) AS total, run_id, origin, benchmark, own_suite AS suite,
                   condition, system, task_id, variant, trial, outcome, mode AS failure_mode, has_transcript,
                   whose_fault AS fault, job_name AS job, first_counted.* EXCLUDE (run_key),
                   CASE WHEN whole_run THEN coalesce(findings, 'none found')
                        WHEN NOT whole_run THEN coalesce(findings, 'not checked') ELSE 'not checked' END AS findings
            FROM page LEFT JOIN findings USING (run_key) LEFT JOIN page_checks USING (run_key)
            LEFT JOIN first_counted USING (run_key) ORDER BY place""",
        **parameters | vars(run_filter),
    )


def task_grid(scope: Scope, tasks: int, offset: int = 0) -> pd.DataFrame:
    """Successes by task and system, for one page of the selection's tasks."""
    return scope.table(
        f""", task_page AS (
                SELECT *, row_number() OVER (ORDER BY {SLICE_KEYS}, {TASK_ORDER}) AS place, count(*) OVER () AS total
                FROM (SELECT DISTINCT {SLICE_KEYS}, own_suite, task_id FROM picked)
                QUALIFY place > {offset:d} AND place <= {offset + tasks:d})
            SELECT {KEYS}, own_suite, task_id, count(*) AS runs, count(passed) AS scored,
                   coalesce(sum(passed), 0)::INT AS successes, min(run_id) AS run_id, place, total
            FROM picked JOIN task_page USING ({SLICE_KEYS}, own_suite, task_id) GROUP BY ALL ORDER BY place, system"""
    )


def facets(scope: Scope) -> pd.DataFrame:
    """Every combination of the sidebar's filters that has runs."""
    columns = ", ".join(SIDEBAR_FILTERS)
    sql = f"SELECT DISTINCT {columns} FROM (SELECT *, unnest(collections) AS collection FROM stored_runs)"
    return scope.connection.execute(f"{sql} ORDER BY ALL").df()


def research_benchmarks(scope: Scope) -> tuple[str, ...]:
    """The benchmarks whose selected runs are all research runs."""
    found = scope.table(
        "SELECT benchmark FROM run_counts GROUP BY ALL HAVING bool_and(research_runs = runs) ORDER BY 1"
    )
    return tuple(found.benchmark)


def only_research_runs(scope: Scope) -> bool:
    return bool(scope.table("SELECT bool_and(research_runs = runs) IS TRUE AS research FROM run_counts").research[0])


def has_outcomes(scope: Scope) -> bool:
    return not scope.table("SELECT 1 FROM run_counts WHERE outcome <> 'unscored' LIMIT 1").empty


def opening_filters(scope: Scope) -> dict[str, tuple[str, ...]]:
    """The slice where most systems share a whole task set with repeated trials; the user's own first.

    Where that is of research runs, it is all their benchmarks, which share one figure.
    """
    collections = select(scope.connection, "FROM collections ORDER BY name")
    own = tuple(row["name"] for row in collections if not row["bundled"])
    narrow: dict[str, Any] = {"collection": own} if 0 < len(own) < len(collections) else {}
    scope = Scope(scope.connection, Request(**narrow))
    best = scope.table(
        f""", sizes AS (SELECT {SLICE_KEYS}, count(DISTINCT (task, variant)) AS all_tasks FROM picked GROUP BY ALL),
            systems AS (
                SELECT {KEYS}, count(DISTINCT (task, variant)) AS tasks, count(passed) AS runs
                FROM picked GROUP BY ALL)
            SELECT benchmark, suite, condition FROM systems JOIN sizes USING ({SLICE_KEYS}) GROUP BY {SLICE_KEYS}
            ORDER BY origin, sum(runs) = 0, count_if(tasks = all_tasks AND runs > tasks) DESC,
                     count_if(tasks = all_tasks) DESC, sum(runs) DESC, {SLICE_KEYS} LIMIT 1"""
    )
    if best.benchmark.isin(research := research_benchmarks(scope)).any():
        return {"benchmark": research} | narrow
    return {name: tuple(values) for name, values in best.items()} | narrow


def systems(scope: Scope) -> list[str]:
    return list(scope.table("SELECT DISTINCT system FROM run_counts ORDER BY 1").system)


def job_names(scope: Scope) -> list[str]:
    return list(scope.table("SELECT DISTINCT job_name FROM run_counts WHERE job_name IS NOT NULL ORDER BY 1").job_name)


def labellers_in_use(scope: Scope) -> pd.DataFrame:
    """Each labeller and taxonomy with checks on the selected runs."""
    return check_counts(scope)[["labeller", "taxonomy"]].drop_duplicates(ignore_index=True)


def run_keys(scope: Scope) -> list[int]:
    return [int(key) for key in scope.table("SELECT run_key FROM picked ORDER BY run_key").run_key]


def tools_called(scope: Scope) -> pd.DataFrame:
    return scope.table(
        """SELECT benchmark || '/' || own_suite AS place, tool, count(*) AS calls
           FROM picked JOIN stored_steps USING (run_key) WHERE tool IS NOT NULL GROUP BY ALL"""
    )


def taxonomies(scope: Scope) -> dict[str, Taxonomy]:
    return scope.cached("taxonomies", lambda: catalogue.stored_taxonomies(scope.connection))


def labellers(scope: Scope) -> dict[str, Labeller]:
    return scope.cached("labellers", lambda: catalogue.stored_labellers(scope.connection))


def sources_without_transcripts(scope: Scope) -> list[str]:
    """One file from each public source whose transcripts the selected runs lack."""
    found = scope.table(
        f"""SELECT min(source) AS source FROM picked WHERE NOT has_transcript AND {BUNDLED}
           GROUP BY string_split(source, '/')[:2] ORDER BY 1"""
    )
    return list(found.source)
