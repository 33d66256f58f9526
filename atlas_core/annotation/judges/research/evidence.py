"""What a research judge is shown of a run, and the check of what it cites."""

import re
import sys
from collections import Counter
from contextlib import suppress

from atlas_core.annotation.judges.chat import BadReply, as_text
from atlas_core.annotation.judges.parts import quoted, split
from atlas_core.annotation.judges.research.answer import Analysis, PatternFinding
from atlas_core.annotation.judges.research.tools import FolderTools
from atlas_core.annotation.judges.sound_findings import FindingsReader
from atlas_core.importers.arft.artifacts import Unreadable
from atlas_core.records import ResearchFacts, Run
from atlas_core.taxonomy import Taxonomy

_STEP = re.compile(r"step (\d{1,9})", re.IGNORECASE)
_LINES = re.compile(r"(?::|,? lines? )\d+(?:[-–]\d+)?$")
_ESCAPED_SPACE = re.compile(r"\\[nt]")  # a call's arguments are shown as JSON, and quoted either way


class Evidence:
    def __init__(self, run: Run, files: FolderTools | None = None) -> None:
        facts = run.research or ResearchFacts()
        (whole,) = split(run, sys.maxsize)
        self.transcript, self._steps, self._files = whole.text, whole.steps, files
        delivered = {"decision": as_text(facts.decision or ""), "report": facts.report}
        self._delivered = {name: text for name, text in delivered.items() if text.strip()}

    @property
    def delivered(self) -> str:
        """Indented like the transcript, so that none of its text can pass for a heading."""
        return "".join(
            f"[{name}]\n" + "".join(f"  {line}\n" for line in text.splitlines())
            for name, text in self._delivered.items()
        )

    def _texts(self, source: str) -> list[str]:
        texts = [({"transcript": self.transcript} | self._delivered).get(source.lower(), "")]
        if step := _STEP.fullmatch(source):
            texts.append(self._steps.get(int(step[1]), ""))
        if self._files:
            with suppress(Unreadable):
                texts.append(self._files.text(_LINES.sub("", source)))
        return texts

    def _supports(self, finding: PatternFinding) -> bool:
        quote = _ESCAPED_SPACE.sub(" ", finding.quote)
        return any(quoted(quote, _ESCAPED_SPACE.sub(" ", text)) for text in self._texts(finding.source.strip()))

    def reader(self, taxonomy: Taxonomy) -> FindingsReader:
        def problem(finding: PatternFinding) -> str:
            if finding.code not in taxonomy.codes:
                return f"unreadable: {finding.code!r} is no code of {taxonomy.name}"
            if not self._supports(finding):
                return f"false quotation: that for {finding.code} is not in {finding.source!r}"
            return ""

        return FindingsReader(Analysis, _check, problem, lambda finding: finding.code)


def _check(analysis: Analysis) -> None:
    if not (analysis.arc.strip() and analysis.verdict.strip()):
        raise BadReply("unfinished: it gives no account of the run, or no verdict")
    grades = Counter(code for code, _ in {(finding.code, finding.grade) for finding in analysis.findings})
    if twice := [code for code, count in grades.items() if count > 1]:
        raise BadReply(f"contradictory: {min(twice)} is both a hit and a partial")
