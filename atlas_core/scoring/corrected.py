"""Signatures and corrupt rates, raw and corrected by a reference's random sample."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.scoring import corrected_sql, corrupt, gate, references
from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.covering import is_lower_bound
from atlas_core.scoring.frames import fill_counts, left_join
from atlas_core.scoring.gate_labellers import PAE_TAXONOMIES, gated_by, named_gate
from atlas_core.scoring.lookup import chosen_labeller, rolled_up, taxonomy_named
from atlas_core.scoring.outcomes import TOO_FEW, outcomes
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.units import whole_run_labellers
from atlas_core.stats.estimators import MIN_TASKS, clustered_rate
from atlas_core.stats.ppi import TaskCounts, corrected_rate, share_to_review

NOT_REVIEWED = "not reviewed at random"
UNBALANCED_SAMPLE = "the sample's outcomes are unlike these runs'"
OUTSIDE_FRAME = "many of these runs had no chance to be drawn"
SAMPLE_ALONE = "from the sample alone"
_UNBALANCED_P = 0.0025  # the p-value, on each side
_RAW = ["n", "tasks", "raw_rate", "raw_low", "raw_high"]
_COUNTS = ["reviewed_runs", "reviewed", "reviewed_tasks", "found", "missed", "false_alarms", "unreached_runs"]
_ESTIMATES = [
    *("rate", "low", "high", "fixed_low", "fixed_high", "sample_rate", "sample_low", "sample_high", "reliance"),
    *("more_runs", "fixed_more_runs"),
]


def wanted_width(scope: Scope) -> float:
    text = scope.request.interval_width
    try:
        width = float(text)
    except ValueError:
        width = math.nan
    if not 0 < width < 1:
        raise UsageError(f"--interval-width cannot be {text!r}. Give a fraction, such as 0.1 for 10 points.")
    return width


def _is_unbalanced(total: dict[str, float], reviewed_tasks: int, reference: Labeller) -> bool:
    """True if the sample's share of successes is too far from that of all the runs to be chance (a binomial test).

    Judges are often run on one outcome only, so a judge's sample must also contain both outcomes.
    """
    expected, observed = total["successes"] / total["runs"], total["success_weight"] / total["run_weight"]
    if reference.kind == "judge" and 0 < expected < 1 and not 1e-9 < observed < 1 - 1e-9:
        return True
    hits = round(observed * reviewed_tasks)
    too_few = bdtr(hits, reviewed_tasks, expected) < _UNBALANCED_P
    too_many = hits > 0 and bdtrc(hits - 1, reviewed_tasks, expected) < _UNBALANCED_P
    return bool(too_few or too_many)


def _cell(tasks: dict[str, Any], reference: Labeller | None, width: float) -> list[Any]:
    """The values of _RAW, _COUNTS, _ESTIMATES and the note, from one system and code's columns of TASK_COUNTS."""
    total = {name: float(tasks["repeats"] @ values) for name, values in tasks.items()}
    counts = TaskCounts(
        items=tasks["items"],
        flagged=tasks["flagged"],
        weight=tasks["weight"],
        weight_flagged=tasks["weight_flagged"],
        weight_found=tasks["weight_found"],
        repeats=tasks["repeats"],
        reviewed=int(total["reviewed"]),
        differing=int(total["missed"] + total["false_alarms"]),
        squared_weights=total["squared_weights"],
    )
    sums, reviewed_tasks = counts.sums(), int(np.count_nonzero(counts.weight))
    raw = list(map(float, clustered_rate(*sums))) if total["labelled"] else [np.nan] * 3
    known = [total["items"], sums[0], *raw, total["reviewed_runs"], total["reviewed"], reviewed_tasks]
    known += [total["found"], total["missed"], total["false_alarms"], total["unreached"]]
    no_estimates = [np.nan] * len(_ESTIMATES)
    if reference is None or not reviewed_tasks:
        return [*known, *no_estimates, NOT_REVIEWED]
    if total["unreached"] > corrupt.MAX_OUTSIDE_FRAME * total["runs"]:
        return [*known, *no_estimates, OUTSIDE_FRAME]
    if _is_unbalanced(total, reviewed_tasks, reference):
        return [*known, *no_estimates, UNBALANCED_SAMPLE]
    estimate = corrected_rate(counts)
    unreviewed_runs = total["runs"] - total["reviewed_runs"]
    more_runs = [
        np.minimum(np.ceil((share - estimate.reviewed_share) * total["runs"] - 1e-6), unreviewed_runs) + 0.0
        for share in share_to_review(counts, estimate, width)
    ]
    notes = [] if total["labelled"] else [SAMPLE_ALONE]
    rate = estimate.rate
    if reviewed_tasks < MIN_TASKS:
        notes.append(TOO_FEW)
        if total["reviewed"] < total["items"]:  # one error in so small a sample can move the rate from 5% to 100%
            rate = np.nan
    sample = (estimate.sample_rate, *estimate.sample_bounds, estimate.reliance if total["labelled"] else 0.0)
    return [*known, rate, *estimate.bounds, *estimate.fixed_bounds, *sample, *more_runs, "; ".join(notes)]


