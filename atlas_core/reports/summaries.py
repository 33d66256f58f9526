"""The sentences that the dashboard puts above a report's figure."""

from dataclasses import dataclass

import pandas as pd

from atlas_core.reports.base import Result
from atlas_core.reports.comparison import describe_difference, pair_name, success_headline
from atlas_core.scoring.comparison import BETTER, DIFFERS, FEWER_FOUND, MORE_FOUND, SUCCESS, WORSE
from atlas_core.scoring.corrected import OUTSIDE_FRAME, UNBALANCED_SAMPLE
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.text import counted

_MAX_HEADLINES = 3


@dataclass(frozen=True)
class ComparisonSummary:
    comparisons: int  # pairs of systems, counted once in each slice
    success: list[tuple[str, str, str]]  # a verdict on success, its numbers, and the systems and slice
    other_measures: list[str]
    warnings: list[str]


def comparison_summary(result: Result) -> ComparisonSummary:
    """Of the report `compare`. Many comparisons are summed up in one verdict, without numbers."""
    is_success = result.data.measure == SUCCESS
    success, others = result.data[is_success], result.data[~is_success]
    if len(success) > _MAX_HEADLINES:
        counts = "; ".join(f"{verdict} in {n}" for verdict, n in success.verdict.value_counts().items())
        verdicts = [(f"The candidate's success in {len(success)} comparisons: {counts}", "", "")]
    else:
        verdicts = [(success_headline(row), describe_difference(row), pair_name(row)) for row in success.itertuples()]
    where = " in at least one comparison" if len(success) > 1 else ""
    other_measures = [
        f"The candidate {words}{where} on: {', '.join(names)}."
        for verdict, words in {WORSE: "is clearly worse", BETTER: "is clearly better", DIFFERS: "differs"}.items()
        if (names := list(others["name"][others.verdict == verdict].unique()))
    ]
    other_measures += [
        f"In the candidate{where}, the rules found {amount} of: {', '.join(names)}. Both rates are lower bounds, so "
        "that is a lead, and no finding about the systems."
        for verdict, amount in {MORE_FOUND: "more", FEWER_FOUND: "less"}.items()
        if (names := list(others["name"][others.verdict == verdict].unique()))
    ]
    warnings = [note for note in result.notes if note.startswith("Compare with care") or "both sides," in note]
    return ComparisonSummary(len(success), verdicts, other_measures, warnings)


def sample_summary(corrected: pd.DataFrame, reference: str, width: str) -> tuple[str, str]:
    """From the rows of a corrected report that have a usable sample: its size, and advice on extending it."""
    systems = corrected.groupby(["benchmark", "suite", "condition", "system"])
    more = systems.fixed_more_runs.max()
    advice = ""
    if more.notna().all() and more.any():
        advice += f" To know these very runs' rates within an interval of {width}, review about {more.sum():,} more."
    if corrected.rate.isna().any():
        advice += f" A system gets a corrected rate once {MIN_TASKS} of its tasks are reviewed."
    return f"{reference}: {counted(systems.reviewed_runs.max().sum(), 'run')} reviewed at random.", advice


def sample_misses_an_outcome(corrected: pd.DataFrame) -> bool:
    """True if a corrected report gives no rate for a reason that a sample of only failures or successes would cause."""
    return bool(corrected.note.isin([UNBALANCED_SAMPLE, OUTSIDE_FRAME]).any())
