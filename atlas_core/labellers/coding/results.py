"""Parses the output of a shell or an editor."""

import json
import re

_END_LENGTH = 4000  # characters; of a long output, only the start and the end are read
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TESTS_FAILED = re.compile(
    r"(?<![\w.])[1-9]\d* (?:failed|failing|errors? in \d|errors? during collection)\b|^FAILED \(|^(?:--- )?FAIL\b"
    r"|test result: FAILED|\b(?:Failures|Failed|Errors): +[1-9]|\b[1-9]\d* (?:tests? failed|failures?\b)|^# fail [1-9]",
    re.MULTILINE,
)
_MALFORMED = re.compile(
    r"^(?:\S*/)?(?:ba|z|da)?sh: (?:(?:-c|eval|line \d+|\d+): )*(?:syntax error|unexpected EOF|parse error).*"
    r"|^(?:sed: -e expression #|awk: .*syntax error|find: (?:missing argument|paths must precede|unknown predicate)"
    r"|grep: (?:Unmatched|Invalid|Trailing backslash)).*"
    r"|^(?:\S+: )(?:error: )?(?:invalid option|unrecognized option|unknown option|unrecognized arguments).*"
    r'|^ *File "<(?:string|stdin)>", line \d+\n(?:.*\n){0,3}?(?:Syntax|Indentation)Error.*'
    r"|^(?:Cannot execute multiple commands|Your bash command contained syntax errors).*",
    re.MULTILINE | re.IGNORECASE,
)
_EDIT_REFUSED = re.compile(
    r"\W*(?:error\b|tool_use_error|no replacement was performed|your proposed edit has introduced|could not find"
    r'|apply_patch verification failed|failed to |invalid (?:patch|`)|success": false)',
    re.IGNORECASE,
)


def output_of(result: str) -> str:
    """Without colours, and out of the JSON that some harnesses wrap it in."""
    if result.startswith("{") and len(result) < 2**20:
        try:
            wrapped = json.loads(result)
            parts = [wrapped.get(name) for name in ("output", "stdout", "stderr")]
            result = "\n".join(part for part in parts if isinstance(part, str)) or result
        except (ValueError, RecursionError):
            pass
    ends = result if len(result) <= 2 * _END_LENGTH else f"{result[:_END_LENGTH]}\n{result[-_END_LENGTH:]}"
    return _COLOUR.sub("", ends).replace("\r\n", "\n")


def reported_test_failure(output: str) -> str | None:
    """The line in which a test runner says that tests failed."""
    return next((line for line in reversed(output.splitlines()) if _TESTS_FAILED.search(line)), None)


def malformed_command(output: str) -> str | None:
    """The error message of a shell or a program that could not parse its input."""
    match = _MALFORMED.search(output)
    return match[0] if match else None


def edit_refused(result: str) -> bool:
    """Many logs have no error flag, so this goes by the start of the editor's output."""
    return bool(_EDIT_REFUSED.match(result[:200]))
