"""Paired differences in success, gated success and each failure category."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from atlas_core.records import SLICE
from atlas_core.scoring.cells import cell_tables, in_denominator
from atlas_core.scoring.compared_sides import Pairing
from atlas_core.scoring.covering import is_lower_bound
from atlas_core.scoring.frames import fill_counts, first_note, left_join
from atlas_core.scoring.gate import gated_alike, gated_tables
from atlas_core.scoring.gate_labellers import finds_lower_bound
from atlas_core.scoring.lookup import category_columns, chosen_labeller
from atlas_core.scoring.outcomes import TOO_FEW
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.signatures import NOT_APPLICABLE, NOT_CHECKED
from atlas_core.stats.paired import ALPHA, Differences
from atlas_core.taxonomy import holds_findings

SUCCESS, GATED_SUCCESS, CATEGORY = "success", "gated_success", "category"
BETTER, WORSE, UNCLEAR, NOT_COMPARED = "better", "worse", "no clear difference", "not compared"
DIFFERS = "differs"  # for categories that are not faults, where more is neither better nor worse
# Between two lower bounds, a difference is one in what was found. It is no verdict on the systems.
MORE_FOUND, FEWER_FOUND, LOWER_BOUNDS = "more found", "fewer found", "lower bounds"
UPPER_BOUNDS = "upper bounds"  # what lower bounds on corrupt successes make of gated success
PARTLY_CHECKED, SAME_RUNS = "partly checked", "the same runs"
PAIR = [*SLICE, "baseline", "candidate"]
_SUMS = [field.name for field in fields(Differences)]
COLUMNS = [
    *(*PAIR, "measure", "code", "name", "tasks", "baseline_runs", "candidate_runs", "baseline_rate", "candidate_rate"),
    *("difference", "low", "high", "confidence", "verdict", "tasks_needed", "note", "lower_bound"),
]


def _sums(pairing: Pairing, values: str, tables: str = "", **parameters: Any) -> pd.DataFrame:
    """The sums for `Differences`, by pair and code. `values` is a query of `run_key`, `code` and a 0 or 1 `value`."""
    return pairing.scope.table(
        f"""{tables},
            by_variant AS (
                SELECT pair, code, task, avg(value) FILTER (side = 0) AS a, avg(value) FILTER (side = 1) AS b,
                       count(value) FILTER (side = 0) AS a_runs, count(value) FILTER (side = 1) AS b_runs
                FROM ({values}) JOIN {pairing.compared} USING (run_key)
                JOIN (SELECT run_key, task, variant FROM numbered) USING (run_key) GROUP BY pair, code, task, variant),
            by_task AS (
                SELECT pair, code, sum(a) AS a, sum(b) AS b, sum(b - a) AS y, count(*) AS m,
                       sum(a_runs) AS a_runs, sum(b_runs) AS b_runs
                FROM by_variant WHERE a_runs > 0 AND b_runs > 0 GROUP BY pair, code, task)
            SELECT pair, code, count(*) AS tasks, sum(y) AS y, sum(m) AS m, sum(y * y) AS yy, sum(y * m) AS ym,
                   sum(m * m) AS mm, sum(abs(y)) AS size, sum(a_runs) AS baseline_runs, sum(b_runs) AS candidate_runs,
                   sum(a) / sum(m) AS baseline_rate, sum(b) / sum(m) AS candidate_rate
            FROM by_task GROUP BY ALL""",
        **parameters,
    ).round(12)


def _rows(pairing: Pairing, measure: str, names: pd.DataFrame, sums: pd.DataFrame) -> pd.DataFrame:
    return left_join(pairing.pairs.merge(names, how="cross"), sums, ["pair", "code"]).assign(measure=measure)


def _success(pairing: Pairing) -> pd.DataFrame:
    sums = _sums(pairing, f"SELECT run_key, '{SUCCESS}' AS code, passed AS value FROM numbered")
    table = _rows(pairing, SUCCESS, pd.DataFrame({"code": [SUCCESS], "name": ["Success"]}), sums)
    return table.assign(note=np.where(table.tasks.isna(), "no scored runs", ""), lower_bound=False)


def common_gate(scope: Scope) -> Scope:
    """The scope that names the gate of both sides. The labeller of a question or a search makes none."""
    labellers = scope.request.labeller if holds_findings(scope.request.taxonomy) else ()
    return gated_alike(replace(scope, request=replace(scope.request, labeller=labellers)))


def _gated(pairing: Pairing) -> pd.DataFrame:
    """Gated success, for the pairs in which every success on both sides got the same checks."""
    values = f"""SELECT DISTINCT run_key, '{GATED_SUCCESS}' AS code, passed * (NOT corrupt)::INT AS value
                 FROM gated JOIN {pairing.compared} USING (run_key)
                 QUALIFY bool_and(checked OR passed IS DISTINCT FROM 1) OVER (PARTITION BY pair)"""
    scope = common_gate(pairing.scope)
    sums = _sums(pairing, values, gated_tables(scope))
    table = _rows(pairing, GATED_SUCCESS, pd.DataFrame({"code": [GATED_SUCCESS], "name": ["Gated success"]}), sums)
    return table.assign(
        note=np.where(table.tasks.isna(), "not checked alike", ""),
        lower_bound=finds_lower_bound(scope, scope.request.labeller),
    )


def _categories(pairing: Pairing) -> pd.DataFrame:
    scope = pairing.scope
    tables, parameters = cell_tables(scope)
    by_side = scope.temp_table(
        f"""{tables} SELECT pair, side, code, bool_or(checked) AS applies, count_if(checked OR inapplicable) AS answered
            FROM cells JOIN {pairing.compared} USING (run_key) WHERE is_category GROUP BY ALL""",
        **parameters,
    )
    # Where a category applies to no run of one side, as with a harness that cannot show it, there is no measured zero.
    values = f"""SELECT run_key, code, CASE WHEN {in_denominator(scope)} THEN flagged::INT END AS value FROM cells
                 SEMI JOIN (FROM {pairing.compared} JOIN {by_side} USING (pair, side) WHERE applies)
                     USING (run_key, code) WHERE is_category"""
    names = category_columns(scope)
    table = _rows(pairing, CATEGORY, names, _sums(pairing, values, tables, **parameters))
    coverage = scope.table(
        f"""{tables}, sizes AS (SELECT pair, count(*) AS runs
                                FROM counted_runs JOIN {pairing.compared} USING (run_key) GROUP BY ALL)
            SELECT pair, code, sum(answered) = any_value(runs) AS complete
            FROM {by_side} JOIN sizes USING (pair) GROUP BY ALL""",
        **parameters,
    )
    complete = left_join(table, coverage, ["pair", "code"]).complete.fillna(False).astype(bool)
    blank = table.tasks.isna()
    return table.assign(
        note=first_note({NOT_APPLICABLE: blank & complete, NOT_CHECKED: blank, PARTLY_CHECKED: ~complete}),
        lower_bound=is_lower_bound(chosen_labeller(scope)),
    )


def _verdict(row: Any, sums: Differences, tests: int) -> dict[str, Any]:
    low, high = (round(bound, 12) for bound in sums.interval(tests))
    found = {"difference": round(sums.mean, 12) + 0.0, "low": low, "high": high}
    if np.isnan(low):
        return found | {"verdict": TOO_FEW, "tasks_needed": sums.tasks_needed(tests)}
    found |= {"confidence": 1 - ALPHA / tests}
    if low <= 0 <= high:
        return found | {"verdict": UNCLEAR, "tasks_needed": max(sums.tasks_needed(tests), int(sums.tasks))}
    return found | {"verdict": BETTER if (low > 0) != (row.measure == CATEGORY) else WORSE}


def _with_verdicts(family: pd.DataFrame) -> pd.DataFrame:
    """Adds intervals and verdicts to the rows of one measure, with Bonferroni's correction over all of them."""
    usable = family[family.tasks.notna() & ~family.same_runs]
    sums = [Differences(*values) for values in usable[_SUMS].to_numpy(float)]
    tests = max(1, sum(not np.isnan(each.interval()[0]) for each in sums))
    rows = [_verdict(row, each, tests) for row, each in zip(usable.itertuples(), sums, strict=True)]
    columns = ["difference", "low", "high", "confidence", "verdict", "tasks_needed"]
    return family.join(pd.DataFrame(rows, index=usable.index, columns=columns))


