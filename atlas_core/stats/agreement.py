"""Pure measures of agreement. Each takes counts by task, and gives (value, low, high) by resampling tasks."""

from typing import Any

import numpy as np

from atlas_core.stats.estimators import MIN_TASKS, Floats, clustered_rate, task_sums
from atlas_core.stats.resampling import resampled_totals

Estimate = tuple[float, float, float]


def _percentiles(draws: Floats) -> tuple[float, float]:
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return float(low), float(high)


def _resampled_ratio(y: Floats, m: Floats) -> tuple[float, float]:
    totals = resampled_totals(np.column_stack([y, m]))
    return _percentiles(totals[:, 0] / totals[:, 1])


def closed_form_rate(y: Floats, m: Floats) -> Estimate:
    rate, low, high = map(float, clustered_rate(*task_sums(y, m)))
    return rate, low, high


def resampled_rate(y: Floats, m: Floats) -> Estimate:
    """Σy / Σm with a bootstrap interval, or the closed-form one where too few tasks show an outcome to resample."""
    y, m = y[m > 0], m[m > 0]
    if min(np.count_nonzero(y), np.count_nonzero(m - y)) >= MIN_TASKS:
        low, high = _resampled_ratio(y, m)
        if not np.isclose(low, high):
            return float(y.sum() / m.sum()), low, high
    return closed_form_rate(y, m)


def f1_score(both: Floats, either: Floats) -> Estimate:
    """F1 is 2J / (1 + J), where J is the share of items flagged by either that both flagged."""
    value, low, high = (2 * share / (1 + share) for share in resampled_rate(both, either))
    return value, low, high


def paired_difference(only_first: Floats, only_second: Floats, items: Floats) -> Estimate:
    """The first's accuracy less the second's, from the items that only one of them got right."""
    value = float((only_first - only_second).sum() / items.sum())
    if len(items) < MIN_TASKS:
        return value, np.nan, np.nan
    if np.count_nonzero(only_first + only_second) >= MIN_TASKS:
        low, high = _resampled_ratio(only_first - only_second, items)
        if not np.isclose(low, high):
            return value, low, high
    # Too few tasks tell the two apart to resample: join the two rates' own intervals (Newcombe, 1998).
    (gain, gain_low, gain_high), (loss, loss_low, loss_high) = (
        closed_form_rate(only, items) for only in (only_first, only_second)
    )
    below, above = np.hypot(gain - gain_low, loss_high - loss), np.hypot(gain_high - gain, loss - loss_low)
    return value, float(value - below), float(value + above)


def alpha_terms(answers: Floats) -> Floats:
    """For each item, its disagreement followed by its counts of answers by category. Zeros if it has one answer."""
    given = answers.sum(axis=1)
    disagreement = (given**2 - (answers**2).sum(axis=1)) / np.maximum(given - 1, 1)
    return np.asarray(np.column_stack([disagreement, answers]) * (given > 1)[:, None])


def _alpha(totals: Any) -> Any:
    disagreement, answers = totals[..., 0], totals[..., 1:]
    given = answers.sum(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - (given - 1) * disagreement / (given**2 - (answers**2).sum(axis=-1))


def krippendorff_alpha(terms: Floats) -> Estimate:
    """Nominal alpha (Krippendorff, Content Analysis, chapter 12), from each task's sum of `alpha_terms`.

    NaN where every answer is the same.
    """
    value = float(_alpha(terms.sum(axis=0)))
    if len(terms) < MIN_TASKS or np.isnan(value):
        return value, np.nan, np.nan
    low, high = _percentiles(_alpha(resampled_totals(terms)))
    if np.isclose(low, high):  # as when nobody ever differs: borrow the interval of the rate of disagreement
        _, least, most = closed_form_rate(terms[:, 0], terms[:, 1:].sum(axis=1))
        answers = terms[:, 1:].sum(axis=0)
        low, high = (max(float(_alpha(np.r_[rate * answers.sum(), answers])), -1) for rate in (most, least))
    return value, low, high
