import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, t

from atlas_core.stats.estimators import (
    clustered_kappa,
    clustered_mean,
    clustered_rate,
    cohen_kappa,
    product_interval,
    wilson,
)


def sums(hits, chances):
    y, m = np.asarray(hits, float), np.asarray(chances, float)
    return m.shape[-1], *(values.sum(axis=-1) for values in (y, m, y * y, y * m, m * m))


@given(st.integers(1, 500), st.floats(0, 1))
def test_wilson_agrees_with_scipy(n, share):
    hits = round(n * share)
    assert wilson(hits, n) == pytest.approx(tuple(binomtest(hits, n).proportion_ci(method="wilson")), abs=1e-9)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(any), min_size=10, max_size=40))
def test_an_interval_has_a_width_and_holds_its_rate(tasks):
    rate, low, high = clustered_rate(*sums([hit for hit, _ in tasks], [sum(task) for task in tasks]))
    assert 0 <= low <= rate <= high <= 1
    assert high - low > 0.01


def test_under_ten_tasks_there_is_no_interval():
    rate, low, high = clustered_rate(*sums([50] * 9, [100] * 9))
    assert rate == 0.5
    assert np.isnan([low, high]).all()


@pytest.mark.parametrize("hits", [[0] * 20, [1] * 7 + [0] * 13])
def test_copies_of_a_trial_add_no_certainty(hits):
    once, eightfold = (np.array(clustered_rate(*sums(np.array(hits) * n, [n] * 20))) for n in (1, 8))
    assert eightfold == pytest.approx(once, abs=0.001)


@pytest.mark.parametrize(("alpha", "beta"), [(0.4, 0.6), (0.2, 3), (5, 5), (0.02, 0.6)])
def test_intervals_cover_the_truth_when_tasks_differ(alpha, beta):
    rng = np.random.default_rng(0)
    hits = rng.binomial(4, rng.beta(alpha, beta, (2000, 50)))
    _, low, high = clustered_rate(*sums(hits, np.full(hits.shape, 4)))
    truth = alpha / (alpha + beta)
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.99


def test_a_mean_of_single_trials_has_students_interval():
    values = np.arange(10.0, 22.0)
    _, low, high = clustered_mean(*sums(values, np.ones(12)))
    assert (low, high) == pytest.approx(t.interval(0.95, 11, values.mean(), values.std(ddof=1) / 12**0.5))


def test_a_product_with_a_certain_factor_is_scaled():
    assert product_interval(np.array([0.5, 0.4, 0.7]), np.full(3, 0.5)) == pytest.approx((0.25, 0.2, 0.35))


def test_kappa_by_hand():
    # Agreement 0.7, chance 0.5.
    assert cohen_kappa([[20, 5], [10, 15]]) == pytest.approx(0.4)
    assert np.isnan(cohen_kappa([[9, 0], [0, 0]]))


def test_perfect_agreement_still_has_an_interval_with_a_width():
    counts = np.tile([3.0, 1.0], (12, 1))
    kappa, low, high = clustered_kappa(np.full(12, 4.0), counts, counts, np.random.default_rng(0))
    assert (kappa, high) == (1, 1)
    assert low < 0.9
