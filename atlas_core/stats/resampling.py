"""Draws whole tasks with replacement. The draws are seeded, so the same data gives the same interval."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
_BATCH_SIZE = 100  # bounds the memory that many tasks take
_MANY_TASKS = 1000


def _draws(repeats: NDArray[np.int64], rng: np.random.Generator) -> Iterator[NDArray[np.int64]]:
    for _ in range(RESAMPLES // _BATCH_SIZE):
        yield rng.multinomial(repeats.sum(), repeats / repeats.sum(), size=_BATCH_SIZE)


@lru_cache(maxsize=4)
def _default_draws(tasks: int) -> NDArray[np.float64]:
    """Cached, since a matrix of labellers asks for the same ones hundreds of times."""
    return np.concatenate(list(_draws(np.ones(tasks, np.int64), np.random.default_rng(0)))).astype(float)


def resampled_totals(by_task: NDArray[np.float64], rng: np.random.Generator | None = None) -> NDArray[np.float64]:
    """From a row of counts for each task, a row of their totals for each resample."""
    repeats = np.ones(len(by_task), np.int64)
    if len(by_task) > _MANY_TASKS:  # tasks with the same counts are drawn as one group
        by_task, repeats = np.unique(by_task, axis=0, return_counts=True)
    elif rng is None:
        return np.asarray(_default_draws(len(by_task)) @ by_task)
    return np.concatenate([draws @ by_task for draws in _draws(repeats, rng or np.random.default_rng(0))])
