"""Looks for a report's numbers in what the run measured. In doubt, a number counts as found."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from statistics import fmean

from atlas_core.importers.research.artifacts import Artifacts
from atlas_core.importers.research.results.fabrication import TracedNumbers, find_fabricated, is_mock, typed_results
from atlas_core.importers.research.results.recorded_numbers import any_between, is_recorded, numbers_in
from atlas_core.importers.research.results.run_evidence import RunEvidence, bare, read_evidence
from atlas_core.importers.research.results.stated_numbers import StatedNumber, stated_numbers
from atlas_core.records import ReportNumbers, Run, Untraced

_WHOLE = re.compile(r"(?<![\w.])\d{1,9}(?![\d%]|\.\d)")
_SCALES = (1, 100, 0.01)  # a percentage may be kept as a fraction, and the other way round
_MAX_NEIGHBOURS = 40


def _without_report(text: str, report_lines: Sequence[str]) -> str:
    copied = [line for line in report_lines if line in text]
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


def _simple_results(known: Sequence[StatedNumber]) -> Iterator[tuple[float, float]]:
    """Complements, differences, sums, ratios and means of these numbers, each with its rounding error."""
    for a in known:
        yield abs((1 if a.value <= 1 else 100) - a.value), a.step / 2
    for a, b in permutations(known, 2):
        slack, ratio = (a.step + b.step) / 2, a.value / b.value
        drift = ratio * (a.step / a.value + b.step / b.value) / 2
        yield from (
            (abs(a.value - b.value), slack),
            (a.value + b.value, slack),
            (ratio, drift),
            (abs(ratio - 1), drift),
        )
    for start in range(len(known)):
        for end in range(start + 2, len(known) + 1):
            yield fmean(a.value for a in known[start:end]), known[start].step / 2


def _is_derived(number: StatedNumber, traced: Sequence[StatedNumber], recorded: Sequence[float]) -> bool:
    def distance(other: StatedNumber) -> int:
        return abs(other.sentence.paragraph - number.sentence.paragraph)

    near = sorted(traced, key=distance)[:_MAX_NEIGHBOURS]
    known = [other for other in near if number.compares or distance(other) <= 1]
    wholes = [int(whole) for whole in _WHOLE.findall(number.sentence.text)[:_MAX_NEIGHBOURS]]
    if number.is_percent and is_recorded(number, sorted(a / b for a, b in permutations(wholes, 2) if a < b)):
        return True
    if number.may_compare and is_recorded(number, sorted(abs(a.value - b.value) for a, b in combinations(near, 2))):
        return True
    for result, slack in _simple_results(known):
        # Without words that say so, a loose fit is more likely chance than arithmetic.
        slack = slack if number.compares else min(slack, number.step / 200)
        if any(abs(result * scale - number.value) <= number.step * 0.501 + slack * scale for scale in _SCALES):
            return True
    low, high = number.value - number.step / 2, number.value + number.step / 2
    return number.compares and any(
        any_between(recorded, term + low * scale, term + high * scale)
        or any_between(recorded, term * (1 + low / 100), term * (1 + high / 100))
        or any_between(recorded, term * (1 - high / 100), term * (1 - low / 100))
        or any_between(recorded, term * low, term * high)
        for term in recorded
        if term
        for scale in _SCALES
    )


def trace_numbers(report: str, run: Run, artifacts: Artifacts) -> ReportNumbers | None:
    """None without a report or a text file, or with more text than can be read."""
    if not report.strip():
        return None
    evidence = read_evidence(report, run, artifacts)
    if not evidence.files or not evidence.complete:
        return None
    stated = list(stated_numbers(report))
    measured = _measured_numbers(report, evidence, stated)
    traced = [number for number in stated if is_recorded(number, measured)]
    missing = [number for number in stated if not is_recorded(number, measured)]
    derived = {number.written for number in missing if _is_derived(number, traced, measured)}
    untraced = [number for number in missing if number.written not in derived]
    first_seen: dict[str, Untraced] = {}
    for number in untraced:
        first_seen.setdefault(number.written, Untraced(number.written, number.sentence.text))
    fabricated = find_fabricated(report, evidence, TracedNumbers(stated, missing, untraced))
    return ReportNumbers(len(stated), tuple(first_seen.values()), len(evidence.scripts), fabricated)
