"""Reports that compare two systems or collections, and the report on when in a run failures occur."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from atlas_core.figures.comparison import draw_comparison, points, side_rate
from atlas_core.figures.rows import slice_name
from atlas_core.figures.timing import draw_timing
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import (
    INTERVALS,
    checked_phrase,
    default_procedure_notes,
    describe_labeller,
    errored_run_notes,
    join_words,
    runs_phrase,
    runs_result,
)
from atlas_core.reports.failures import taxonomy_credit
from atlas_core.reports.labelled import labelled_result, trust_notes
from atlas_core.reports.options import LABELS, RUNS, SYSTEMS
from atlas_core.scoring import basis, browse, comparability
from atlas_core.scoring.compared_sides import Pairing, asked_names, chosen_sides, paired
from atlas_core.scoring.comparison import (
    CATEGORY,
    COLUMNS,
    GATED_SUCCESS,
    MORE_FOUND,
    PAIR,
    PARTLY_CHECKED,
    SUCCESS,
    UNCLEAR,
    WORSE,
    common_gate,
    comparison,
)
from atlas_core.scoring.defaults import from_each, labelled_scopes
from atlas_core.scoring.flips import FLIP_COLUMNS, flips
from atlas_core.scoring.lookup import labeller_named
from atlas_core.scoring.outcomes import TOO_FEW
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.timing import timing
from atlas_core.stats.paired import MIN_PLANNED_DIFFERENCE
from atlas_core.taxonomy import holds_findings
from atlas_core.text import counted

_METHOD = (
    "Rates are means of task means. Intervals are paired t intervals over tasks, with two added tasks that differ, "
    "one each way; under 10 tasks none is given. A difference is clear where its interval leaves out zero."
)
_NO_PAIR = "no two of the selected systems share a task."


def describe_difference(row: Any) -> str:
    """A row of the comparison as a sentence."""
    if pd.isna(row.difference):
        return f"{row.name} was not compared: {row.note}."
    if row.lower_bound:
        before, after = (side_rate(row, rate, "%") for rate in (row.baseline_rate, row.candidate_rate))
        return (
            f"{row.name}, as the rules find it, goes from {before} to {after}, on {counted(row.tasks, 'shared task')}."
        )
    rates = f"{row.baseline_rate:.1%} to {row.candidate_rate:.1%}, {points(row.difference)} points"
    bounds = "" if pd.isna(row.low) else f" ({points(row.low)} to {points(row.high)})"
    words = f"{row.name} goes from {rates}{bounds}, on {counted(row.tasks, 'shared task')}."
    if pd.isna(row.tasks_needed):
        return words
    if row.tasks_needed <= row.tasks:
        return f"{words} They are enough to have shown a difference of {MIN_PLANNED_DIFFERENCE * 100:g} points."
    sought = max(abs(row.difference), MIN_PLANNED_DIFFERENCE)
    return f"{words} About {row.tasks_needed:,} tasks in all would settle a difference of {sought * 100:.0f} points."


def success_headline(row: Any) -> str:
    """The verdict of a pair's row for success."""
    if row.verdict == UNCLEAR:
        return f"{UNCLEAR.capitalize()} in success"
    if row.verdict == TOO_FEW:
        return f"{TOO_FEW.capitalize()} to compare in success"
    if pd.isna(row.difference):
        return "Success could not be compared"
    return f"{row.candidate} succeeds {'less' if row.verdict == WORSE else 'more'} often than {row.baseline}"


def pair_name(row: Any) -> str:
    where = slice_name(row.origin, row.benchmark, row.suite, row.condition)
    return f"{row.candidate} against {row.baseline} on {where}"


def _regressions(data: pd.DataFrame) -> tuple[str, ...]:
    """More findings by the same rules prove nothing about the systems, but they should still stop a release."""
    worse = data[data.verdict.isin([WORSE, MORE_FOUND]) | ((data.measure == GATED_SUCCESS) & (data.high < 0))]
    found = [f"{pair_name(row)}: {describe_difference(row)}" for row in worse.itertuples()]
    success = data[data.measure == SUCCESS]
    if success.low.isna().all():
        reasons = join_words(list(success.note.mask(success.note == "", success.verdict).unique()))
        found.append(f"none can be ruled out, since success could not be compared ({reasons}).")
    return tuple(found)


def _confidence_note(data: pd.DataFrame) -> str:
    tested = data[data.confidence.notna() & ~data.lower_bound]  # bounds are drawn without an interval
    levels = [
        f"{rows.confidence.iloc[0] * 100:.5g}% for {name}"
        for measure, name in ((SUCCESS, "success"), (GATED_SUCCESS, "gated success"), (CATEGORY, "categories"))
        if not (rows := tested[tested.measure == measure]).empty
    ]
    why = ", so that each kind holds together at 95% (Bonferroni)" if len(tested) > 1 else ""
    return f"Intervals are {join_words(levels)}{why}." if levels else ""


