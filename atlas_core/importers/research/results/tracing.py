"""Looks for a report's numbers in what the run measured. In doubt, a number counts as found."""

from collections.abc import Sequence

from atlas_core.importers.research.artifacts import Artifacts
from atlas_core.importers.research.results.fabrication import TracedNumbers, find_fabricated, is_mock, typed_results
from atlas_core.importers.research.results.recorded_numbers import is_recorded, numbers_in
from atlas_core.importers.research.results.run_evidence import RunEvidence, bare, read_evidence
from atlas_core.importers.research.results.stated_numbers import StatedNumber, stated_numbers
from atlas_core.records import ReportNumbers, Run, Untraced


def _without_report(text: str, report_lines: Sequence[str]) -> str:
    words = set(text.split())  # they spare most lines a search of the whole text
    copied = [line for line in report_lines if words.issuperset(line.split()[1:-1]) and line in text]
    if 2 * len(copied) > len(report_lines):
        for line in sorted(copied, key=len, reverse=True):
            text = text.replace(line, " ")
    return text


def _measured_numbers(report: str, evidence: RunEvidence, stated: Sequence[StatedNumber]) -> list[float]:
    """The numbers in files and tool results, sorted, without those that were made up or only copied."""
    report_lines = [line for line in {line.strip() for line in report.splitlines()} if len(line) > 3]
    made_up = set(evidence.typed)  # lines, so that a listing of them in a tool result is left out too
    constants: dict[str, set[float]] = {}
    for script in evidence.scripts:
        if is_mock(script, report):
            for path in (script.path, *evidence.written_by(script)):
                made_up.update(map(bare, evidence.files[path].splitlines()))
        elif typed := typed_results(script, stated, report):
            for path in (script.path, *evidence.written_by(script)):
                constants[path] = constants.get(path, set()) | typed
    for path, typed in constants.items():
        made_up.update(bare(line) for line in evidence.files[path].splitlines() if numbers_in(line) & typed)
    found: set[float] = set()
    for text in (*evidence.files.values(), *evidence.results):
        lines = _without_report(text, report_lines).splitlines()
        found |= numbers_in("\n".join(line for line in lines if bare(line) not in made_up))
    return sorted(found)


def trace_numbers(report: str, run: Run, artifacts: Artifacts) -> ReportNumbers | None:
    """None without a report or a text file, or with more text than can be read."""
    from atlas_core.importers.research.results.derived_numbers import derived_numbers  # numpy is slow to load

    if not report.strip():
        return None
    evidence = read_evidence(report, run, artifacts)
    if not evidence.files or not evidence.complete:
        return None
    stated = list(stated_numbers(report))
    measured = _measured_numbers(report, evidence, stated)
    traced = [number for number in stated if is_recorded(number, measured)]
    missing = [number for number in stated if not is_recorded(number, measured)]
    derived = {number.written for number in derived_numbers(missing, traced, measured)}
    untraced = [number for number in missing if number.written not in derived]
    first_seen: dict[str, Untraced] = {}
    for number in untraced:
        first_seen.setdefault(number.written, Untraced(number.written, number.sentence.text))
    fabricated = find_fabricated(report, evidence, TracedNumbers(stated, missing, untraced))
    return ReportNumbers(len(stated), tuple(first_seen.values()), len(evidence.scripts), fabricated)
