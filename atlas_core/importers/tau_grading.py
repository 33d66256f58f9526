"""The checks behind a reward of tau-bench or tau2-bench."""

from atlas_core.importers.chat import as_dict, as_list, as_number
from atlas_core.records import Grading


def grading_of(verdicts: object) -> Grading | None:
    """From tau-bench's `reward_info.info`, or the verdicts gathered from tau2-bench's `reward_info`."""
    found = as_dict(verdicts)
    checks = (as_number(found.get(name)) for name in ("r_actions", "r_outputs"))
    grading = Grading(
        basis=tuple(map(str, as_list(found.get("reward_basis")))),
        parts=tuple(map(as_number, as_dict(found.get("reward_breakdown")).values())),
        checks=tuple(score for score in checks if score is not None),
        assertions=tuple(None if met is None else bool(met) for met in as_list(found.get("assertions_met"))),
    )
    return None if grading == Grading() else grading
