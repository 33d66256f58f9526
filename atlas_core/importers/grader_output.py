"""Each test's result, from what a test runner printed or from its CTRF report.

A test that was counted but not named is listed as `(unnamed test 1)`, and a file that could not be loaded as a failed
`tests/test_a.py (not collected)`. So no result at all means that no runner reported anything.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from atlas_core.importers.chat import as_dict, as_list, as_text
from atlas_core.records import GRADER_OUTPUT_LENGTH, Evidence

UNNAMED_TEST = "(unnamed test "
NOT_COLLECTED = " (not collected)"
Results = dict[str, bool]  # whether each test passed; skipped tests are left out

_MOST_UNNAMED = 100_000  # a few bytes of output can claim any number
_LONGEST_LINE = 1000  # keeps every pattern cheap
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|[()][A-Z0-9])")
_PASSES = {"passed", "pass", "xfail", "xfailed", "xpass", "xpassed", "ok", "expected failure", "✓", "✔", "√"}

_STATUS = "(?P<status>PASSED|FAILED|ERROR|XFAIL|XPASS)"
_PYTEST_START = re.compile(r"=+ test session starts =+$")
_PYTEST_SECTION = re.compile(r"=+ (FAILURES|ERRORS|PASSES|short test summary info) =+$")
_PYTEST_END = re.compile(r"(?:=+ )?((?:\d{1,5} [a-z]+(?: [a-z]+)?,? )+|no tests ran )in [\d.]+ ?s")
_PYTEST_VERBOSE = re.compile(rf"(?P<name>[^\s:]+::[^\s\[]+(?:\[.*\])?)(?: <- \S+)? {_STATUS}\b")
_PYTEST_SUMMARY = re.compile(
    rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?{_STATUS} (?P<name>[^\s:]+::[^\s\[]+(?:\[.*?\](?= - |$))?|\S+\.py(?= - |$))"
)
_PYTEST_DOTS = re.compile(r"(?:\S+\.py )?([.FEsxX]+) +\[ *\d+%\]$")
_PYTEST_CONFTEST = re.compile(r"\w+ while loading conftest '(.+)'")

_NAMED = [
    re.compile(pattern)
    for pattern in (
        r"(?:test )?(?P<name>\S+(?: \(\S+\))?) \.\.\. (?P<status>ok|FAIL|FAILED|ERROR|expected failure)$",  # also Cargo
        r"(?P<status>FAIL|ERROR): (?P<name>\w+ \([\w.]+\))",  # unittest
        r"--- (?P<status>PASS|FAIL): (?P<name>\S+)",  # Go
        r"(?P<status>ok|not ok) \d+ (?:- )?(?P<name>[^#]+)$",  # TAP: bats, node --test
        # CTest
        r"\d+/\d+ Test +#\d+: (?P<name>.{1,500}?) \.[. *]*+(?P<status>Passed|Failed|Timeout|Exception|Not Run(?! \())",
        r"\[ +(?P<status>OK|FAILED) +\] (?P<name>[\w/]+\.[\w/]+)",  # GoogleTest
        r"(?P<name>\S+ > .+) (?P<status>PASSED|FAILED)$",  # Gradle
        r"(?P<status>FAIL)\t(?P<name>\S+) \[(?:build|setup) failed\]",  # Go, where the code does not compile
    )
]
# Scripts print ticks for much else, so these count only beside a runner's totals.
_TICKED = re.compile(
    r"(?P<status>[✓✔√✕✖×]) (?!failing tests:|\S+ +\(\d+(?:\)| tests?))(?P<name>.+?)(?: \(?[\d.]+ ?m?s\)?)?$"
)
_TOTALS = re.compile(
    r"Tests:? +\d+ (?:passed|failed|skipped)|test result: |\d+ (?:passing|failing)(?: \(|$)"  # Jest, Cargo, Mocha
    r"|\d+ (?:examples?|tests?|runs?), (?:\d+ assertions, )?\d+ failures?"  # RSpec, ExUnit, Minitest
    r"|(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$"  # Maven
    r"|(?:Results?: )?\d+ passed, \d+ failed|\d+ tests? completed, "  # Gradle
)
_COUNT = re.compile(r"\b(\d{1,5}) ([a-z]+)|\b([A-Za-z]+)[:=] ?(\d{1,5})\b(?! [a-z])")
_UNITTEST_RAN = re.compile(r"Ran (\d{1,5}) tests? in ")
_NODE_TOTAL = re.compile(r"ℹ (pass|fail) (\d{1,5})$")
_GO_PACKAGE = re.compile(r"(?P<status>ok|FAIL) *\t(?P<name>\S+)\t")


def plain_text(output: str) -> str:
    """Without a terminal's colours and carriage returns."""
    return _ESCAPES.sub("", output).replace("\r\n", "\n").replace("\r", "\n")


