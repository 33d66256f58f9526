"""How often each system shows each failure category, out of the runs checked for it."""

import numpy as np
import pandas as pd

from atlas_core.records import DECISIONS
from atlas_core.scoring.cells import AMONG, cell_tables, column_codes, in_denominator
from atlas_core.scoring.checks import check_groups
from atlas_core.scoring.covering import is_lower_bound, labeller_cover
from atlas_core.scoring.frames import fill_counts, first_note, left_join
from atlas_core.scoring.lookup import category_columns, chosen_labeller
from atlas_core.scoring.outcomes import TOO_FEW, in_order_of, outcomes
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.taxonomy import CODING_TAXONOMY, CODING_UNEXPLAINED, NO_CAUSE, UNEXPLAINED, holds_findings

NOT_CHECKED, NOT_APPLICABLE = "not checked", "not applicable"
NONE_FOUND = "none found"


def found_text(count: int) -> str:
    """A lower bound in words."""
    return f"at least {count:,} found" if count else NONE_FOUND


def partly_answered_runs(scope: Scope) -> int:
    """The runs that the signatures leave out because some of their steps got no answer."""
    checks = check_groups(scope, [chosen_labeller(scope).name], [scope.request.taxonomy], AMONG[scope.request.among])
    sql = f"SELECT len(run_keys) AS runs FROM {checks.groups} WHERE len(answered_codes) > 0 AND NOT whole_run"
    return int(scope.table(sql).runs.sum())


def unevenly_sampled(scope: Scope) -> bool:
    """True if the labeller checked only some of a system's runs, and those are not a simple random sample of them."""
    labeller = chosen_labeller(scope)
    if labeller.kind not in ("person", "judge"):
        return False
    cover = labeller_cover(scope, [scope.request.taxonomy], AMONG[scope.request.among])
    return not cover.even[cover.labeller == labeller.name].all()


def _heatmap_columns(scope: Scope) -> pd.DataFrame:
    """The `code` and `name` of each category, followed by the column for unexplained failures."""
    request = scope.request
    categories = category_columns(scope)
    if request.among == "successful" or not holds_findings(request.taxonomy):
        return categories
    names = CODING_UNEXPLAINED if request.taxonomy == CODING_TAXONOMY else UNEXPLAINED
    return pd.concat([categories, pd.DataFrame(names.items(), columns=categories.columns)])


def _heatmap_rows(scope: Scope) -> pd.DataFrame:
    """Each system and slice in display order, with its count of `runs`."""
    counts = f"SELECT {KEYS}, sum(runs * ({AMONG[scope.request.among]})::INT) AS runs FROM run_counts GROUP BY ALL"
    return in_order_of(outcomes(scope), scope.table(counts))


def _cell_rates(scope: Scope) -> pd.DataFrame:
    """The rate of each system and code that has a check: flagged runs over checked runs, or over all violations."""
    tables, parameters = cell_tables(scope)
    denominator = checked = f"{in_denominator(scope)}::INT"
    if scope.request.measure == "share":  # a run counts once in each category that it shows
        violations = "count_if(flagged AND is_category) OVER (PARTITION BY run_key)"
        denominator = f"CASE WHEN is_category THEN {violations} ELSE {checked} END"
    items = f"""SELECT system_no, column_no, task, flagged::INT AS y, {denominator} AS m, {checked} AS checked,
                       checked::INT AS applicable, inapplicable::INT AS not_applicable FROM cells"""
    counts = ("checked", "applicable", "not_applicable")
    rates = scope.rates(items, ["system_no", "column_no"], tables, also=counts, **parameters)
    return rates.assign(code=rates.pop("column_no").map(column_codes(scope))).rename(columns={"hits": "flagged"})


def signatures(scope: Scope) -> pd.DataFrame:
    """One row for each cell of the heatmap: a system, slice and code. `n` is the rate's denominator.

    A cell that no run was checked for has no rate, and its `note` says why. Nor has one whose category applies to
    none of the system's runs. A `lower_bound` has no `high`.
    """
    keys = [*SYSTEM_IN_SLICE, "code"]
    grid = _heatmap_rows(scope).merge(_heatmap_columns(scope), how="cross")
    table = left_join(grid, _cell_rates(scope), keys)
    table = fill_counts(table, "runs", "checked", "applicable", "flagged", "not_applicable", "n", "tasks")
    unchecked, bound = table.applicable == 0, is_lower_bound(chosen_labeller(scope))
    table.loc[unchecked, ["rate", "low", "high"]] = np.nan
    table["flagged"] = table.flagged.astype("Int64").mask(unchecked)
    table["note"] = first_note(
        {
            "no runs": table.runs == 0,
            NOT_APPLICABLE: unchecked & (table.not_applicable > 0),
            NOT_CHECKED: unchecked,
            "no violations": table.n == 0,
            TOO_FEW: table.tasks < MIN_TASKS,
        }
    )
    if bound:
        # The more the rules miss, the more failures have no cause, and a share of their findings could move either way.
        is_floor = (table.code != NO_CAUSE) & (scope.request.measure == "rate")
        words = [found_text(n) if floor else "" for n, floor in zip(table.flagged.fillna(0), is_floor, strict=True)]
        table = table.assign(
            low=table.low.where(is_floor), high=np.nan, note=table.note.where(table.rate.isna(), words)
        )
    counts = ["runs", "checked", "not_applicable", "flagged", "n", "tasks"]
    return table[[*keys, "name", *counts, "rate", "low", "high", "note"]].assign(lower_bound=bound)


def decision_mix(scope: Scope) -> pd.DataFrame:
    """The share of each system's steps that took each control decision."""
    taken = ", ".join(f"count_if(decision = '{decision}')::INT" for decision in DECISIONS)
    items = f"""SELECT system_no, task, unnest($decisions) AS code, unnest(taken) AS y, steps AS m
                FROM (SELECT system_no, task, [{taken}] AS taken, count(*) AS steps
                      FROM numbered JOIN (SELECT run_key, decision FROM stored_steps) USING (run_key)
                      WHERE outcome <> 'error' AND decision <> 'unknown' GROUP BY system_no, task)"""
    rates = scope.rates(items, ["system_no", "code"], decisions=DECISIONS)
    table = outcomes(scope)[[*SYSTEM_IN_SLICE, "runs"]].merge(pd.DataFrame({"code": DECISIONS}), how="cross")
    table = fill_counts(left_join(table, rates, [*SYSTEM_IN_SLICE, "code"]), "n", "tasks")
    table["note"] = first_note({NOT_CHECKED: table.n == 0, TOO_FEW: table.tasks < MIN_TASKS})
    return table.assign(name=table.code, hits=table.hits.astype("Int64")).rename(columns={"hits": "steps"})
