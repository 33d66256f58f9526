"""The judges, by name."""

from atlas_core.annotation.judges.ask import QuestionJudge
from atlas_core.annotation.judges.aware import AwareJudge
from atlas_core.annotation.judges.base import Judge
from atlas_core.annotation.judges.blind import BlindJudge
from atlas_core.annotation.judges.procedural import ProceduralJudge
from atlas_core.annotation.judges.research.judges import FilesJudge, TranscriptJudge
from atlas_core.annotation.judges.with_evidence import EvidenceJudge
from atlas_core.errors import UsageError

_KINDS: tuple[type[Judge], ...] = (AwareJudge, EvidenceJudge, BlindJudge, ProceduralJudge, FilesJudge, TranscriptJudge)
JUDGES = {kind.name: kind for kind in _KINDS}


def judge_named(name: str) -> type[Judge]:
    if name == QuestionJudge.name:  # it has a command and a page of its own, so it is not listed
        return QuestionJudge
    if name not in JUDGES:
        raise UsageError(f"There is no judge {name!r}. Choose from: {', '.join(JUDGES)}.")
    return JUDGES[name]
