"""A finding with two sides: what was claimed, and what contradicts it. A label keeps both as its evidence."""

import re
from dataclasses import dataclass

from atlas_core.text import one_line

_EVIDENCE = re.compile(r"Claimed in ([^\n]*):\n([^\n]*)\nFound in ([^\n]*):\n(.*)", re.DOTALL)


@dataclass(frozen=True)
class Mismatch:
    claim_source: str
    claim: str
    source: str
    found: str  # may have several lines

    @property
    def evidence(self) -> str:
        claim = f"Claimed in {one_line(self.claim_source)}:\n{one_line(self.claim)}"
        return f"{claim}\nFound in {one_line(self.source)}:\n{self.found}"

    @classmethod
    def from_evidence(cls, evidence: str) -> "Mismatch | None":
        """None for the evidence of any other label."""
        match = _EVIDENCE.fullmatch(evidence)
        return cls(*match.groups()) if match else None
