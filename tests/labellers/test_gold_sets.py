import pytest

from benchmarks.rules import agentrx, trajectory_judge

pytestmark = pytest.mark.slow


def test_agreement_with_trajectory_judge(shared):
    assert all(estimate.value >= 0.7 for estimate in trajectory_judge.measure(shared / "gold"))


def test_first_mistakes_of_agentrx(shared):
    (estimate,) = agentrx.measure(shared / "gold")
    assert estimate.n == 29 and estimate.value >= 10 / 29
