"""A command's exit code, which logs keep in the text of its result."""

import re

_ENDS = 400  # characters; a harness puts the code before or after the output, never inside it
_CODE = r"(-?\d{1,10})"
_AT_START = re.compile(
    rf"\A\s*(?:(?:error: )?exit code:? {_CODE}[ \t]*(?:\n|\Z)|<returncode>{_CODE}<"
    rf"|<exception>[^<]*</exception>\s*<returncode>{_CODE}<"
    rf"|(?:(?:chunk id|wall time).*\n)+process exited with code {_CODE}"
    rf'|\{{\s*"(?:exit_?code|return_?code)": ?{_CODE})',
    re.IGNORECASE,
)
_AT_END = re.compile(
    rf"(?:^\[(?:(?:the )?command (?:completed|finished) with )?exit code {_CODE}\.?\](?:\n\[(?!exit code).*\])*"
    rf"|^(?:exit code:|command exited with code) {_CODE}(?:\n(?:signal|background pids|process group pgid):.*)*"
    rf'|"(?:exit_?code|return_?code)": ?{_CODE}(?:,\s*"\w+": ?[\w.]+)*[\s}}]*\}})\s*\Z',
    re.IGNORECASE | re.MULTILINE,
)


def exit_code(result: str) -> int | None:
    """None where the result states none, or the command had not ended (which harnesses write as -1)."""
    match = _AT_END.search(result[-_ENDS:]) if result.endswith("]") else None
    match = match or _AT_START.match(result[:_ENDS]) or _AT_END.search(result[-_ENDS:])
    code = int(next(filter(None, match.groups()))) if match else None
    return None if code == -1 else code


def with_exit_code(result: str, code: object) -> str:
    """For importers whose format keeps the code in a field of its own."""
    if not isinstance(code, int) or isinstance(code, bool) or code in (-1, exit_code(result)):
        return result
    return f"{result.rstrip()}\n[exit code {code}]".lstrip("\n")
