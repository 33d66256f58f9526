"""Reports on model judges: the gate by a judge alone, findings that fit no category, and replies that failed."""

from dataclasses import replace

from atlas_core.figures.corrupt import draw_corrupt
from atlas_core.records import SLICE
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import runs_result
from atlas_core.reports.integrity import corrupt_result
from atlas_core.reports.options import GATE, RUNS_WITHOUT_SUCCESS, SYSTEMS
from atlas_core.scoring import corrupt, judged, selection
from atlas_core.scoring.scope import Scope
from atlas_core.text import counted

_TITLE = "Corrupt successes by a model judge"


def _judged_corrupt(scope: Scope) -> Result:
    """Keeps only the systems that the judge checked, so that no checked system is ranked against an unchecked one."""
    judges = scope.request.labeller or tuple(judged.gate_judges(scope)[:1])
    scope = replace(scope, request=replace(scope.request, labeller=judges))
    data = corrupt.corrupt(scope)
    seen = (data.checked > 0) & bool(judges)
    unseen = len(data[~seen].merge(data.loc[seen, SLICE].drop_duplicates()))
    data = data[seen]
    if data.empty:
        return Result(data, _TITLE, "No model judge has checked these successes.", "")
    scope = selection.only_systems_of(scope, data)
    result = corrupt_result(scope, data, data, _TITLE)
    notes = [*result.notes, "A judge errs too; these rates are not corrected for it."]
    if unseen:
        notes.append(f"Not judged, and left out: {counted(unseen, 'other system')}.")
    return replace(result, notes=tuple(notes))


def _unmapped(scope: Scope) -> Result:
    subtitle = f"Faults that a blind judge described and that fit no category of {scope.request.taxonomy}."
    return runs_result(scope, judged.unmapped(scope), "Unmapped descriptions", subtitle, "Model-labelled.")


def _failures(scope: Scope) -> Result:
    subtitle = "Each request that got no valid answer, with the reply as it came. None counts as a pass or a fail."
    retry = "To ask again, repeat the `atlas judge` command with --retry-failed."
    return replace(runs_result(scope, judged.failures(scope), "Failed checks", subtitle, ""), notes=(retry,))


_JUDGES = RUNS_WITHOUT_SUCCESS.plus("labeller", "a", "b")
REPORTS = (
    Report(
        "judged-corrupt",
        "The gate by a model judge alone, on the systems it saw.",
        SYSTEMS.plus(*GATE),
        _judged_corrupt,
        draw_corrupt,
    ),
    Report("unmapped", "What a blind judge described and no category fits.", _JUDGES.plus("taxonomy"), _unmapped),
    Report("judge-failures", "Judges' replies that were not valid, and why.", _JUDGES, _failures),
)
