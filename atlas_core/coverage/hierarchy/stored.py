"""Reads a stored hierarchy. None of this needs the `hierarchy` extra."""

from dataclasses import replace

import pandas as pd
from plotly.colors import qualitative

from atlas_core.coverage.hierarchy.representatives import EXAMPLES_EACH
from atlas_core.coverage.work import Work, selected_work
from atlas_core.errors import UsageError
from atlas_core.request import Request
from atlas_core.scoring.scope import Scope
from atlas_core.store.coverage.queries import corpora, operation_examples, task_clusters, task_points

# Enough for the 18 operations to be told apart; groups of clusters go on into a wider palette.
_DISTINCT = """#0b5394 #e69f00 #009e73 #cc79a7 #56b4e9 #d7191c #7b3294 #8c510a #a6d854
               #ff66ff #1a1a1a #ffe119 #00e0d0 #7f0000 #808000 #c2a5ff #ff8c69 #1b5e20"""
_PALETTE = [*_DISTINCT.split(), *(colour.lower() for colour in qualitative.Dark24)]
MIXED, MIXED_COLOUR = "No one operation", "#cccccc"


def with_hierarchy(scope: Scope) -> list[str]:
    """The corpora that have a hierarchy, the user's newest first."""
    found = [row for row in corpora(scope.connection) if row["hierarchy_method"]]
    return [row["corpus"] for row in sorted(found, key=lambda row: (row["shipped"], -row["position"]))]


def clustered_work(scope: Scope) -> Work:
    request, known = scope.request, with_hierarchy(scope)
    corpus = request.corpus or next(iter(known), "")
    if corpus not in known:
        raise UsageError(
            f"The corpus {corpus!r} has no hierarchy. Build it with --hierarchy, or use: {', '.join(known)}."
        )
    return selected_work(replace(scope, request=Request(corpus=corpus, operations=request.operations)))


def _colour(position: int) -> str:
    return str(_PALETTE[position % len(_PALETTE)])


def clusters(scope: Scope, work: Work) -> pd.DataFrame:
    """Each cluster with its group and its representative task, the largest first."""
    table = task_clusters(scope.connection, work.about["corpus"])
    return table.assign(colour=table.group_id.map(_colour))


def _legend(scope: Scope, work: Work) -> pd.DataFrame:
    """The key, name, colour and task count of each operation, or of each group."""
    if scope.request.grouping == "clusters":
        groups = clusters(scope, work).groupby(["group_id", "group_name", "colour"], as_index=False).tasks.sum()
        return groups.rename(columns={"group_id": "key", "group_name": "name"})
    table = work.operations.table.rename(columns={"operation": "key"})[["key", "name"]]
    tasks = table.key.map(work.assigned.groupby("operation").tasks.sum()).fillna(0).round().astype(int)
    table = table.assign(colour=[_colour(n) for n in range(len(table))], tasks=tasks)
    return table.sort_values("tasks", ascending=False, kind="stable")


def task_map(scope: Scope, work: Work) -> pd.DataFrame:
    points = task_points(scope.connection, work.about["corpus"])
    legend = _legend(scope, work).set_index("key")
    keys = points.group_id if scope.request.grouping == "clusters" else points.operation
    return points.assign(name=keys.map(legend.name).fillna(MIXED), colour=keys.map(legend.colour).fillna(MIXED_COLOUR))


def examples(scope: Scope, work: Work) -> pd.DataFrame:
    """A row for each representative task. An operation that is no task's main one has a single row, with no example."""
    if scope.request.grouping == "clusters":
        picked = clusters(scope, work).groupby("group_id").head(EXAMPLES_EACH).rename(columns={"group_id": "key"})
    else:
        picked = operation_examples(scope.connection, work.about["corpus"]).rename(columns={"operation": "key"})
    legend = _legend(scope, work)
    table = legend.merge(picked[["key", "task_id", "example"]].astype({"key": legend.key.dtype}), on="key", how="left")
    return table.astype({"task_id": "Int64"}).fillna({"example": ""}).rename(columns={"key": "operation"})
