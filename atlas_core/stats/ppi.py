"""A labeller's rate, corrected by a random sample that a reference also labelled. Pure.

This is prediction-powered inference with a tuned weight (Angelopoulos, Duchi and Zrnic, arXiv:2311.01453), which
survey sampling knows as the regression estimator, with the task as the independent unit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from atlas_core.stats.estimators import MIN_TASKS, Floats, clustered_rate, effective_size

Bounds = tuple[float, float]
_NO_BOUNDS = (np.nan, np.nan)
_UNSEEN_ERRORS = 2  # a miss and a false alarm, so that a sample in which the two never differ proves little


@dataclass(frozen=True)
class TaskCounts:
    """An entry for each task. An item is a run or a step; a reviewed one weighs the inverse of its chance."""

    items: Floats  # the rate's denominator
    flagged: Floats  # of those, by the labeller
    weight: Floats  # of the reviewed items
    weight_flagged: Floats  # of those that the labeller flagged
    weight_found: Floats  # of those that the reference flagged
    repeats: Floats  # how many tasks the entry stands for; 1 for a reviewed task
    reviewed: int  # items
    differing: int  # reviewed items on which the two differ
    squared_weights: float  # summed over the reviewed items

    def sums(self) -> tuple[float, ...]:
        """The sums of the labeller's uncorrected rate, as `clustered_rate` takes them."""
        y, m = self.flagged, self.items
        return tuple(float(self.repeats @ values) for values in (m > 0, y, m, y * y, y * m, m * m))


@dataclass(frozen=True)
class VarianceModel:
    """The variance at the estimate, and how it grows with p(1 − p) at other rates p."""

    variance: Any
    growth: Any

    def scaled(self, factor: Any) -> "VarianceModel":
        return VarianceModel(self.variance * factor, self.growth * factor)

    def interval(self, rate: float, tasks: Any) -> tuple[Any, Any]:
        """The rates that a score test does not reject. For a plain proportion this is Wilson's interval."""
        square = stdtrit(tasks - 1, 0.975) ** 2
        scale = 1 + square * self.growth
        shift = square * self.growth * (0.5 - rate) / scale
        half = np.sqrt(shift**2 + square * self.variance / scale)
        return np.clip(rate + shift - half, 0, rate), np.clip(rate + shift + half, rate, 1)


@dataclass(frozen=True)
class Correction:
    rate: float
    sample_rate: float  # from the sample alone
    reliance: float  # on the labeller: from 0, none, to 1
    tasks: int  # reviewed
    reviewed_share: float
    # Each pair of bounds is for tasks like these, as every other interval is, or else for these very runs.
    bounds: Bounds = _NO_BOUNDS
    sample_bounds: Bounds = _NO_BOUNDS
    fixed_bounds: Bounds = _NO_BOUNDS
    fixed_sample_bounds: Bounds = _NO_BOUNDS
    variance_models: tuple[VarianceModel, VarianceModel] | None = None  # behind `bounds` and `fixed_bounds`


def _slope(product: Any, square: Any) -> Any:
    return np.clip(np.divide(product, square, out=np.zeros_like(product), where=square > 1e-14), 0, 1)


