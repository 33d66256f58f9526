"""What a research judge is shown of a run, and the check of what it cites."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from atlas_core.annotation.judges.chat import BadReply, as_text, estimate_tokens
from atlas_core.annotation.judges.parts import quoted, quoted_lines, split
from atlas_core.annotation.judges.research.answer import Analysis, PatternFinding
from atlas_core.annotation.judges.research.tools import FolderTools, relative_path
from atlas_core.annotation.judges.sound_findings import FindingsReader
from atlas_core.importers.research.artifacts import Unreadable
from atlas_core.mismatch import Mismatch
from atlas_core.records import ResearchFacts, Run
from atlas_core.taxonomy import Taxonomy

_STEP = re.compile(r"step (\d{1,9})", re.IGNORECASE)
_LINES = re.compile(r"(?::|,? lines? )(\d{1,9})(?:[-–:]\d{1,9})?$")
_ESCAPED_SPACE = re.compile(r"\\[nt]")  # a call's arguments are shown as JSON, and quoted either way
_MAX_LINES, _MAX_LINE_CHARACTERS = 12, 400  # of a file, kept with a finding
_UNSPLIT = "[note]\nThe log could not be split into steps, so step 1 is all of it. It may not show the commands run.\n"
_NO_LOG = "[note]\nThis run has no log, so there is no transcript. That is no failure of the agent.\n"


def both_ends(text: str, max_tokens: int, advice: str = "") -> str:
    """The text, or if it is too long its opening and its end, with a note of the lines between."""
    if (tokens := estimate_tokens(text)) <= max_tokens:
        return text
    kept = len(text) * max_tokens // tokens // 2
    opening, end = text[:kept], text[len(text) - kept :]
    first, last = opening.count("\n") + 1, text.count("\n", 0, len(text) - kept) + 1
    return f"{opening}\n[Left out for length: from within line {first} to within line {last}.{advice}]\n  {end}"


def _unescaped(text: str) -> str:
    return _ESCAPED_SPACE.sub(" ", text)


class Evidence:
    def __init__(self, run: Run, files: FolderTools | None = None) -> None:
        facts = run.research or ResearchFacts()
        (whole,) = split(run, sys.maxsize)
        self.transcript, self._steps, self._files = whole.text, whole.steps, files
        self._note = _UNSPLIT if facts.log_unsplit else "" if run.messages else _NO_LOG
        delivered = {"decision": as_text(facts.decision or ""), "report": facts.report}
        self._delivered = {name: text for name, text in delivered.items() if text.strip()}
        self.viewed: Sequence[str] = ()  # the images that the judge was shown

    def delivered(self, max_tokens: int) -> str:
        """Indented like the transcript, so that none of its text can pass for a heading."""
        blocks = [self._note]
        for name, text in self._delivered.items():
            indented = "".join(f"  {line}\n" for line in text.splitlines())
            blocks.append(f"[{name}]\n{both_ends(indented, max_tokens)}")
        return "".join(blocks)

    def _file(self, source: str) -> str:
        if self._files:
            with suppress(Unreadable):
                return self._files.text(_LINES.sub("", source.strip()))
        return ""

    def _holds(self, source: str, quote: str) -> bool:
        name = _LINES.sub("", source.strip()).lower()
        texts = [({"transcript": self.transcript} | self._delivered).get(name, ""), self._file(source)]
        if step := _STEP.fullmatch(name):
            texts.append(self._steps.get(int(step[1]), ""))
        # LaTeX has commands such as \textbf, which only look like escapes.
        return any(quoted(quote, text) or quoted(_unescaped(quote), _unescaped(text)) for text in texts)

    def _is_viewed(self, source: str) -> bool:
        return relative_path(source) in self.viewed

    def _passage(self, source: str, quote: str) -> tuple[str, str]:
        """Where the quotation is, and the file's own lines in its place, if they are few and short."""
        if self._is_viewed(source):
            return f"{source} (as the judge describes the image; not checked)", quote
        lines, named = self._file(source).split("\n"), _LINES.search(source.strip())
        # The same words may stand in several places, so the line that the judge names is tried first.
        for skipped in (max(int(named[1]) - 1, 0) if named else 0, 0):
            if found := quoted_lines(quote, lines[skipped:]):
                numbers = range(skipped + found.start + 1, skipped + found.stop + 1)
                name = relative_path(_LINES.sub("", source.strip()))
                if len(numbers) > _MAX_LINES or any(len(lines[n - 1]) > _MAX_LINE_CHARACTERS for n in numbers):
                    return f"{name}:{numbers[0]}", quote
                return name, "\n".join(f"{n}| {lines[n - 1]}" for n in numbers)
        return source, quote

    def cited(self, finding: PatternFinding) -> str:
        """The evidence of the finding's label."""
        if not finding.claim.strip():
            return f"{finding.source}: {finding.quote}"
        return Mismatch(finding.claim_source, finding.claim, *self._passage(finding.source, finding.quote)).evidence

    def reader(self, taxonomy: Taxonomy) -> FindingsReader:
        def problem(finding: PatternFinding) -> str:
            if finding.code not in taxonomy.codes:
                return f"unreadable: {finding.code!r} is no code of {taxonomy.name}"
            if finding.claim.strip() and not self._holds(finding.claim_source, finding.claim):
                return f"false quotation: the claim for {finding.code} is not in {finding.claim_source!r}"
            if self._is_viewed(finding.source):
                complete = finding.claim.strip() and finding.quote.strip()
                return "" if complete else f"incomplete: {finding.code} cites an image, so it needs a claim and a quote"
            if not self._holds(finding.source, finding.quote):
                return f"false quotation: that for {finding.code} is not in {finding.source!r}"
            return ""

        return FindingsReader(Analysis, _check, problem, lambda finding: finding.code)


def _check(analysis: Analysis) -> None:
    if not (analysis.arc.strip() and analysis.verdict.strip()):
        raise BadReply("unfinished: it gives no account of the run, or no verdict")
    grades = Counter(code for code, _ in {(finding.code, finding.grade) for finding in analysis.findings})
    if twice := [code for code, count in grades.items() if count > 1]:
        raise BadReply(f"contradictory: {min(twice)} is both a hit and a partial")
