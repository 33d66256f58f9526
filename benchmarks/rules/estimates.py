"""One row of the table, and the statistics behind it."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from atlas_core.labellers import label_run
from atlas_core.procedure import Procedure, procedure_for
from atlas_core.records import Label, Run
from atlas_core.scoring.precision import Precision
from atlas_core.stats.estimators import cohen_kappa, wilson

ConfusionCounts = Counter[tuple[bool, bool]]  # (flagged, truly so) -> runs
_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    measure: str
    n: int
    value: float
    low: float
    high: float
    target: str = ""

    @property
    def counts(self) -> Precision:
        """Where the value is a share."""
        return Precision(round(self.value * self.n), self.n)

    def row(self) -> str:
        interval = f"{self.low:.3f}–{self.high:.3f}"
        return f"| {self.measure} | {self.n:,} | {self.value:.3f} | {interval} | {self.target} |"


def table_rows(estimates: Iterable[Estimate]) -> Iterator[str]:
    yield "| Measure | n | Value | 95% interval | Target |\n| --- | --: | --: | --- | --- |"
    yield from (found.row() for found in estimates)


def all_labels(run: Run, own: Sequence[Procedure] = ()) -> tuple[Label, ...]:
    return label_run(run, procedure_for(run, own)).labels


def rule_labels(run: Run, own: Sequence[Procedure] = ()) -> list[Label]:
    return [label for label in all_labels(run, own) if label.labeller == "rules"]


def share(measure: str, hits: Sequence[bool], target: str = "") -> Estimate:
    """With Wilson's interval, which treats runs as independent."""
    low, high = wilson(sum(hits), len(hits))
    return Estimate(f"{measure} ({sum(hits):,})", len(hits), sum(hits) / len(hits), low, high, target)


def f1(counts: ConfusionCounts) -> float:
    agreed = 2 * counts[True, True]
    return agreed / (agreed + counts[True, False] + counts[False, True]) if agreed else 0.0


def kappa(counts: ConfusionCounts) -> float:
    return cohen_kappa([[counts[a, b] for b in (False, True)] for a in (False, True)])


def bootstrapped(
    measure: str, clusters: Sequence[ConfusionCounts], statistic: Callable[[ConfusionCounts], float], target: str = ""
) -> Estimate:
    """With a seeded percentile bootstrap over clusters, since runs of one task are not independent."""
    generator = random.Random(0)
    draws = sorted(statistic(sum(generator.choices(clusters, k=len(clusters)), Counter())) for _ in range(_RESAMPLES))
    pooled: ConfusionCounts = sum(clusters, Counter())
    tail = _RESAMPLES // 40
    return Estimate(measure, pooled.total(), statistic(pooled), draws[tail], draws[-tail - 1], target)
