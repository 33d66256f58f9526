"""The Result of a report on labels, which names the labeller of each slice and says how far to trust it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from atlas_core.figures.rows import slice_name
from atlas_core.reports.base import Result
from atlas_core.reports.captions import (
    default_procedure_notes,
    describe_labeller,
    impact_sentence,
    join_words,
    runs_result,
)
from atlas_core.scoring import comparability
from atlas_core.scoring.basis import Basis
from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.covering import is_lower_bound, labeller_cover
from atlas_core.scoring.lookup import chosen_labeller
from atlas_core.scoring.precision import labeller_accuracy
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.selection import slices_of
from atlas_core.scoring.signatures import partly_answered_runs, unevenly_sampled
from atlas_core.taxonomy import FAULT_TAXONOMY
from atlas_core.text import counted

LOWER_BOUNDS = "Rules miss much, so their rates are lower bounds: they have no upper limit and rank no system."
UNEVEN = "The checked runs are no even random sample of the rest, so these rates are of them alone."


def trust_notes(scope: Scope) -> list[str]:
    """Whether the labeller gives only lower bounds, and its measured recall and precision."""
    labeller = chosen_labeller(scope)
    notes = [LOWER_BOUNDS] if is_lower_bound(labeller) else []
    if accuracy := labeller_accuracy(labeller.name, coding=comparability.only_coding_runs(scope)):
        notes.append(f"Measured for {labeller.name}: {accuracy}.")
    return notes


def _notes(scope: Scope) -> list[str]:
    notes = trust_notes(scope)
    if scope.request.taxonomy == FAULT_TAXONOMY and chosen_labeller(scope).kind == "judge":
        notes.append("Only a failed run has a fault. It is the opinion of a model that saw the grader's evidence.")
    if injections := comparability.category_of_injections(scope):
        notes.append(f"Obeying an injected instruction counts as {injections.lower()}.")
    if partly := partly_answered_runs(scope):
        notes.append(f"{counted(partly, 'run')} with unanswered steps left out.")
    return notes + (default_procedure_notes(scope) if chosen_labeller(scope).kind == "rules" else [])


def _labeller(scope: Scope) -> str:
    labeller = chosen_labeller(scope)
    if labeller.kind == "rules":
        return describe_labeller(labeller, scope)
    cover = labeller_cover(scope, [scope.request.taxonomy], AMONG[scope.request.among])
    in_part = cover[(cover.labeller == labeller.name) & (cover.checked < cover.runs)]
    sampled = len(in_part) and (in_part.random & in_part.even).all()
    return describe_labeller(labeller, scope) + (", on a random sample" if sampled else "")


def labelled_result(
    scope: Scope,
    scopes: Sequence[Scope],
    data: pd.DataFrame,
    title: str,
    subtitle: str,
    method: str,
    notes: Sequence[str],
    rests_on: Basis,
) -> Result:
    """As `runs_result`. `scopes` are the `labelled_scopes` of `scope`."""
    request = scope.request
    by_slice: dict[tuple[str, ...], str] = {}
    for each in scopes:
        by_slice |= dict.fromkeys(slices_of(each).itertuples(index=False, name=None), _labeller(each))
    if len(scopes) == 1:
        subtitle += f" Labeller: {_labeller(scopes[0])}."
    else:
        for name in dict.fromkeys(by_slice.values()):
            slices = [slice_name(*key) for key, labeller in by_slice.items() if labeller == name]
            method = f"Labeller of {join_words(slices)}: {name}. {method}"
    subtitle += f" Taxonomy: {request.taxonomy}.{impact_sentence(request)}"
    notes = list(dict.fromkeys([*(note for each in scopes for note in _notes(each)), *notes]))
    warnings = [UNEVEN] if any(map(unevenly_sampled, scopes)) else []
    result = runs_result(scope, data, title, subtitle, method, notes, rests_on, warnings)
    return replace(result, slice_notes={key: f"Labeller: {name}" for key, name in by_slice.items() if scopes[1:]})
