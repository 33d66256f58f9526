"""How often each system shows each failure category, out of the runs checked for it."""

import numpy as np
import pandas as pd

from atlas_core.records import DECISIONS
from atlas_core.scoring.cells import AMONG, cell_tables, column_codes
from atlas_core.scoring.frames import fill_counts, left_join
from atlas_core.scoring.lookup import chosen_labeller, rolled_up, taxonomy_named
from atlas_core.scoring.outcomes import TOO_FEW, in_order_of, outcomes
from atlas_core.scoring.scope import KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.store.search import kept as search
from atlas_core.taxonomy import ONLY_HINTED, UNEXPLAINED

NOT_CHECKED, NOT_APPLICABLE = "not checked", "not applicable"


def partly_answered_runs(scope: Scope) -> int:
    """The runs that the signatures leave out because some of their steps got no answer."""
    sql = f"""SELECT count(*) AS runs FROM valid_checks
              SEMI JOIN (FROM numbered WHERE {AMONG[scope.request.among]}) USING (run_key)
              WHERE labeller = $labeller AND taxonomy = $taxonomy AND NOT whole_run"""
    return int(scope.table(sql, labeller=chosen_labeller(scope).name, taxonomy=scope.request.taxonomy).runs[0])


def unevenly_sampled(scope: Scope) -> bool:
    """Whether the labeller read only some of a system's runs: by choice, by unlike chances, or from part of them."""
    sql = f"""SELECT 1 FROM (FROM picked WHERE {AMONG[scope.request.among]})
              LEFT JOIN (SELECT run_key, random_sample, chance FROM valid_checks
                         WHERE labeller = $labeller AND taxonomy = $taxonomy)
                  USING (run_key)
              LEFT JOIN (SELECT run_key, true AS framed FROM sampling_frames
                         WHERE labeller = $labeller AND taxonomy = $taxonomy) USING (run_key)
              GROUP BY {KEYS} HAVING count(random_sample) BETWEEN 1 AND count(*) - 1
                 AND (NOT bool_and(random_sample) OR max(chance) > 2 * min(chance)
                      OR count(framed) BETWEEN 1 AND 0.95 * count(*))"""
    labeller = chosen_labeller(scope)
    samples = labeller.kind in ("person", "judge")
    return samples and not scope.table(sql, labeller=labeller.name, taxonomy=scope.request.taxonomy).empty


def _columns(scope: Scope) -> pd.DataFrame:
    request = scope.request
    names = rolled_up(taxonomy_named(scope, request.taxonomy), request.level)[["code", "name"]].drop_duplicates()
    if request.among == "successful" or request.taxonomy == search.TAXONOMY:
        return names
    hints = "SELECT 1 FROM valid_checks WHERE labeller = 'hints' AND taxonomy = $taxonomy LIMIT 1"
    hinting = chosen_labeller(scope).name == "rules" and not scope.table(hints, taxonomy=request.taxonomy).empty
    extra = [column for column in UNEXPLAINED.items() if hinting or column[0] != ONLY_HINTED]
    return pd.concat([names, pd.DataFrame(extra, columns=names.columns)])


def signatures(scope: Scope) -> pd.DataFrame:
    """One row for each system, slice and code. `runs` is all runs; `n` is the rate's denominator."""
    request = scope.request
    tables, parameters = cell_tables(scope)
    keys = [*SYSTEM_IN_SLICE, "code"]
    names = _columns(scope)
    totals = scope.table(
        f"""SELECT {KEYS}, runs FROM system_names JOIN (
                SELECT system_no, count_if({AMONG[request.among]}) AS runs FROM numbered GROUP BY ALL
            ) USING (system_no)"""
    )
    chances = "checked::INT"
    if request.measure == "share":  # a run counts once in each category that it shows
        violations = "count_if(flagged AND is_category) OVER (PARTITION BY run_key)"
        chances = f"CASE WHEN is_category THEN {violations} ELSE checked::INT END"
    items = f"""SELECT system_no, column_no, task, flagged::INT AS y, {chances} AS m, checked::INT AS checked,
                       inapplicable::INT AS not_applicable FROM cells"""
    rates = scope.rates(items, ["system_no", "column_no"], tables, also=("checked", "not_applicable"), **parameters)
    rates = rates.assign(code=rates.pop("column_no").map(column_codes(scope))).rename(columns={"hits": "flagged"})
    table = left_join(in_order_of(outcomes(scope), totals).merge(names, how="cross"), rates, keys)
    table = fill_counts(table, "runs", "checked", "flagged", "not_applicable", "n", "tasks")
    unchecked = table.checked == 0
    table.loc[unchecked, ["rate", "low", "high"]] = np.nan
    table["flagged"] = table.flagged.astype("Int64").mask(unchecked)
    table["note"] = np.select(
        [table.runs == 0, unchecked & (table.not_applicable > 0), unchecked, table.n == 0, table.tasks < MIN_TASKS],
        ["no runs", NOT_APPLICABLE, NOT_CHECKED, "no violations", TOO_FEW],
        "",
    )
    sizes = ["runs", "checked", "not_applicable", "flagged", "n", "tasks"]
    return table[[*keys, "name", *sizes, "rate", "low", "high", "note"]]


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
    table["note"] = np.select([table.n == 0, table.tasks < MIN_TASKS], [NOT_CHECKED, TOO_FEW], "")
    return table.assign(name=table.code, hits=table.hits.astype("Int64")).rename(columns={"hits": "steps"})
