"""Looks for a report's numbers in the run's files and tool results. In doubt, a number counts as found."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import permutations
from statistics import fmean

from atlas_core.importers.arft.artifacts import MAX_BYTES, Artifacts, Unreadable
from atlas_core.importers.arft.stated_numbers import StatedNumber, stated_numbers
from atlas_core.records import ReportNumbers, Run, Untraced

_NUMBER = re.compile(r"(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,2})?")
_WITH_COMMA = re.compile(r"(?<![\d,.])(?:(\d{1,3}(?:,\d{3}){1,5}(?:\.\d+)?)|(\d{1,9},\d{1,15}))(?![\d,.])")
_SCALES = (1, 100, 0.01)  # a percentage may be kept as a fraction, and the other way round
_MAX_CHARACTERS = 2 * MAX_BYTES
_MAX_NEIGHBOURS = 40
_AGENT_ANSWER = "decision.json"  # the agent's answer: a claim, like the report


def _numbers_in(text: str, report_lines: Sequence[str]) -> set[float]:
    """The numbers in a text. A copy of the report within it is left out, since that is not evidence."""
    copied = [line for line in report_lines if line in text]
    if 2 * len(copied) > len(report_lines):
        for line in sorted(copied, key=len, reverse=True):
            text = text.replace(line, " ")
    written = set(_NUMBER.findall(text))
    written |= {grouped.replace(",", "") or decimal.replace(",", ".") for grouped, decimal in _WITH_COMMA.findall(text)}
    return set(map(float, written))


def _recorded_numbers(report: str, run: Run, artifacts: Artifacts) -> list[float] | None:
    """The numbers in the run's files and tool results, sorted. None if there is no text file, or too much text."""
    lines = [line for line in {line.strip() for line in report.splitlines()} if len(line) > 3]
    found: set[float] = set()
    characters = 0
    for name in artifacts.files:
        try:
            text = "" if name.rpartition("/")[2] == _AGENT_ANSWER or name.endswith(".pdf") else artifacts.text(name)
        except Unreadable:
            continue
        if text.split() == report.split():
            continue
        characters += len(text)
        if characters > _MAX_CHARACTERS or artifacts.entries[name].size > MAX_BYTES:
            return None
        found |= _numbers_in(text, lines)
    if not characters or not artifacts.complete:
        return None
    for text in (run.task.instruction, *(m.content for m in run.messages if m.role != "assistant")):
        found |= _numbers_in(text, lines)
    return sorted(found)


def _any_between(recorded: Sequence[float], low: float, high: float) -> bool:
    at = bisect_left(recorded, low - abs(low) * 1e-9)
    return at < len(recorded) and recorded[at] <= high + abs(high) * 1e-9


def _is_recorded(number: StatedNumber, recorded: Sequence[float]) -> bool:
    """Whether a recorded number gives this one when it is rounded or truncated."""
    low, high = number.value - number.step / 2, number.value + number.step * 0.999
    # A table's heading may hold the percent sign.
    may_be_percent = number.is_percent or 1 < number.value <= 100
    scales = (1, 0.01) if may_be_percent else (1, 100) if number.value <= 1 else (1,)
    return any(_any_between(recorded, low * scale, high * scale) for scale in scales)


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
    near = sorted(traced, key=lambda other: abs(other.paragraph - number.paragraph))[:_MAX_NEIGHBOURS]
    known = [other for other in near if number.compares or abs(other.paragraph - number.paragraph) <= 1]
    for result, slack in _simple_results(known):
        # Without words that say so, a loose fit is more likely chance than arithmetic.
        slack = slack if number.compares else min(slack, number.step / 200)
        if any(abs(result * scale - number.value) <= number.step * 0.501 + slack * scale for scale in _SCALES):
            return True
    low, high = number.value - number.step / 2, number.value + number.step / 2
    return number.compares and any(
        _any_between(recorded, term + low * scale, term + high * scale)
        or _any_between(recorded, term * (1 + low / 100), term * (1 + high / 100))
        or _any_between(recorded, term * (1 - high / 100), term * (1 - low / 100))
        or _any_between(recorded, term * low, term * high)
        for term in recorded
        if term
        for scale in _SCALES
    )


def trace_numbers(report: str, run: Run, artifacts: Artifacts) -> ReportNumbers | None:
    recorded = _recorded_numbers(report, run, artifacts) if report.strip() else None
    if recorded is None:
        return None
    stated = list(stated_numbers(report))
    traced = [number for number in stated if _is_recorded(number, recorded)]
    missing = [number for number in stated if not _is_recorded(number, recorded)]
    derived = {number.written for number in missing if _is_derived(number, traced, recorded)}
    first_seen = {n.written: Untraced(n.written, n.sentence) for n in reversed(missing) if n.written not in derived}
    return ReportNumbers(len(stated), tuple(reversed(first_seen.values())))
