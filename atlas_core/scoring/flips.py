"""The tasks on which two sides differ, and the first step at which two runs differ."""

from dataclasses import dataclass

import pandas as pd

from atlas_core.records import Run, Step, digest
from atlas_core.scoring.browse import TASK_ORDER
from atlas_core.scoring.compared_sides import Pairing, chosen_sides, paired
from atlas_core.scoring.comparison import PAIR
from atlas_core.scoring.scope import Scope

_COUNTS = ["baseline_successes", "baseline_runs", "candidate_successes", "candidate_runs"]
FLIP_COLUMNS = [*PAIR, "task_id", "variant", *_COUNTS, "difference", "change", "baseline_run", "candidate_run"]


@dataclass(frozen=True)
class FirstDifference:
    step: int | None  # None where they never differ, or one has no steps
    reason: str


def flips(pairing: Pairing, limit: int | None = None, offset: int = 0) -> pd.DataFrame:
    """The largest changes first, each with a run of either side that shows it. `total` is the whole list's length."""
    found = pairing.scope.table(
        f""", task_results AS (
                SELECT pair, own_suite, task_id, variant, side, sum(passed)::INT AS successes, count(*) AS runs,
                       first(run_id ORDER BY passed DESC, has_transcript DESC, trial, run_id) AS best,
                       first(run_id ORDER BY passed, has_transcript DESC, trial, run_id) AS worst
                FROM picked JOIN {pairing.compared} USING (run_key) WHERE passed IS NOT NULL GROUP BY ALL),
            changed AS (
                SELECT a.pair, a.own_suite, a.task_id, a.variant, a.successes AS baseline_successes,
                       a.runs AS baseline_runs, b.successes AS candidate_successes, b.runs AS candidate_runs,
                       round(b.successes / b.runs - a.successes / a.runs, 12) AS difference,
                       CASE WHEN difference = -1 THEN 'broken' WHEN difference = 1 THEN 'fixed'
                            WHEN difference < 0 THEN 'passed less' ELSE 'passed more' END AS change,
                       if(difference < 0, a.best, a.worst) AS baseline_run,
                       if(difference < 0, b.worst, b.best) AS candidate_run
                FROM task_results a JOIN task_results b
                  ON (a.pair, a.own_suite, a.task_id) = (b.pair, b.own_suite, b.task_id)
                 AND a.variant IS NOT DISTINCT FROM b.variant AND a.side < b.side)
            SELECT *, count(*) OVER () AS total FROM changed WHERE difference <> 0
            ORDER BY abs(difference) DESC, difference, pair, {TASK_ORDER}, variant LIMIT $size OFFSET $skipped""",
        size=limit,
        skipped=offset,
    )
    table = found.merge(pairing.pairs, on="pair", how="left")
    return table.assign(suite=table.own_suite)[[*FLIP_COLUMNS, "total"]]


def page_of_flips(scope: Scope, limit: int, offset: int) -> pd.DataFrame:
    if (chosen := chosen_sides(scope)) is None:
        return pd.DataFrame(columns=FLIP_COLUMNS)
    with paired(scope, *chosen) as pairing:
        return flips(pairing, limit, offset)


def _arguments(run: Run, step: Step) -> str | None:
    return None if step.call is None else digest(run.messages[step.message].tool_calls[step.call].arguments)


def _action(step: Step) -> str:
    return f"calls {step.tool}" if step.tool else f"writes a message ({step.decision})"


def first_difference(baseline: Run, candidate: Run) -> FirstDifference:
    """The first step with another tool, other arguments or another kind of message. Wording alone does not count."""
    if not (baseline.steps and candidate.steps):
        return FirstDifference(None, "One of the runs has no steps to compare.")
    readable = bool(baseline.messages and candidate.messages)
    unseen = "" if readable else " Arguments were not compared, because a transcript is missing."
    for a, b in zip(baseline.steps, candidate.steps, strict=False):
        if _action(a) != _action(b):
            return FirstDifference(a.number, f"The baseline {_action(a)}; the candidate {_action(b)}.{unseen}")
        if readable and _arguments(baseline, a) != _arguments(candidate, b):
            return FirstDifference(a.number, f"Both call {a.tool}, with different arguments.")
    shorter, longer = sorted([len(baseline.steps), len(candidate.steps)])
    if shorter == longer:
        return FirstDifference(None, f"They take the same steps, so look at their wording and their results.{unseen}")
    ended = "baseline" if len(baseline.steps) == shorter else "candidate"
    return FirstDifference(shorter + 1, f"The {ended} has ended; the other goes on.{unseen}")
