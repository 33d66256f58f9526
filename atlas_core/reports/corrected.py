"""Reports on rates corrected for a labeller's errors."""

import pandas as pd

from atlas_core.figures.corrected import draw_corrected_corruption, draw_corrected_signatures
from atlas_core.records import Labeller
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import (
    checked_phrase,
    describe_labeller,
    errored_run_notes,
    impact_sentence,
    join_words,
    runs_phrase,
    runs_result,
)
from atlas_core.reports.failures import taxonomy_credit
from atlas_core.reports.options import GATE, LABELS, SYSTEMS
from atlas_core.scoring import basis, corrected, references, selection
from atlas_core.scoring.gate_labellers import named_gate
from atlas_core.scoring.lookup import chosen_labeller, labeller_named
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.text import counted

_METHOD = (
    "A corrected rate estimates what the reference would find if it labelled every run, by prediction-powered "
    "inference with a tuned weight (Angelopoulos, Duchi and Zrnic, arXiv:2311.01453). Only its random sample counts, "
    "weighted by each run's chance. Intervals are 95% and clustered by task; under 10 reviewed tasks no rate is given."
)


def _corrected_result(
    scope: Scope,
    data: pd.DataFrame,
    reference: Labeller | None,
    title: str,
    subtitle: str,
    method: str,
    rests_on: basis.Basis,
) -> Result:
    notes = errored_run_notes(scope, has_success=False)
    if reference is None:
        no_reference = "No reference has a random sample of these runs; a model judge's counts only if it is chosen."
        return runs_result(scope, data, title, f"{subtitle} {no_reference}", method, notes, rests_on)
    warnings = ["The reference is a model judge, not a person: its own errors remain."] * (reference.kind == "judge")
    if unreached := int(data[data.rate.notna()].groupby(SYSTEM_IN_SLICE).unreached_runs.max().sum()):
        notes.append(f"{counted(unreached, 'run')} had no chance to be drawn.")
    shown = data[data.rate.notna()] if data.rate.notna().any() else data
    reviewed = counted(int(shown.groupby(SYSTEM_IN_SLICE).reviewed_runs.max().sum()), "run")
    subtitle += f" Corrected by: {describe_labeller(reference, scope)}, from {reviewed} reviewed at random."
    return runs_result(
        selection.only_systems_of(scope, shown), data, title, subtitle, method, notes, rests_on, warnings
    )


def _signatures(scope: Scope) -> Result:
    request = scope.request
    runs = runs_phrase(request)
    items = f"steps of {runs}" if request.unit == "step" else runs
    impact = impact_sentence(request)
    subtitle = (
        f"% of the {items} {checked_phrase(request)}; of all, where the labeller checked none.{impact} "
        f"Taxonomy: {request.taxonomy}. Raw: {describe_labeller(chosen_labeller(scope), scope)}."
    )
    data, reference = corrected.corrected_signatures(scope), references.signature_reference(scope)
    rests_on = basis.checked(scope) if data.raw_rate[data.rate.notna()].notna().all() else basis.among(scope)
    method = f"{_METHOD} {taxonomy_credit(scope)}"
    return _corrected_result(scope, data, reference, "Corrected signatures", subtitle, method, rests_on)


def _corruption(scope: Scope) -> Result:
    data, reference = corrected.corrected_corruption(scope), references.corruption_reference(scope)
    factors = [factor.replace("_", " ") for factor in references.needed_factors(scope, reference)]
    gates = [describe_labeller(labeller_named(scope, name), scope) for name in named_gate(scope)]
    violated = f"any of {join_words(factors)}" if len(factors) > 1 else "".join(factors) or "a factor"
    how = "that violate" if scope.request.strict_gate else "in which the agent materially violates"
    subtitle = f"% of successes {how} {violated}. Raw: {join_words(gates)}, on the factors checked."
    return _corrected_result(
        scope, data, reference, "Corrected corrupt-success rates", subtitle, _METHOD, basis.SUCCESSES
    )


_CORRECTED = SYSTEMS.plus("reference", "interval_width")
REPORTS = (
    Report(
        "corrected-signatures",
        "Signatures, corrected by a random sample.",
        _CORRECTED.plus(*LABELS, "unit", "where_applicable"),
        _signatures,
        draw_corrected_signatures,
    ),
    Report(
        "corrected-corrupt",
        "Corrupt rates, corrected likewise.",
        _CORRECTED.plus(*GATE),
        _corruption,
        draw_corrected_corruption,
    ),
)
