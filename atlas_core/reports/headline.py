"""One sentence on what the success rate hides, computed from the data."""

from dataclasses import dataclass
from itertools import combinations, groupby
from operator import attrgetter
from typing import Any

import pandas as pd

from atlas_core.failure_modes import FAILURE_MODES, UNKNOWN_MODE
from atlas_core.figures.rows import at_least, records
from atlas_core.records import SLICE
from atlas_core.scoring.signatures import found_text
from atlas_core.taxonomy import UNEXPLAINED
from atlas_core.text import counted, percent

_ALIKE = 0.05  # success rates at most this far apart read as "the same score"
_RARE = 0.1


@dataclass(frozen=True)
class Headline:
    text: str
    basis: str


def _place(row: Any) -> str:
    return f"{row.benchmark} {row.suite}".removesuffix(" default")


def _rate_of(cell: Any) -> str:
    if cell.lower_bound:
        return f"{found_text(cell.flagged)} in {counted(cell.checked, 'run')} checked"
    interval = "too few tasks" if pd.isna(cell.low) else f"95% interval {percent(cell.low)[:-1]}–{percent(cell.high)}"
    return f"{cell.flagged} of {counted(cell.checked, 'run')} checked ({interval})"


def _contrast(cells: pd.DataFrame) -> Headline | None:
    """The widest gap in a category between two systems that score alike on the same tasks, in the same setup.

    A lower bound has no `high`, and so is never contrasted.
    """
    keys = [*SLICE, "code", "task_set", "setup"]
    ordered = records(cells.dropna(subset=["high", "success_low", *keys]).sort_values([*keys, "rate", "system"]))
    found = [
        (high.rate - low.rate, low, high)
        for _, column in groupby(ordered, attrgetter(*keys))
        for low, high in combinations(column, 2)
        if abs(low.success_rate - high.success_rate) <= _ALIKE and low.high < high.low
    ]
    if not found:
        return None
    _, a, b = max(found, key=lambda candidate: candidate[0])
    score_a, score_b = percent(a.success_rate), percent(b.success_rate)
    scores = f"both score {score_a}" if score_a == score_b else f"score {score_a} and {score_b}"
    runs = "runs" if (a.checked, b.checked) == (a.runs, b.runs) else "the runs checked"
    return Headline(
        f"{a.system} and {b.system} {scores}, but “{a.name.lower()}” shows in "
        f"{percent(a.rate)} against {percent(b.rate)} of {runs}.",
        f"{_place(a)}, labelled by {a.labeller}: {_rate_of(a)} against {_rate_of(b)}. It is the widest such gap "
        "between systems that score alike on the same tasks, chosen after looking: a lead to follow, not a test.",
    )


def _commonest_mode(overview: pd.DataFrame) -> Headline | None:
    modes = [mode for mode in FAILURE_MODES if mode != UNKNOWN_MODE and f"{mode}_runs" in overview]
    systems = records(overview.drop_duplicates([*SLICE, "system"]))
    found = [(getattr(system, f"{mode}_runs"), mode, system) for system in systems for mode in modes]
    if not found:
        return None
    runs, mode, top = max(found, key=lambda candidate: candidate[0])
    return Headline(
        f"{top.system} scores {percent(top.success_rate)}, and {runs:,} of its {counted(top.failed, 'failure')} "
        f"ended as “{FAILURE_MODES[mode].name.lower()}”.",
        f"{_place(top)}: no other failure mode counts more runs. {FAILURE_MODES[mode].definition}",
    )


def headline(overview: pd.DataFrame) -> Headline | None:
    """From the `overview` report: a contrast if a clear one exists, else the commonest finding.

    Where that is rare, or there is none, it is the commonest failure mode.
    """
    cells = overview[~overview.code.isin(list(UNEXPLAINED)) & overview.rate.notna() & overview.success_rate.notna()]
    if contrast := _contrast(cells):
        return contrast
    cells = cells[cells.rate > 0]
    if cells.empty:
        return _commonest_mode(overview)
    top = next(cells.sort_values("flagged", ascending=False, kind="stable").itertuples())
    if top.rate < _RARE and (mode := _commonest_mode(overview)):
        return mode
    share = percent(top.flagged / top.checked)
    if top.lower_bound:
        share = at_least(top.flagged / top.checked, unit="%").replace("≥", "at least ")
    return Headline(
        f"{top.system} scores {percent(top.success_rate)}, and “{top.name.lower()}” shows in "
        f"{share} of the runs checked.",
        f"{_place(top)}, labelled by {top.labeller}: {_rate_of(top)}. No other cell counts more runs.",
    )


def broken_grader_warning(overview: pd.DataFrame, errors_as_failures: bool) -> Headline | None:
    """Says how many runs were never tested, which their source counts as failures."""
    systems = overview.drop_duplicates([*SLICE, "system"])
    systems = systems[systems.grader_broke > 0]
    if systems.empty:
        return None
    worst = next(systems.sort_values("grader_broke", ascending=False, kind="stable").itertuples())
    tested = worst.scored - (worst.errors if errors_as_failures else 0)
    share = f" ({percent(worst.successes / tested)})" if tested else ""
    if tested and not errors_as_failures and percent(worst.success_rate) != percent(worst.successes / tested):
        share += (
            f". The figure's {percent(worst.success_rate)} weighs each of their {worst.success_tasks} tasks alike, "
            "however many of its runs were tested"
        )
    theirs = worst.source_rate if pd.notna(worst.source_rate) else worst.successes / (tested + worst.grader_broke)
    others = int(systems.grader_broke.sum()) - worst.grader_broke
    return Headline(
        f"The grader never ran in {counted(worst.grader_broke, 'run')} of {worst.system} on {_place(worst)}"
        + (f", and in {others:,} of other systems or slices." if others else "."),
        f"Its source counts them as failures, so {percent(theirs)} pass. "
        f"Of the {tested:,} runs that were tested, {worst.successes:,} pass{share}. "
        "The audit, under Corrupt success, lists the untested tasks.",
    )


def do_nothing_warning(outcomes: pd.DataFrame, reliability: pd.DataFrame) -> Headline | None:
    """Names a system that owes its whole score to tasks that doing nothing passes, and whom that lets it beat."""
    idle = outcomes[(outcomes.action_rate == 0) & (outcomes.success_rate > 0) & outcomes.action_low.notna()]
    if idle.empty:
        return None
    system = next(idle.sort_values("success_rate", ascending=False, kind="stable").itertuples())
    here = {key: getattr(system, key) for key in SLICE}
    curves = reliability.merge(pd.DataFrame([here])).merge(outcomes[[*SLICE, "system", "action_rate", "setup"]])
    own = next(curves[curves.system == system.system].tail(1).itertuples())
    beaten = curves[(curves.k == own.k) & (curves.action_rate > 0) & (curves.pass_hat_k < own.pass_hat_k)]
    text = f"{system.system} passes none of the {system.action_tasks:.0f} tasks that need action"
    alike = beaten[beaten.setup == system.setup]
    for other in (alike if len(alike) else beaten).nsmallest(1, "pass_hat_k").itertuples():
        text += f", yet its pass^{own.k} of {percent(own.pass_hat_k)} tops {other.system}'s {percent(other.pass_hat_k)}"
        text += "" if len(alike) else " (which ran with another simulated user or task version)"
    return Headline(
        f"{text}.",
        f"Doing nothing scores {percent(system.do_nothing_rate)} on {_place(system)} (the dashed "
        f"line): {system.tasks - system.action_tasks:.0f} of its {system.tasks} tasks need no action.",
    )
