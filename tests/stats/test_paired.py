import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t

from atlas_core.stats.paired import Differences


def test_single_trials_get_bonett_and_prices_adjustment():
    # 12 won, 3 lost and 35 tied. With one more each way: 13 and 4 of 52.
    centre = 9 / 52
    half = t.ppf(0.975, 49) * math.sqrt((17 / 52 - centre**2) / 51)
    assert Differences.of([1] * 12 + [-1] * 3 + [0] * 35).interval() == pytest.approx((centre - half, centre + half))


def test_no_difference_in_any_task_still_has_a_width():
    assert Differences.of([0] * 50).interval() == pytest.approx((-0.0552, 0.0552), abs=1e-4)


@pytest.mark.parametrize("tests", [1, 10, 45])
def test_it_takes_the_unanswered_wins_of_the_exact_sign_test_or_one_more(tests):
    exact = next(wins for wins in range(50) if 2 * 0.5**wins < 0.05 / tests)
    ours = next(wins for wins in range(50) if Differences.of([1] * wins + [0] * (50 - wins)).interval(tests)[0] > 0)
    assert ours - exact in (0, 1)


def test_nine_tasks_have_no_interval():
    assert np.isnan(Differences.of([1] * 9).interval()).all()


def test_variants_of_a_task_are_not_further_tasks():
    changes = np.array([1, 0, 0, -1, 1] * 4)
    assert Differences.of(changes * 7, 7).interval() == pytest.approx(Differences.of(changes).interval())


@given(st.lists(st.tuples(st.integers(-4, 4), st.integers(1, 9)), min_size=10, max_size=60), st.integers(1, 45))
def test_an_interval_holds_its_estimate_and_turns_with_the_sides(tasks, tests):
    quarters, variants = np.array(tasks).T
    sums = Differences.of(quarters / 4 * variants, variants)
    low, high = sums.interval(tests)
    assert -1 <= low <= sums.mean <= high <= 1 and high - low > 0.01
    assert Differences.of(-quarters / 4 * variants, variants).interval(tests) == pytest.approx((-high, -low))


def test_the_tasks_asked_for_give_the_promised_power_and_chance_is_seldom_clear():
    rng = np.random.default_rng(0)

    def clear(chances, tasks):
        bounds = [Differences.of(row).interval() for row in rng.choice([1, -1, 0], (1000, tasks), p=chances)]
        return np.mean([low > 0 or high < 0 for low, high in bounds])

    needed = Differences.of([1] * 2500 + [-1] * 1000 + [0] * 6500).tasks_needed()
    assert 0.76 < clear([0.25, 0.1, 0.65], needed) < 0.85
    assert 0.02 < clear([0.2, 0.2, 0.6], 50) < 0.06
