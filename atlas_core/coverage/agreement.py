"""Checks of the shipped assignment: against a second labelling, and against the published counts."""

import numpy as np
import pandas as pd

from atlas_core.coverage.assignment import shipped_labels
from atlas_core.coverage.work import Work
from atlas_core.stats.estimators import clustered_kappa, wilson

_SEED = 0


def labelling_agreement() -> pd.DataFrame:
    """Agreement and kappa between the shipped labels and an independent labelling of a random sample."""
    both = shipped_labels().merge(shipped_labels("activity_operations_second"), on="activity_id")
    codes = np.unique([both.operation_x, both.operation_y])
    first, second = (
        (both[name].to_numpy(str)[:, None] == codes).astype(float) for name in ("operation_x", "operation_y")
    )
    agreed = (first * second).sum(axis=1)
    rows = [
        ("agreement", agreed.mean(), *wilson(agreed.sum(), len(both))),
        ("kappa", *clustered_kappa(agreed, first, second, np.random.default_rng(_SEED))),
    ]
    return pd.DataFrame(rows, columns=["measure", "value", "low", "high"]).assign(n=len(both))


def against_published(work: Work, published: Work) -> pd.DataFrame:
    ours, theirs = (each.assigned.groupby("operation").tasks.sum() for each in (work, published))
    table = work.operations.table[["operation", "name"]]
    table = table.assign(
        tasks=table.operation.map(ours).fillna(0).round(8), published_tasks=table.operation.map(theirs)
    )
    table["task_share"] = table.tasks / table.tasks.sum()
    table["published_share"] = table.published_tasks / table.published_tasks.sum()
    table["difference"] = table.task_share - table.published_share
    return table.astype({"published_tasks": int})


def count_similarity(table: pd.DataFrame) -> tuple[float, float]:
    """Spearman's rank correlation of the two counts, and the share of tasks that must move to make them equal."""
    return float(table.tasks.rank().corr(table.published_tasks.rank())), float(table.difference.abs().sum() / 2)
