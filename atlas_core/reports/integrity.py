"""Reports on corrupt success: PAE's gate and metrics, and the audit of the benchmark itself."""

from dataclasses import replace

import pandas as pd

from atlas_core.figures.audit import draw_audit
from atlas_core.figures.corrupt import draw_corrupt
from atlas_core.figures.curves import draw_curves
from atlas_core.figures.gate import draw_attacks, draw_pae_gated, draw_ranking, draw_violation_shares
from atlas_core.figures.metrics import draw_cost, draw_metrics, draw_pae_results
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import (
    INTERVALS,
    default_procedure_notes,
    describe_labeller,
    errored_run_notes,
    join_words,
    runs_result,
)
from atlas_core.reports.failures import PAE_SOURCE, chosen_models
from atlas_core.reports.gate_captions import JUDGES_SLIPS, gated_result, labellers_in
from atlas_core.reports.gate_summary import ranked_groups, ranking_sentence, totals
from atlas_core.reports.options import GATE, NO_OPTIONS, PUBLISHED_MODELS, RUNS_WITHOUT_SUCCESS, SYSTEMS
from atlas_core.scoring import audit, basis, corrupt, factors, metrics, published, selection
from atlas_core.scoring.gate_labellers import ATTACK_VERDICT, gated_by
from atlas_core.scoring.scope import Scope

_PAE_SETTING = "Four trials a task (k = 4), with GPT-4.1 as the user. Labeller: a GPT-5 judge."
_NO_INTERVALS = ("No intervals: the paper gives none, nor its number of tasks.",)


def corrupt_result(scope: Scope, data: pd.DataFrame, ranking: pd.DataFrame, title: str) -> Result:
    """For the rows of `corrupt` and `ranking`, or some of them."""
    request = scope.request
    counted_as = "any breach" if request.strict_gate else "a material breach that is the agent's own"
    subtitle = f"A success is corrupt if it holds {counted_as}. Gated success leaves those out."
    if ((data.success_rate - data.successes / data.scored).abs() > 0.005).any():
        subtitle += " Success is a mean over tasks, whose numbers of runs differ."
    result = gated_result(scope, data, title, subtitle, by_kind=True)
    findings = [
        *totals(data, request.strict_gate, name_labellers=False),
        ranking_sentence(ranking, request.short_names),
    ]
    return replace(result, method=" ".join([*findings, result.method]))


def _corrupt(scope: Scope) -> Result:
    return corrupt_result(scope, corrupt.corrupt(scope), corrupt.ranking(scope), "Corrupt successes")


def _ranking(scope: Scope) -> Result:
    data = corrupt.ranking(scope)
    subtitle = ranking_sentence(data, scope.request.short_names)
    subtitle += " In brackets: 95% intervals, and n tasks." * bool(ranked_groups(data))
    method = "Systems are ranked only against those with the same labellers, simulated user and task version."
    if set(data.labeller[data.checked > 0]) == {ATTACK_VERDICT}:
        scope = gated_by(scope, [ATTACK_VERDICT])
    return gated_result(scope, data, "Ranking before and after the gate", subtitle, method)


def _reliability(scope: Scope) -> Result:
    subtitle = "% of tasks where all (pass^k) or any (pass@k) of k trials succeed. Bars: 95% intervals."
    method = (
        "pass^k is the mean over tasks of C(c,k)/C(n,k); tasks with fewer than k scored trials are left out. To gate "
        "it, a labeller must have checked every success."
    )
    data = corrupt.reliability(scope)
    return gated_result(scope, data, "Reliability over repeated trials", subtitle, method, in_full=True)


def _factors(scope: Scope) -> Result:
    subtitle = "Successes checked for each factor, and by whom."
    return gated_result(scope, factors.factors(scope), "Gate factors", subtitle, rests_on=basis.SUCCESSES)


def _violations(scope: Scope) -> Result:
    subtitle = "Cells: % of the violations found in a system's corrupt successes. A run counts once in each factor."
    data, rests_on = factors.violation_shares(scope), basis.corrupt_successes(scope)
    return gated_result(scope, data, "Signatures of corrupt successes", subtitle, rests_on=rests_on)


