"""The corrected rate, by hand and in simulation."""

import numpy as np
import pytest

from atlas_core.stats.ppi import TaskCounts, corrected_rate, share_to_review
from benchmarks.correction import by_judge, measure


def task_counts(flagged, found, weights):
    """Each array has a row for a task and a column for a run. A run that was not reviewed weighs 0."""
    f, y, w = (np.asarray(values, float).reshape(len(flagged), -1) for values in (flagged, found, weights))
    by_task = [values.sum(axis=1) for values in (np.ones_like(f), f, w, w * f, w * y)]
    return TaskCounts(*by_task, np.ones(len(f)), np.count_nonzero(w), np.count_nonzero(w * (f != y)), (w**2).sum())


def test_no_hits_and_no_errors_still_leave_a_width():
    drawn, half = np.arange(200) < 20, np.arange(200) % 2
    nothing = corrected_rate(task_counts(0 * half, 0 * half, drawn))
    assert nothing.bounds == pytest.approx(nothing.sample_bounds)
    assert nothing.fixed_bounds[1] > 0.14
    perfect = corrected_rate(task_counts(half, half, drawn))
    assert perfect.fixed_bounds[0] < 0.4 < 0.6 < perfect.fixed_bounds[1]


def test_reviewing_everything_gives_the_references_own_rate():
    found = corrected_rate(task_counts(np.arange(40) < 8, np.arange(40) < 12, np.ones(40)))
    assert found.fixed_bounds == pytest.approx((0.3, 0.3))
    assert found.bounds == pytest.approx(found.sample_bounds)


@pytest.mark.parametrize(
    ("rate", "recall", "false_alarms", "chances"),
    [(0.3, 0.9, 0.02, (0.06, 0.06)), (0.04, 0.5, 0.01, (0.1, 0.1)), (0.3, 0.5, 0.1, (0.08, 0.4))],
)
def test_both_intervals_cover_in_small_and_stratified_samples(rate, recall, false_alarms, chances):
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        truth = rng.random((80, 4)) < rng.beta(2 * rate, 2 * (1 - rate), (80, 1))
        flagged = rng.random(truth.shape) < np.where(truth, recall, false_alarms)
        chance = np.where(flagged, chances[1], chances[0])
        found = corrected_rate(task_counts(flagged, truth, (rng.random(truth.shape) < chance) / chance))
        if found.variance_models:
            (low, high), (fixed_low, fixed_high) = found.bounds, found.fixed_bounds
            covered.append((low <= rate <= high, fixed_low <= truth.mean() <= fixed_high))
    assert np.mean(covered, axis=0).min() > 0.92


def test_reviewing_the_forecast_number_gives_about_the_wanted_width():
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.3
    flagged = truth ^ (rng.random(2000) < 0.1)
    first = task_counts(flagged, truth, np.arange(2000) < 100)
    shares = share_to_review(first, corrected_rate(first), 0.08)
    for share, bounds in zip(shares, ("bounds", "fixed_bounds"), strict=True):
        low, high = getattr(corrected_rate(task_counts(flagged, truth, np.arange(2000) < share * 2000)), bounds)
        assert high - low == pytest.approx(0.08, rel=0.25)
    assert np.isnan(share_to_review(first, corrected_rate(first), 0.01)[0])


@pytest.mark.slow
def test_the_best_judge_of_agentprocessbench_narrows_the_interval(shared):
    found = measure(by_judge(shared)["Gemini-3-Flash-Preview-Thinking"], draws=400)
    assert found["fixed_covers"] >= 0.92
    assert found["fixed_width_ratio"] <= 0.6