def _counts(line: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for number, word, word_before, number_after in _COUNT.findall(line):
        counts[(word or word_before).lower().removesuffix("s")] += int(number or number_after)
    return counts


def _passed_and_failed(counts: Counter[str]) -> tuple[int, int]:
    failed = sum(counts[word] for word in ("failed", "failing", "failure", "error"))
    ran = counts["example"] + counts["test"] + counts["run"]
    passed = sum(counts[word] for word in ("passed", "passing", "xfailed", "xpassed"))
    return passed or max(ran - failed - counts["skipped"] - counts["pending"] - counts["skip"], 0), failed


def _with_unnamed(named: Results, passed: int, failed: int, first: int = 1) -> Results:
    named_passes = sum(named.values())
    room = max(_MOST_UNNAMED - first, 0)
    missing = [True] * min(passed - named_passes, room) + [False] * min(failed - len(named) + named_passes, room)
    return named | {f"{UNNAMED_TEST}{n})": result for n, result in enumerate(missing, start=first)}


def _add(results: Results, name: str, status: str) -> None:
    """A test that passed and then broke in its teardown has failed."""
    results[name] = results.get(name, True) and status.lower() in _PASSES


def _pytest_results(lines: Iterable[str]) -> Results:
    """A test's own output may hold anything, even another run of pytest, so the reports of tests are passed over."""
    results: Results = {}
    session: Results = {}
    statuses: set[tuple[str, str]] = set()
    in_report, nested, dots = False, 0, ""
    for line in lines:
        if _PYTEST_START.match(line):
            nested += in_report
        elif (end := _PYTEST_END.match(line)) and nested:
            nested -= 1
        elif end:
            passed, failed = _passed_and_failed(_counts(end[1]))
            # A test with an error in its teardown is counted twice.
            twice = Counter(status for name, status in statuses if (name, "ERROR") in statuses)
            passed, failed = passed - twice["PASSED"], failed - twice["FAILED"]
            results |= _with_unnamed(session, passed, failed, len(results) + 1)
            session, statuses, in_report, dots = {}, set(), False, ""
        elif nested:
            continue
        elif section := _PYTEST_SECTION.match(line):
            in_report = section[1].isupper()
        elif in_report:
            continue
        elif found := _PYTEST_SUMMARY.match(line) or _PYTEST_VERBOSE.match(line):
            name = re.sub(r"^(?:\.\./)+", "", found["name"]) + ("" if "::" in found["name"] else NOT_COLLECTED)
            _add(session, name, found["status"])
            statuses.add((name, found["status"]))
        elif found := _PYTEST_DOTS.match(line):
            dots += found[1]
        elif found := _PYTEST_CONFTEST.match(line):
            session[found[1] + NOT_COLLECTED] = False
    return results | _with_unnamed(session, dots.count("."), dots.count("F") + dots.count("E"), len(results) + 1)


def _other_results(lines: list[str]) -> Results:
    named: Results = {}
    ticked: Results = {}
    packages: Results = {}
    totals: Counter[str] = Counter()
    after_unittest, begun = False, ""
    for line in filter(None, lines):
        if found := next(filter(None, (pattern.match(line) for pattern in _NAMED)), None):
            _add(named, found["name"], found["status"])
            begun = ""
        elif line.startswith(("[ RUN      ] ", "[  SKIPPED ] ")):
            begun = line[13:] if "RUN" in line[:13] else ""
        elif counted := _NODE_TOTAL.match(line):
            totals[f"{counted[1]}ed"] += int(counted[2])
        elif found := _TICKED.match(line) or _GO_PACKAGE.match(line):
            _add(ticked if found.re is _TICKED else packages, found["name"], found["status"])
        elif ran := _UNITTEST_RAN.match(line):
            totals["run"] += int(ran[1])
        elif _TOTALS.match(line) or (after_unittest and line.startswith(("OK", "FAILED"))):
            totals += _counts(line.replace("expected failures", "expected"))
        after_unittest = line.startswith("Ran ")
    if begun:  # GoogleTest crashed in it
        named[begun] = False
    passed, failed = _passed_and_failed(totals)
    if totals and not named and sum(ticked.values()) <= passed:
        named = ticked
    if not any(named.values()):  # without -v, Go names only the tests that failed
        named |= {name: result for name, result in packages.items() if result or not named}
    return _with_unnamed(named, passed, failed)


def printed_results(output: str) -> Results:
    """From pytest, unittest, Go, Cargo, Jest, Vitest, Mocha, TAP, CTest, GoogleTest, Maven, Gradle or RSpec."""
    lines = [line.strip()[:_LONGEST_LINE] for line in plain_text(output).split("\n")]
    return _pytest_results(lines) or _other_results(lines)


def ctrf_results(report: Any) -> Results:
    """From a report in the Common Test Report Format."""
    results: Results = {}
    for n, test in enumerate(map(as_dict, as_list(as_dict(as_dict(report).get("results")).get("tests"))), start=1):
        if test.get("status") in ("passed", "failed"):
            _add(results, as_text(test.get("name")) or f"{UNNAMED_TEST}{n})", test["status"])
    return results


def graded(output: str | None, results: Results | None = None) -> Evidence:
    """The evidence of a grader whose tests are all targets. Without `results`, they are read from its output."""
    results = results or printed_results(output or "")
    return Evidence(
        targets_passed=tuple(name for name, passed in results.items() if passed),
        targets_failed=tuple(name for name, passed in results.items() if not passed),
        grader_output=output and plain_text(output)[-GRADER_OUTPUT_LENGTH:],
    )


def are_tests_expected(same_task: Sequence[tuple[bool, bool]], job: Sequence[tuple[bool, bool]]) -> bool:
    """Whether a task's grader reports tests. Each graded trial is a pair: it has test results, and it passed."""
    if any(tested or passed for tested, passed in same_task):  # a pass with no result shows a grader of its own make
        return any(tested for tested, _ in same_task)
    return 2 * sum(tested for tested, _ in job) > len(job)


def lacks_results(evidence: Evidence) -> bool:
    """True if the grader's output is there, and has no test's result."""
    return evidence.grader_output is not None and not (evidence.targets_passed or evidence.targets_failed)