def _table(scope: Scope, names: pd.DataFrame, reference: Labeller | None, tables: str, **values: Any) -> pd.DataFrame:
    keys, width, name = [*SYSTEM_IN_SLICE, "code"], wanted_width(scope), reference.name if reference else ""
    tasks = scope.table(tables + corrected_sql.TASK_COUNTS, reference=name, **values)
    counts = {column: tasks[column].to_numpy(float) for column in tasks.columns.drop([*keys, "reviewed_task"])}
    rows = [
        [*key, *_cell({column: each[positions] for column, each in counts.items()}, reference, width)]
        for key, positions in tasks.groupby(keys).indices.items()
    ]
    found = pd.DataFrame(rows, columns=[*keys, *_RAW, *_COUNTS, *_ESTIMATES, "note"])
    table = left_join(outcomes(scope)[SYSTEM_IN_SLICE].merge(names, how="cross"), found, keys)
    table = fill_counts(table, "n", "tasks", *_COUNTS).astype(dict.fromkeys([*_RAW[2:], *_ESTIMATES], float))
    for column in ("found", "missed", "false_alarms"):
        table[column] = table[column].astype("Int64").mask(table.reviewed == 0)
    table.loc[table.raw_rate.isna(), ["missed", "false_alarms"]] = pd.NA
    table = table.astype({"more_runs": "Int64", "fixed_more_runs": "Int64"})
    return table.assign(note=table.note.fillna("no runs"), reference=name or None).round(12)


def corrected_signatures(scope: Scope) -> pd.DataFrame:
    """One row for each system, slice and category, over the runs (or steps) in the raw rate's denominator.

    Where the labeller checked none of them, the rate is estimated for all the runs from the sample alone.
    """
    request, labeller, reference = scope.request, chosen_labeller(scope), references.signature_reference(scope)
    codes, by_step = rolled_up(taxonomy_named(scope, request.taxonomy), request.level), request.unit == "step"
    if by_step and (whole := whole_run_labellers(scope) & {labeller.name, reference.name if reference else ""}):
        raise UsageError(f"{min(whole)} labels only whole runs, so it has no rate of steps. Use --unit run.")
    table = _table(
        scope,
        codes[["code", "name"]].drop_duplicates().assign(unit="step" if by_step else "run"),
        reference,
        corrected_sql.SIGNATURES.format(
            among=AMONG[request.among], impact="impact IN $impacts" if request.impact else "true"
        ),
        labeller=labeller.name,
        taxonomy=request.taxonomy,
        sampled_in=[request.taxonomy],
        impacts=request.impact,
        category_codes=list(codes.member),
        column_codes=list(codes.code),
        by_step=by_step,
        where_applicable=request.where_applicable,
    )
    bound = is_lower_bound(labeller)
    return table.assign(raw_high=np.nan if bound else table.raw_high, raw_lower_bound=bound)


def corrected_corruption(scope: Scope) -> pd.DataFrame:
    """One row for each system and slice: the share of its successes that the reference would find corrupt."""
    scope = gated_by(scope, named_gate(scope))  # the best labeller may be the reference itself
    reference = references.corruption_reference(scope)
    table = _table(
        scope,
        pd.DataFrame({"code": ["corrupt"], "name": ["Corrupt successes"], "unit": ["run"]}),
        reference,
        gate.gated_tables(scope) + references.sampled_factors(scope) + corrected_sql.CORRUPT,
        needed=references.needed_factors(scope, reference) or [""],
        sampled_in=PAE_TAXONOMIES,
    )
    raw = left_join(table[SYSTEM_IN_SLICE], corrupt.corrupt(scope), SYSTEM_IN_SLICE)
    return table.assign(
        raw_rate=raw.corrupt_rate, raw_low=raw.corrupt_low, raw_high=raw.corrupt_high, raw_lower_bound=raw.lower_bound
    )