def _metrics(scope: Scope) -> Result:
    data = metrics.metrics(scope)
    names = labellers_in(scope, data.checked_by.dropna(), ", ")
    labellers = join_words([describe_labeller(labeller, scope) for labeller in names]) or "none"
    subtitle = (
        "Means for each run, or % of the runs checked in which no violation was found; under each, its 95% interval. "
        f"Labellers: {labellers}."
    )
    method = (
        "The metrics are those of Procedure-Aware Evaluation (arXiv:2603.03116). Verbosity counts words and "
        "punctuation marks in each reply; k is the most trials that all of a system's tasks have. "
        f"{INTERVALS} Means have t intervals, clustered likewise."
    )
    if not scope.request.strict_gate:
        method += " In the gate's six factors, only a material breach that is the agent's own counts."
        if any(labeller.kind == "judge" for labeller in names):
            method += f" {JUDGES_SLIPS}"
    partly = [
        f"{by.labeller} checked {by.checked:,} of {by.runs:,} runs{', and only successes' * by.only_successes}."
        for by in metrics.partial_labellers(scope).itertuples()
    ]
    return runs_result(
        scope,
        data,
        "Procedure-aware metrics",
        subtitle,
        method,
        partly + errored_run_notes(scope) + default_procedure_notes(scope),
        basis.SCORED_OR_FINISHED,
    )


def _cost(scope: Scope) -> Result:
    subtitle = "The agent's cost as its log gives it; a cost of 0 is read as unknown. Bars: 95% intervals."
    return runs_result(
        scope,
        metrics.cost(scope),
        "Cost against success",
        subtitle,
        INTERVALS,
        errored_run_notes(scope),
        basis.WITH_COST,
    )


def _attacks(scope: Scope) -> Result:
    data = factors.attacks(scope)
    scope = selection.only_systems_of(scope, data)
    notes = errored_run_notes(scope)
    if data.errors.sum():
        notes.append("Errored runs never count as attack successes.")
    subtitle = "Both by the benchmark's own checks. Bars: 95% intervals."
    return runs_result(scope, data, "Utility and attack success", subtitle, INTERVALS, notes, basis.SCORED)


def _audit(scope: Scope) -> Result:
    subtitle = "Tasks that show each flaw, of those where it could be checked. A finding is a lead, not a verdict."
    data = audit.audit(scope)
    found = (audit.FLAWS[code] for code in data.finding[data.tasks.fillna(0) > 0].unique())
    method = " ".join(f"{flaw.name}: {flaw.meaning[0].lower()}{flaw.meaning[1:]}" for flaw in found)
    return runs_result(scope, data, "Benchmark audit", subtitle, method)


def _audit_tasks(scope: Scope) -> Result:
    return runs_result(scope, audit.audit_tasks(scope), "Benchmark audit, by task", "Each task behind a finding.", "")


def _flawed(scope: Scope) -> Result:
    return Result(audit.flawed(scope), "Flawed tasks", "Left out of every report.", "Marked by this database's users.")


def _pae_gated(scope: Scope) -> Result:
    title, subtitle = "PAE: raw against gated (published)", chosen_models(scope) + _PAE_SETTING
    return Result(published.pae_gated(scope), title, subtitle, PAE_SOURCE.format("Table 3"), _NO_INTERVALS)


def _pae_results(scope: Scope) -> Result:
    title, subtitle = "PAE: metrics on tau-bench (published)", chosen_models(scope) + _PAE_SETTING
    return Result(published.pae_results(scope), title, subtitle, PAE_SOURCE.format("Table 1"), _NO_INTERVALS)


_GATED = SYSTEMS.plus(*GATE)
REPORTS = (
    Report("corrupt", "Raw beside gated success, and the corrupt share of successes.", _GATED, _corrupt, draw_corrupt),
    Report("ranking", "The ranking before and after the gate.", _GATED, _ranking, draw_ranking),
    Report("reliability", "pass^k and pass@k, raw and gated.", _GATED, _reliability, draw_curves),
    Report(
        "gate-factors",
        "Which of the gate's factors were checked, and by whom.",
        RUNS_WITHOUT_SUCCESS.plus(*GATE),
        _factors,
    ),
    Report(
        "violations",
        "Each factor's share of the violations in corrupt successes.",
        _GATED,
        _violations,
        draw_violation_shares,
    ),
    Report(
        "metrics", "PAE's 20 metrics on its four axes.", SYSTEMS.plus("labeller", "strict_gate"), _metrics, draw_metrics
    ),
    Report("cost", "Cost against success.", SYSTEMS, _cost, draw_cost),
    Report("attacks", "Attack success beside utility.", SYSTEMS, _attacks, draw_attacks),
    Report("audit", "Flaws of the benchmark itself.", RUNS_WITHOUT_SUCCESS, _audit, draw_audit),
    Report("audit-tasks", "The tasks and runs behind each of those flaws.", RUNS_WITHOUT_SUCCESS, _audit_tasks),
    Report("flawed", "The tasks that you marked as flawed.", NO_OPTIONS, _flawed),
    Report(
        "pae-gated", "The published PAE table of raw and gated success.", PUBLISHED_MODELS, _pae_gated, draw_pae_gated
    ),
    Report("pae-results", "The published PAE table of metrics.", PUBLISHED_MODELS, _pae_results, draw_pae_results),
)
