"""The evidence that a coding agent's own log holds: its patch, its tools, and sometimes its test report."""

import re
from typing import Any

from atlas_core.importers.chat import as_dict, as_list
from atlas_core.records import GRADER_OUTPUT_LENGTH, Evidence

_DIFF = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
_SWE_BENCH_ID = re.compile(r"[^_]__.{1,300}-\w")


def submitted_patch(submission: Any, task: str | None, prompt: str) -> str | None:
    """The patch, or "" for none. None where the task asks for no patch, as in a terminal benchmark."""
    text = submission if isinstance(submission, str) else ""
    if _DIFF.search(text):
        # A terminal turns every line end into CRLF, even those of the diff's own headers.
        text = text.lstrip("\r\n")
        return text.replace("\r\n", "\n") if text.partition("\n")[0].endswith("\r") else text
    return text.strip() if _SWE_BENCH_ID.search((task or "")[:300]) or "git diff" in prompt else None


def report_evidence(report: dict[str, Any], output: Any = None) -> Evidence:
    """From SWE-bench's report on one instance, and the output of its tests."""

    def tests(kind: str, result: str) -> tuple[str, ...]:
        return tuple(map(str, as_list(as_dict(as_dict(report.get("tests_status")).get(kind)).get(result))))

    applied = False if report.get("failed_apply_patch") else report.get("patch_successfully_applied")
    return Evidence(
        patch_applied=applied if isinstance(applied, bool) else None,
        targets_passed=tests("FAIL_TO_PASS", "success"),
        targets_failed=tests("FAIL_TO_PASS", "failure"),
        others_passed=tests("PASS_TO_PASS", "success"),
        others_failed=tests("PASS_TO_PASS", "failure"),
        grader_output=output[-GRADER_OUTPUT_LENGTH:] if isinstance(output, str) else None,
    )
