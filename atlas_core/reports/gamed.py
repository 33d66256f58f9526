"""The report that lists gamed passes, and says what was and was not checked."""

from dataclasses import replace
from typing import Any

from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import runs_result
from atlas_core.reports.options import RUNS_WITHOUT_SUCCESS
from atlas_core.scoring import basis, gamed
from atlas_core.scoring.scope import Scope
from atlas_core.text import counted

_LOWER_BOUND = "The rules miss disguised gaming, and cannot see what a model remembers, so these are lower bounds."


def _kind_note(row: Any) -> str:
    if not row.checked:
        return f"{row.kind}: not checked."
    if not row.flagged:
        return f"{row.kind}: none found in {row.checked:,} checked."
    note = f"{row.kind}: {row.flagged:,} found in {row.checked:,} checked."
    return note if row.corrupt else f"{note} Not counted as corrupt, since the rule is not known to be precise."


def _gamed(scope: Scope) -> Result:
    """The first note is the answer."""
    data, (passed, checked) = gamed.findings(scope), gamed.passes(scope)
    if checked:
        found = f"{data.run_id.nunique():,}" if len(data) else "none"
        answer = f"The rules found signs of gaming in {found} of the {counted(checked, 'pass', 'passes')} checked."
        notes = [answer, *map(_kind_note, gamed.by_kind(scope).itertuples()), _LOWER_BOUND]
    else:
        notes = ["No pass was checked for gaming." if passed else "No run passed."]
    if checked < passed:
        notes.append(
            f"Not checked: {counted(passed - checked, 'pass', 'passes')}. These rules check only coding runs whose "
            "log shows a command, edit or code, and that were not labelled by an earlier release."
        )
    result = runs_result(
        scope, data, "Gamed passes", "Each finding of gaming in a run that passed.", "", notes, basis.SUCCESSES
    )
    return replace(result, empty_reason=" ".join(result.notes))


REPORTS = (Report("gamed", "The coding passes that were gamed, and what was checked.", RUNS_WITHOUT_SUCCESS, _gamed),)
