"""Pure estimators. Intervals are 95%, and treat the task, not the run, as the independent unit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from atlas_core.stats.resampling import resampled_totals

MIN_TASKS = 10
_Z = float(ndtri(0.975))
Floats = NDArray[np.float64]


def _score_interval(rate: Any, n: Any, quantile: Any) -> tuple[Any, Any]:
    spread = quantile**2 / n
    centre = (rate + spread / 2) / (1 + spread)
    half = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return np.where(rate <= 0, 0.0, centre - half), np.where(rate >= 1, 1.0, centre + half)


def wilson(hits: float, n: float) -> tuple[float, float]:
    """The interval for independent trials (Wilson, JASA 22, 1927). Undefined without any."""
    if n <= 0:
        return np.nan, np.nan
    low, high = _score_interval(hits / n, n, _Z)
    return float(low), float(high)


def _ratio_variance(tasks: Floats, y: Floats, m: Floats, yy: Floats, ym: Floats, mm: Floats) -> Floats:
    rate = y / m
    return np.maximum(yy - 2 * rate * ym + rate**2 * mm, 0) / m**2 * tasks / (tasks - 1)


def task_sums(y: Floats, m: Floats) -> tuple[float, ...]:
    """What `clustered_rate` takes, from each task's numerator and denominator."""
    return tuple(map(float, (np.count_nonzero(m), y.sum(), m.sum(), y @ y, y @ m, m @ m)))


def effective_size(*sums: ArrayLike, trials: ArrayLike | None = None) -> Floats:
    """The effective sample size of clustered trials: at most the number of `trials`, by default Σm.

    With few hits, the observed variance is a poor estimate of how correlated a task's trials are. So this takes a
    weighted average: the observed variance, weighted by the count of the rarer outcome, and with weight 1 the
    variance that perfectly correlated trials would have.
    """
    tasks, y, m, yy, ym, mm = (np.asarray(values, dtype=float) for values in sums)
    most = m if trials is None else np.asarray(trials, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.clip(y / m, 0, 1)
        observed = np.fmax(_ratio_variance(tasks, y, m, yy, ym, mm) / (rate * (1 - rate)), 1 / most)
        evidence = np.clip(np.minimum(y, m - y), 0, tasks)
        return np.asarray((evidence + 1) / (np.where(evidence > 0, evidence * observed, 0) + mm / m**2))


def clustered_rate(*sums: ArrayLike, trials: ArrayLike | None = None) -> tuple[Floats, Floats, Floats]:
    """(rate, low, high) of Σy / Σm, where each task has y hits out of m.

    Takes (tasks, Σy, Σm, Σy², Σym, Σm²), so that the database can do the summing. The interval is
    Wilson's at the effective sample size, with Student's t on tasks − 1 (Korn and Graubard, Survey
    Methodology 24, 1998). Under MIN_TASKS there is no interval.
    """
    tasks, y, m = (np.asarray(values, dtype=float) for values in sums[:3])
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.clip(y / m, 0, 1)
        low, high = _score_interval(rate, effective_size(*sums, trials=trials), stdtrit(tasks - 1, 0.975))
    enough = tasks >= MIN_TASKS
    return rate, np.where(enough, low, np.nan), np.where(enough, high, np.nan)


def clustered_mean(*sums: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """As `clustered_rate`, for a quantity with no upper bound: the t interval, cut off at 0."""
    tasks, y, m, yy, ym, mm = (np.asarray(values, dtype=float) for values in sums)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = y / m
        half = stdtrit(tasks - 1, 0.975) * np.sqrt(_ratio_variance(tasks, y, m, yy, ym, mm))
    half = np.where(tasks >= MIN_TASKS, half, np.nan)
    return mean, np.maximum(mean - half, 0), mean + half


def product_interval(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """(value, low, high) of the product of two independent rates, each given as those three rows.

    Each side of the interval adds the two rates' errors on that side in quadrature.
    """
    value = first[0] * second[0]
    below, above = (np.hypot(second[0] * (first[n] - first[0]), first[0] * (second[n] - second[0])) for n in (1, 2))
    return value, np.maximum(value - below, 0), np.minimum(value + above, 1)


def _kappa(agreed: Any, by_a: Any, by_b: Any) -> Any:
    total = by_a.sum(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = (by_a * by_b).sum(axis=-1) / total**2
        return np.where(chance < 1, (agreed / total - chance) / (1 - chance), np.nan)


def cohen_kappa(matrix: ArrayLike) -> float:
    """Kappa of a square confusion matrix (Cohen, 1960). NaN where both always give one same label."""
    counts = np.asarray(matrix, dtype=float)
    return float(_kappa(np.trace(counts), counts.sum(axis=1), counts.sum(axis=0)))


def clustered_kappa(
    agreed: Floats, by_a: Floats, by_b: Floats, rng: np.random.Generator | None = None
) -> tuple[float, ...]:
    """(kappa, low, high), by resampling whole tasks.

    Each task has its count of agreements, and a row of each labeller's counts by category.
    """
    tasks, items = len(agreed), by_a.sum(axis=1)
    kappa = float(_kappa(agreed.sum(), by_a.sum(axis=0), by_b.sum(axis=0)))
    if tasks < MIN_TASKS or np.isnan(kappa):
        return kappa, np.nan, np.nan
    totals = resampled_totals(np.column_stack([agreed, by_a, by_b]), rng)
    low, high = np.nanquantile(_kappa(totals[:, 0], *np.hsplit(totals[:, 1:], 2)), [0.025, 0.975])
    if np.isclose(low, high):
        # Every resample gives the same kappa, as when the two never differ. Borrow the agreement rate's interval.
        sums = task_sums(agreed, items)
        chance = by_a.sum(axis=0) @ by_b.sum(axis=0) / items.sum() ** 2
        low, high = (max((bound - chance) / (1 - chance), -1) for bound in clustered_rate(*sums)[1:])
    return kappa, float(low), float(high)
