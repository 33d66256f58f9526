"""One row of the table, and the statistics behind it."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from atlas_core.labellers import label_run
from atlas_core.procedure import Procedure, procedure_for
from atlas_core.records import Label, Run
from atlas_core.stats.estimators import cohen_kappa, wilson

Verdicts = Counter[tuple[bool, bool]]  # (flagged, truly so) -> runs
_RESAMPLES = 2000


@dataclass(frozen=True)
class Figure:
    measure: str
    n: int
    value: float
    low: float
    high: float
    target: str = ""

    def row(self) -> str:
        interval = f"{self.low:.3f}–{self.high:.3f}"
        return f"| {self.measure} | {self.n:,} | {self.value:.3f} | {interval} | {self.target} |"


def all_labels(run: Run, own: Sequence[Procedure] = ()) -> tuple[Label, ...]:
    return label_run(run, procedure_for(run, own)).labels


def rule_labels(run: Run, own: Sequence[Procedure] = ()) -> list[Label]:
    return [label for label in all_labels(run, own) if label.labeller == "rules"]


def share(measure: str, hits: Sequence[bool], target: str = "") -> Figure:
    """With Wilson's interval, which treats runs as independent."""
    low, high = wilson(sum(hits), len(hits))
    return Figure(f"{measure} ({sum(hits):,})", len(hits), sum(hits) / len(hits), low, high, target)


def f1(verdicts: Verdicts) -> float:
    agreed = 2 * verdicts[True, True]
    return agreed / (agreed + verdicts[True, False] + verdicts[False, True]) if agreed else 0.0


def kappa(verdicts: Verdicts) -> float:
    return cohen_kappa([[verdicts[a, b] for b in (False, True)] for a in (False, True)])


def resampled(
    measure: str, clusters: Sequence[Verdicts], statistic: Callable[[Verdicts], float], target: str = ""
) -> Figure:
    """With a seeded percentile bootstrap over clusters, since runs of one task are not independent."""
    generator = random.Random(0)
    draws = sorted(statistic(sum(generator.choices(clusters, k=len(clusters)), Counter())) for _ in range(_RESAMPLES))
    pooled: Verdicts = sum(clusters, Counter())
    tail = _RESAMPLES // 40
    return Figure(measure, pooled.total(), statistic(pooled), draws[tail], draws[-tail - 1], target)
