import pytest

from benchmarks.rules import agentrx, trajectory_judge

pytestmark = pytest.mark.slow


def test_agreement_with_trajectory_judge(shared):
    assert all(figure.value >= 0.7 for figure in trajectory_judge.measure(shared / "gold"))


def test_first_mistakes_of_agentrx(shared):
    (figure,) = agentrx.measure(shared / "gold")
    assert figure.n == 29 and figure.value >= 10 / 29
