"""A task's salience (its weight in real work), and its split among operations."""

import pandas as pd

from atlas_core.coverage.corpus import UNLABELLED

DEFAULT_IMPORTANCE, DEFAULT_RELEVANCE, NOT_CORE = 3.0, 50.0, 0.5


def salience(importance: pd.Series, relevance: pd.Series, core: pd.Series) -> pd.Series:
    """importance × relevance/100 × (1 if core, else 0.5), as in Hua, Na, Ayubcha and Lian (2026)."""
    weight = core.map({True: 1.0, False: NOT_CORE})
    return importance.fillna(DEFAULT_IMPORTANCE) * relevance.fillna(DEFAULT_RELEVANCE) / 100 * weight


def split(task_ids: pd.Series, labels: pd.DataFrame) -> pd.DataFrame:
    """Each task's `part` in each operation. `labels` has a row for each of a task's activities.

    The activities weigh the same, so a task's parts add to 1 whatever its labels.
    """
    rows = task_ids.drop_duplicates().to_frame("task_id").merge(labels[["task_id", "operation"]], how="left")
    rows = rows.assign(operation=rows.operation.astype(object).fillna(UNLABELLED))
    rows["part"] = 1 / rows.groupby("task_id").operation.transform("size")
    return rows.groupby(["task_id", "operation"], as_index=False).part.sum()


def totals(tasks: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """Tasks and salience by job zone, family and operation."""
    rows = tasks.merge(parts, on="task_id")
    rows = rows.assign(tasks=rows["count"] * rows.part, salience=rows.salience * rows.part)
    grouped = rows.groupby(["job_zone", "family", "operation"], dropna=False, as_index=False)
    return grouped[["tasks", "salience"]].sum(min_count=1).round(10)


def main_operations(parts: pd.DataFrame) -> pd.Series:
    """By task id, the operation that holds more than half of a task, where one does."""
    return parts[parts.part > 0.5 + 1e-9].set_index("task_id").operation
