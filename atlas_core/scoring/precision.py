"""Each rule's measured precision, from the audit in data/measurements/rule_audit.csv."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from atlas_core.paths import data_table
from atlas_core.stats.estimators import wilson
from atlas_core.text import percent

AUDIT = "measurements/rule_audit.csv"
ON_CODING_RUNS = "coding"  # the audit's sample of a general rule's hits on coding runs
TRUSTED = 0.85  # a rule below this is a hint


@dataclass(frozen=True)
class Precision:
    right: int
    read: int

    @property
    def rate(self) -> float:
        return self.right / self.read

    def __str__(self) -> str:
        low, high = wilson(self.right, self.read)
        return f"{percent(self.rate)} ({self.right} of {self.read}; {low * 100:.0f}–{high * 100:.0f})"


@cache
def rule_precision() -> dict[tuple[str, str], Precision]:
    """By rule and sample: `all` hits, hits on `successes`, or hits on `coding` runs."""
    verdicts = defaultdict(list)
    for row in data_table(AUDIT):
        verdicts[row["rule"], row["sample"]].append(row["verdict"] == "right")
    return {key: Precision(sum(found), len(found)) for key, found in verdicts.items()}