def comparison(pairing: Pairing) -> pd.DataFrame:
    """One row for each pair and measure. `difference` is candidate minus baseline; `verdict` is on the candidate."""
    # As elsewhere, all the named labellers make the gate. The first gives the categories.
    scope, request = pairing.scope, pairing.scope.request
    first = replace(pairing, scope=replace(scope, request=replace(request, labeller=request.labeller[:1])))
    families = (_success(pairing), _gated(pairing), _categories(first))
    table = pd.concat(map(_with_verdicts, families)).sort_values("pair", kind="stable", ignore_index=True)
    table = table.astype(dict.fromkeys(("difference", "low", "high", "confidence", "tasks_needed"), float))
    table["verdict"] = table.verdict.fillna(NOT_COMPARED).astype(str)
    if not holds_findings(request.taxonomy):
        table.loc[(table.measure == CATEGORY) & table.verdict.isin([BETTER, WORSE]), "verdict"] = DIFFERS
    bounds = table.lower_bound & table.difference.notna()
    found = first_note(
        {UPPER_BOUNDS: table.measure == GATED_SUCCESS, MORE_FOUND: table.low > 0, FEWER_FOUND: table.high < 0},
        LOWER_BOUNDS,
    )
    table = table.assign(verdict=table.verdict.mask(bounds, found), tasks_needed=table.tasks_needed.mask(bounds))
    table["note"] = table.note.mask(table.same_runs, SAME_RUNS)
    table["tasks_needed"] = table.tasks_needed.astype("Int64")
    return fill_counts(table, "tasks", "baseline_runs", "candidate_runs")[COLUMNS]
