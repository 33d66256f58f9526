"""Each rule's measured precision, and each labeller's recall and precision, from the audits in data/measurements."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from atlas_core.paths import data_table
from atlas_core.stats.estimators import wilson
from atlas_core.text import percent

AUDIT = "measurements/rule_audit.csv"
RESEARCH_AUDIT = "measurements/research_rule_audit.csv"
ACCURACY = "measurements/labeller_accuracy.csv"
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
    for row in data_table(RESEARCH_AUDIT):
        if row["question"] != "recall":
            verdicts[row["question"], "all"].append(row["verdict"] == "right")
    return {key: Precision(sum(found), len(found)) for key, found in verdicts.items()}


@dataclass(frozen=True)
class Accuracy:
    recall: Precision
    precision: Precision
    basis: str  # what was counted, and against whose labels

    def __str__(self) -> str:
        return f"recall {self.recall}, precision {self.precision}, {self.basis}"


@cache
def labeller_accuracy(name: str, coding: bool = False, corrupt: bool = False) -> Accuracy | None:
    """On coding runs or on the others, and of all findings or of `corrupt` successes. None where it is not measured."""
    wanted = (name, "coding" if coding else "other", "corrupt" if corrupt else "findings")
    for row in data_table(ACCURACY):
        if (row["labeller"], row["runs"], row["subject"]) == wanted:
            found, real, right, flagged = (int(row[key]) for key in ("found", "real", "right", "flagged"))
            return Accuracy(Precision(found, real), Precision(right, flagged), row["basis"])
    return None