def corrected_rate(counts: TaskCounts) -> Correction:
    """The reference's rate in the sample, plus `reliance` × (the labeller's rate overall − its rate in the sample).

    Needs a reviewed item. Under MIN_TASKS reviewed tasks the reliance is 1, and there is no interval.
    """
    scale = counts.reviewed / counts.weight.sum()  # so that weights average 1
    m, f, y = (values * scale for values in (counts.weight, counts.weight_flagged, counts.weight_found))
    n, tasks, total_items = counts.reviewed, int(np.count_nonzero(m)), float(counts.repeats @ counts.items)
    raw, sample_raw = float(counts.repeats @ counts.flagged) / total_items, f.sum() / n
    sample_rate = float(np.clip(y.sum() / n, 0, 1))
    # Each task's influence on the three rates.
    sample_influence, sample_raw_influence = (y - sample_rate * m) / n, (f - sample_raw * m) / n
    raw_influence = (counts.flagged - raw * counts.items) / total_items
    products, squares = sample_influence * sample_raw_influence, sample_raw_influence**2
    reliance = float(_slope(np.array(products.sum()), squares.sum())) if tasks >= MIN_TASKS else 1.0
    rate = float(np.clip(sample_rate + reliance * (raw - sample_raw), 0, 1))
    trials = n**2 / (counts.squared_weights * scale**2)
    share = min(trials / total_items, 1.0)
    if tasks < MIN_TASKS:
        return Correction(rate, sample_rate, reliance, tasks, share)

    sums = (tasks, y.sum(), n, y @ y, y @ m, m @ m)
    size = float(effective_size(*sums, trials=trials))
    sample_only = VarianceModel(sample_rate * (1 - sample_rate) / size, 1 / size)
    # A task's error is taken with the reliance tuned on the others, since a fit understates its own error.
    held_out = _slope(products.sum() - products, squares.sum() - squares)
    errors = sample_influence - held_out * sample_raw_influence
    # An unseen error is one item, or a whole task's where few errors show how they cluster.
    unseen = _UNSEEN_ERRORS * max(1 / (n * trials), m @ m / tasks / n**2 / (counts.differing + 1))
    sample_variance = sample_influence @ sample_influence + unseen
    fixed_ratio = (errors @ errors + unseen) / sample_variance * (1 - share)
    general_ratio = (counts.repeats @ (errors + held_out * raw_influence) ** 2 + unseen) / sample_variance
    general, fixed = sample_only.scaled(max(general_ratio, fixed_ratio)), sample_only.scaled(fixed_ratio)

    def bounds(model: VarianceModel, centre: float) -> Bounds:
        low, high = model.interval(centre, tasks)
        return float(low), float(high)

    _, sample_low, sample_high = map(float, clustered_rate(*sums, trials=trials))
    return Correction(
        *(rate, sample_rate, reliance, tasks, share),
        bounds(general, rate),
        (sample_low, sample_high),
        bounds(fixed, rate),
        bounds(sample_only.scaled(1 - share), sample_rate),
        (general, fixed),
    )


def share_to_review(counts: TaskCounts, found: Correction, width: float) -> tuple[float, float]:
    """The share of all items to have reviewed for `bounds`, and for `fixed_bounds`, to be no wider than `width`.

    A forecast from the errors so far; before there is an interval, from the worst case. NaN where reviewing
    everything is not enough, because there are too few tasks.
    """
    all_tasks, _, total_items, *_ = sums = counts.sums()
    current_share, rate = found.reviewed_share, found.rate if found.variance_models else 0.5
    if all_tasks < MIN_TASKS:
        return np.nan, np.nan
    shares = np.geomspace(current_share, 1, 2000)
    tasks = np.minimum(found.tasks * shares / current_share, all_tasks)
    worst = VarianceModel(0.25, 1.0).scaled(1 / (current_share * total_items))
    general, fixed = found.variance_models or (worst, worst.scaled(1 - current_share))
    remaining = (1 / shares - 1) / (1 / current_share - 1) if current_share < 1 else np.zeros_like(shares)
    # With everything reviewed, the choice of tasks remains; the labeller's flags show how alike trials are.
    floor = VarianceModel(rate * (1 - rate), 1.0).scaled(1 / float(effective_size(*sums)))
    if current_share >= 1:
        floor = general
    forecast = VarianceModel(
        floor.variance + (general.variance - floor.variance) * remaining,
        floor.growth + (general.growth - floor.growth) * remaining,
    )
    needed = []
    for model in (forecast, fixed.scaled(remaining)):
        low, high = model.interval(rate, np.maximum(tasks, 2))
        enough = shares[(high - low <= width) & (tasks >= MIN_TASKS - 1e-9)]
        needed.append(float(enough[0]) if len(enough) else np.nan)
    return needed[0], needed[1]
