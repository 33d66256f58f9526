"""The judges, by name."""

from atlas_core.errors import UsageError
from atlas_core.judges.base import Judge

JUDGES: dict[str, type[Judge]] = {}


def judge_named(name: str) -> type[Judge]:
    if name not in JUDGES:
        raise UsageError(f"There is no judge {name!r}. Choose from: {', '.join(JUDGES)}.")
    return JUDGES[name]
