"""Pure estimators for the difference between two sides on the same tasks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from atlas_core.stats.estimators import MIN_TASKS

ALPHA = 0.05
POWER = 0.8
MIN_PLANNED_DIFFERENCE = 0.05  # tasks are never planned for a smaller difference


@dataclass(frozen=True)
class Differences:
    """Sums over tasks. Each task has m variants, and y is the sum of their differences in rate."""

    tasks: float
    y: float
    m: float
    yy: float
    ym: float
    mm: float
    size: float  # Σ|y|

    @classmethod
    def of(cls, y: ArrayLike, m: ArrayLike = 1.0) -> "Differences":
        ys, ms = np.broadcast_arrays(np.asarray(y, dtype=float), np.asarray(m, dtype=float))
        return cls(len(ys), ys.sum(), ms.sum(), ys @ ys, ys @ ms, ms @ ms, np.abs(ys).sum())

    @property
    def mean(self) -> float:
        return self.y / self.m

    @property
    def _typical_difference(self) -> float:
        """The typical size of a non-zero difference on one task. It is 1 until the data show smaller ones."""
        weight = self.m / self.tasks
        return min(1.0, (self.yy / weight**2 + 1) / (self.size / weight + 1))

    def _adjusted_moments(self) -> tuple[float, float]:
        """The mean and a task's variance, after adding two tasks with the typical difference, one each way."""
        weight = self.m / self.tasks
        centre = self.y / (self.m + 2 * weight)
        squares = max(0.0, self.yy - 2 * centre * self.ym + centre**2 * self.mm) / weight**2
        return centre, (squares + 2 * self._typical_difference**2 + 2 * centre**2) / (self.tasks + 1)

    def interval(self, tests: int = 1) -> tuple[float, float]:
        """Student's interval over tasks, at Bonferroni's level for this many tests. None under MIN_TASKS.

        The two added tasks keep a width where no task differs. For single trials they are the adjustment of
        Bonett and Price (Journal of Educational and Behavioral Statistics 37, 2012).
        """
        if self.tasks < MIN_TASKS:
            return math.nan, math.nan
        centre, variance = self._adjusted_moments()
        half = float(stdtrit(self.tasks - 1, 1 - ALPHA / tests / 2)) * math.sqrt(variance / (self.tasks + 2))
        return max(-1.0, centre - half), min(1.0, centre + half)

    def tasks_needed(self, tests: int = 1) -> int:
        """The total tasks needed to detect the observed difference, or MIN_PLANNED_DIFFERENCE if larger, with POWER.

        The normal formula with the correction for t of Guenther (The American Statistician 35, 1981).
        """
        target = max(abs(self.mean), MIN_PLANNED_DIFFERENCE)
        # Tasks cannot differ by that much on average without varying, even if none has differed yet.
        variance = max(self._adjusted_moments()[1], target * (self._typical_difference - target))
        z = float(ndtri(1 - ALPHA / tests / 2))
        return max(MIN_TASKS, math.ceil((z + float(ndtri(POWER))) ** 2 * variance / target**2 + z**2 / 2 + 2))
