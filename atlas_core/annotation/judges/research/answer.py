"""What both research judges answer, and the analysis.md that is made of it."""

from collections.abc import Sequence
from typing import Literal

from atlas_core.annotation.judges.chat import Answer
from atlas_core.records import Run
from atlas_core.taxonomy import Taxonomy
from atlas_core.text import one_line

# As in ARFT's own analyses.
_STAGES = {
    "A": "Ideation & Planning",
    "B": "Retrieval & Synthesis",
    "C": "Execution & Implementation",
    "D": "Analysis & Interpretation",
    "E": "Writing & Documentation",
    "F": "Self-Verification & Review",
    "X": "Cross-Stage Dynamics",
}


class Stages(Answer, frozen=True):
    A: str
    B: str
    C: str
    D: str
    E: str
    F: str
    X: str


class PatternFinding(Answer, frozen=True):
    code: str
    grade: Literal["hit", "partial"]
    explanation: str
    claim_source: str
    claim: str  # empty unless the finding is a mismatch
    source: str
    quote: str


class Analysis(Answer, frozen=True):
    """The notes come before the findings, and the verdict last, so that a model writes its reasons first."""

    arc: str
    credit: str
    stages: Stages
    findings: list[PatternFinding]
    verdict: str


def strongest_findings(analyses: Sequence[Analysis]) -> list[PatternFinding]:
    """One finding for each code, and a hit before a partial."""
    ranked = sorted((finding for analysis in analyses for finding in analysis.findings), key=lambda x: x.grade != "hit")
    return sorted({finding.code: finding for finding in reversed(ranked)}.values(), key=lambda x: x.code)


def analysis_md(run: Run, analyses: Sequence[Analysis], taxonomy: Taxonomy, metadata: Sequence[str]) -> str:
    """The analysis as Markdown. A transcript that was split has one `Analysis` for each part."""

    def joined(texts: Sequence[str]) -> list[str]:
        return [
            f"Part {n}: {text}" if len(analyses) > 1 else text
            for n, text in enumerate(map(str.strip, texts), 1)
            if text
        ]

    names = {category.code: category.name for category in taxonomy.categories}
    blocks = [
        one_line(f"# Analysis of {run.model} on {run.task_id}"),
        *(f"> Core Verdict: {one_line(text)}" for text in joined([analysis.verdict for analysis in analyses])),
        "## Metadata",
        "\n".join(f"- {one_line(line)}" for line in (f"Run {run.run_id} ({run.origin})", *metadata)),
        *("## Trajectory Arc", *joined([analysis.arc for analysis in analyses])),
        *("## Credit Due", *(joined([analysis.credit for analysis in analyses]) or ["None noted."])),
    ]
    for stage, title in _STAGES.items():
        notes = joined([getattr(analysis.stages, stage) for analysis in analyses])
        for x in (finding for finding in strongest_findings(analyses) if finding.code.startswith(f"{stage}.")):
            notes.append(f"**{x.code} {names[x.code]} ({x.grade}).** {x.explanation}")
            if x.claim.strip():
                notes.append(one_line(f"> Claimed in {x.claim_source}: {x.claim}"))
            notes.append(one_line(f"> {x.source}: {x.quote}"))
        blocks += [f"## {stage}. {title}", *(notes or ["Nothing noted."])]
    return "\n\n".join(blocks) + "\n"