def _comparison_result(pairing: Pairing) -> Result:
    scope, request, data = pairing.scope, pairing.scope.request, comparison(pairing)
    labeller = labeller_named(scope, (*request.labeller, "rules")[0])
    runs = runs_phrase(request)
    impact = f", of {join_words(request.impact)} impact" if request.impact else ""
    factors = f", on {join_words(request.factor).replace('_', ' ')}" if request.factor else ""
    gate = "PAE's strict gate" if request.strict_gate else "Gate"
    in_use = set(browse.labellers_in_use(scope).labeller)
    gating = [name for name in common_gate(scope).request.labeller if name in in_use]
    subtitle = (
        "Candidate minus baseline, in points, on the tasks that both ran. "
        f"Categories: % of {runs} {checked_phrase(request)}{impact}. "
        f"Labeller: {describe_labeller(labeller, scope)}. Taxonomy: {request.taxonomy}. "
        f"{gate}: {join_words(gating) or 'none'}{factors}."
    )
    notes = [_confidence_note(data), *trust_notes(replace(scope, request=replace(request, labeller=(labeller.name,))))]
    if untested := int((data.low.isna() & (data.measure == SUCCESS)).sum()):
        notes.append(f"Success has no interval, and so no verdict, in {counted(untested, 'comparison')}.")
    if (data.note == PARTLY_CHECKED).any():
        rows = data[data.measure == CATEGORY]
        most = rows.assign(runs=rows.baseline_runs + rows.candidate_runs).groupby(PAIR).runs.max().sum()
        notes.append(
            f"The categories rest on at most {most:,} runs. "
            "A partly checked one misleads unless the checked runs were drawn alike on both sides."
        )
    if len(comparability.versions(scope, labeller.name)) > 1:
        notes.append("Compare with care: the runs were checked by different versions of the labeller.")
    notes = [*filter(None, notes), *errored_run_notes(scope), *default_procedure_notes(scope)]
    method = f"Verdicts are on the candidate. {_METHOD} {taxonomy_credit(scope)}"
    result = runs_result(scope, data, "Paired comparison", subtitle, method, notes, basis.SCORED_OR_FINISHED)
    care = (note for note in result.notes if note.startswith("Compare with care") or "misleads" in note)
    return replace(result, regressions=_regressions(data), foot=(*care, *result.drawn_notes))


def _flips_result(pairing: Pairing) -> Result:
    subtitle = "Shared tasks that one side passed more often than the other. A single flip is often chance."
    data, notes = flips(pairing)[FLIP_COLUMNS], errored_run_notes(pairing.scope)
    return runs_result(pairing.scope, data, "Tasks that flipped", subtitle, "", notes, basis.SCORED)


def _run_on_pair(query: Callable[[Pairing], Result], columns: list[str], scope: Scope) -> Result:
    if (sides := chosen_sides(scope)) is None:
        return Result(pd.DataFrame(columns=columns), "", "", "", regressions=(f"none can be ruled out: {_NO_PAIR}",))
    with paired(scope, *sides) as pairing:
        result = query(pairing)
    notes, warnings = [], []
    if not any(asked_names(scope)):
        notes.append("No sides were named, so those with most shared tasks were taken.")
    if sides[0] == sides[1]:
        warnings.append("These are two halves of the same trials, so any difference is chance.")
    if pairing.runs_left_out:
        notes.append(f"{counted(pairing.runs_left_out, 'run')} with no counterpart on the other side left out.")
    if pairing.runs_on_both:
        warnings.append(f"{counted(pairing.runs_on_both, 'run')} on both sides, which draws differences towards zero.")
    # The narrowed scope cannot see the runs of flawed tasks, which were never paired.
    if excluded := comparability.excluded_tasks(scope):
        warnings.append(f"Left out as flawed: {'; '.join(excluded)}.")
    return replace(result, notes=(*notes, *warnings, *result.notes), foot=(*warnings, *result.drawn_notes))


def _compare(scope: Scope) -> Result:
    return _run_on_pair(_comparison_result, COLUMNS, scope)


def _flips(scope: Scope) -> Result:
    return _run_on_pair(_flips_result, FLIP_COLUMNS, scope)


def _timing(scope: Scope) -> Result:
    scopes = labelled_scopes(scope)
    data = from_each(scopes, timing)
    subtitle = (
        "Each track is a run from start to end. Marked: how far through its steps a category first comes, in the n "
        f"{runs_phrase(scope.request)} that show it."
    )
    notes = errored_run_notes(scope, has_success=False)
    if unplaced := int((data.flagged - data.n).sum()):
        notes.insert(0, f"{counted(unplaced, 'finding')} on no particular step left out.")
    method = f"{taxonomy_credit(scope)} The data also give the mean position. {INTERVALS}"
    title = f"When {'failures' if holds_findings(scope.request.taxonomy) else 'labels'} come"
    return labelled_result(scope, scopes, data, title, subtitle, method, notes, basis.checked(*scopes))


_SIDES = RUNS.plus("baseline", "candidate", "a", "b", "rename", overridden_by={"a": ("baseline",), "b": ("candidate",)})
_TIMING = SYSTEMS.plus(
    *LABELS,
    "order",
    "measure",
    needs={"measure": "order"},
    overridden_by={"order": ("system",), "measure": ("system",)},
)
REPORTS = (
    Report(
        "compare",
        "Paired differences between --baseline and --candidate.",
        _SIDES.plus(*LABELS, "factor", "strict_gate", "where_applicable"),
        _compare,
        draw_comparison,
    ),
    Report("flips", "The tasks on which --baseline and --candidate differ.", _SIDES, _flips),
    Report("timing", "How far into a run each failure category first comes.", _TIMING, _timing, draw_timing),
)
