"""A regular expression that is tried only where it can match, since looking for a substring is far quicker."""

import re


class PrefilteredRegex:
    """`literals` are plain strings, separated by `|`. Every match must contain one; a test checks that."""

    def __init__(self, pattern: str, *, literals: str) -> None:
        self.pattern = re.compile(pattern)
        self.literals = tuple(literals.split("|"))

    def may_match(self, text: str) -> bool:
        for literal in self.literals:  # noqa: SIM110 (twice as quick as `any`)
            if literal in text:
                return True
        return False

    def search(self, text: str) -> re.Match[str] | None:
        return self.pattern.search(text) if self.may_match(text) else None

    def candidates(self, lines: list[str]) -> list[str]:
        """The lines that contain one of the literals, in order."""
        whole = "\n".join(lines)
        matching = {line for literal in self.literals if literal in whole for line in lines if literal in line}
        return [line for line in lines if line in matching] if matching else []
