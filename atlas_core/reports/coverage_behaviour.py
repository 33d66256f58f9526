"""Reports on which agent behaviours benchmarks test: by a rubric, and as measured on runs."""

from dataclasses import replace

import pandas as pd

from atlas_core.coverage.behaviour import SCORES, scores
from atlas_core.figures.coverage_behaviour import draw_behaviour, draw_occurrence
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import (
    default_procedure_notes,
    describe_labeller,
    errored_run_notes,
    impact_sentence,
    runs_result,
)
from atlas_core.reports.failures import taxonomy_credit
from atlas_core.reports.options import LABELS, RUNS_WITHOUT_SUCCESS, Options
from atlas_core.scoring.lookup import chosen_labeller
from atlas_core.scoring.occurrence import decision_occurrence, error_occurrence
from atlas_core.scoring.scope import Scope
from atlas_core.text import counted

_DECISIONS = "The six control decisions are AgentAtlas's (Mazaheri and Mazaheri, arXiv:2605.20530)."


def _behaviour(scope: Scope) -> Result:
    data = scores(scope)
    edited = int((data.labelled_by == "user").sum())
    by = [f"{len(data) - edited} model-labelled by Agent Atlas from each benchmark's code or documents"]
    if edited:
        by.append(f"{edited} set by the user (marked *)")
    return Result(
        data,
        "Which control decisions benchmarks test",
        f"Cells: a score from 0 to 2 for each of {counted(data.benchmark.nunique(), 'benchmark')}.",
        f"Scores: {'; '.join(by)}. The rubric and matrix are this project's, not the AgentAtlas paper's.",
        method=" ".join([*(f"{score}, {name}: {rule}" for score, (name, rule) in SCORES.items()), _DECISIONS]),
    )


def _occurrence_result(
    scope: Scope, data: pd.DataFrame, title: str, subtitle: str, method: str, notes: list[str]
) -> Result:
    method += " Suites and systems are pooled. Intervals are 95% Wilson intervals over tasks; under 10 none is given."
    notes = ["More runs for a task give more chances, so rows do not rank benchmarks.", *notes]
    result = runs_result(scope, data, title, subtitle, method, notes + errored_run_notes(scope, has_success=False))
    # Systems are not compared here, and the rows name what was measured.
    return replace(result, slices="", notes=tuple(n for n in result.notes if not n.startswith("Compare with care")))


def _decisions(scope: Scope) -> Result:
    subtitle = (
        "Cells: % of a benchmark's tasks on which any run took the decision. "
        "Decisions are derived by rules unless the log gives them."
    )
    return _occurrence_result(
        scope, decision_occurrence(scope), "Control decisions that occur", subtitle, _DECISIONS, []
    )


def _errors(scope: Scope) -> Result:
    request = scope.request
    run = "run" if request.among == "all" else f"{request.among} run"
    subtitle = (
        f"Cells: % of a benchmark's tasks checked for an error source on which any {run} shows it. "
        f"Labeller: {describe_labeller(chosen_labeller(scope), scope)}. Taxonomy: {request.taxonomy}."
        + impact_sentence(request)
    )
    data, notes = error_occurrence(scope), default_procedure_notes(scope)
    return _occurrence_result(scope, data, "Error sources that occur", subtitle, taxonomy_credit(scope), notes)


_POOLED = RUNS_WITHOUT_SUCCESS.plus(needs={"pool_suites": "shared_tasks"})  # the rows pool the suites anyway
REPORTS = (
    Report(
        "behaviour",
        "Benchmarks scored 0 to 2 on the six control decisions.",
        Options(("benchmark",)),
        _behaviour,
        draw_behaviour,
    ),
    Report(
        "decision-coverage", "The share of tasks on which each decision occurs.", _POOLED, _decisions, draw_occurrence
    ),
    Report(
        "error-coverage",
        "The share of tasks on which each error source occurs.",
        _POOLED.plus(*LABELS),
        _errors,
        draw_occurrence,
    ),
)
