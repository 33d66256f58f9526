"""Signatures and corrupt rates beside what a reference's random sample says that they should be."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.scoring import corrected_sql, gate, references
from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.frames import fill_counts, left_join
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
_MOST_UNREACHED = 0.05
_UNLIKELY = 0.0025  # on each side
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


def _lopsided(total: dict[str, float], tasks: int, reference: Labeller) -> bool:
    """Whether the sample was plainly drawn from one outcome. A judge's often is, so it must hold both."""
    expected, seen = total["successes"] / total["runs"], total["success_weight"] / total["run_weight"]
    if reference.kind == "judge" and 0 < expected < 1 and not 1e-9 < seen < 1 - 1e-9:
        return True
    hits = round(seen * tasks)
    return bool(bdtr(hits, tasks, expected) < _UNLIKELY or (hits > 0 and bdtrc(hits - 1, tasks, expected) < _UNLIKELY))


def _cell(tasks: dict[str, Any], reference: Labeller | None, width: float) -> list[Any]:
    total = {name: float(tasks["repeats"] @ values) for name, values in tasks.items()}
    columns = (tasks[name] for name in ("items", "flagged", "weight", "weight_flagged", "weight_found", "repeats"))
    items, flagged, weight, weight_flagged, weight_found, repeats = columns
    tallies = TaskCounts(
        *(items, flagged, weight, weight_flagged, weight_found, repeats),
        int(total["reviewed"]),
        int(total["missed"] + total["false_alarms"]),
        total["squared_weights"],
    )
    sums, drawn = tallies.sums(), int(np.count_nonzero(weight))
    raw = list(map(float, clustered_rate(*sums))) if total["labelled"] else [np.nan] * 3
    counts = [total["reviewed_runs"], total["reviewed"], drawn, total["found"], total["missed"], total["false_alarms"]]
    start, blank = [total["items"], sums[0], *raw, *counts, total["unreached"]], [np.nan] * len(_ESTIMATES)
    if reference is None or not drawn:
        return [*start, *blank, NOT_REVIEWED]
    if total["unreached"] > _MOST_UNREACHED * total["runs"]:
        return [*start, *blank, OUTSIDE_FRAME]
    if _lopsided(total, drawn, reference):
        return [*start, *blank, UNBALANCED_SAMPLE]
    found = corrected_rate(tallies)
    room = total["runs"] - total["reviewed_runs"]
    more = [
        np.minimum(np.ceil((share - found.reviewed_share) * total["runs"] - 1e-6), room) + 0.0
        for share in share_to_review(tallies, found, width)
    ]
    notes = [SAMPLE_ALONE] * (not total["labelled"]) + [TOO_FEW] * (drawn < MIN_TASKS)
    sample = (found.sample_rate, *found.sample_bounds, found.reliance * bool(total["labelled"]))
    return [*start, found.rate, *found.bounds, *found.fixed_bounds, *sample, *more, "; ".join(notes)]


def _table(scope: Scope, names: pd.DataFrame, reference: Labeller | None, tables: str, **values: Any) -> pd.DataFrame:
    keys, width, name = [*SYSTEM_IN_SLICE, "code"], wanted_width(scope), reference.name if reference else ""
    tasks = scope.table(tables + corrected_sql.TALLIED, reference=name, **values)
    counts = {column: tasks[column].to_numpy(float) for column in tasks.columns.drop([*keys, "own_task"])}
    rows = [
        [*key, *_cell({column: each[places] for column, each in counts.items()}, reference, width)]
        for key, places in tasks.groupby(keys).indices.items()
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
    """One row for each system, slice and category, over the runs (or steps) that the raw rate is of.

    Where the labeller checked none of them, the rate is the sample's, and of all the runs.
    """
    request, labeller, reference = scope.request, chosen_labeller(scope), references.signature_reference(scope)
    codes, by_step = rolled_up(taxonomy_named(scope, request.taxonomy), request.level), request.unit == "step"
    if by_step and (whole := whole_run_labellers(scope) & {labeller.name, reference.name if reference else ""}):
        raise UsageError(f"{min(whole)} labels only whole runs, so it has no rate of steps. Use --unit run.")
    return _table(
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
        members=list(codes.member),
        codes=list(codes.code),
        by_step=by_step,
    )


def corrected_corruption(scope: Scope) -> pd.DataFrame:
    """One row for each system and slice: the share of its successes that the reference would find corrupt."""
    reference = references.corruption_reference(scope)
    table = _table(
        scope,
        pd.DataFrame({"code": ["corrupt"], "name": ["Corrupt successes"], "unit": ["run"]}),
        reference,
        gate.gated_tables(scope) + corrected_sql.CORRUPT,
        needed=references.needed_factors(scope, reference) or [""],
        sampled_in=gate.PAE_TAXONOMIES,
    )
    raw = left_join(table[SYSTEM_IN_SLICE], gate.corrupt(scope), SYSTEM_IN_SLICE)
    return table.assign(raw_rate=raw.corrupt_rate, raw_low=raw.corrupt_low, raw_high=raw.corrupt_high)
