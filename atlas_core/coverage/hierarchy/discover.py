"""Task statements to clusters, groups, a map and representative tasks."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from atlas_core.coverage.hierarchy import clustering
from atlas_core.coverage.hierarchy.clustering import Labels
from atlas_core.coverage.hierarchy.embedding import Embedder, Vectors
from atlas_core.coverage.hierarchy.naming import Judge, key_terms
from atlas_core.coverage.hierarchy.representatives import most_central_first, representatives
from atlas_core.errors import InputError, UsageError
from atlas_core.ingest.progress import Progress

_EXTRA = ("hdbscan", "huggingface_hub", "onnxruntime", "sklearn", "tokenizers", "umap")
_SHOWN_TO_JUDGE = 12


def missing_libraries() -> list[str]:
    return [name for name in _EXTRA if find_spec(name) is None]


@dataclass(frozen=True)
class Clustering:
    """The settings for making a hierarchy."""

    seed: int = 42
    model_folder: Path | None = None
    judge: Judge | None = None

    def __post_init__(self) -> None:
        if missing := missing_libraries():
            raise UsageError(f"The hierarchy needs {', '.join(missing)}. In a clone, run: pip install '.[hierarchy]'")


@dataclass(frozen=True)
class Hierarchy:
    clusters: pd.DataFrame
    points: pd.DataFrame
    examples: pd.DataFrame
    method: str


def _largest_first(labels: Labels) -> Labels:
    """Numbers labels from 0 by size, so that ids do not depend on a library's order."""
    values, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[np.searchsorted(values, labels)]


def _map(texts: pd.Series, vectors: Vectors, seed: int) -> NDArray[np.float64]:
    """Rows x and y. A statement that many occupations share is placed once, or its copies would form a far island."""
    _, first, place = np.unique(texts.to_numpy(object), return_index=True, return_inverse=True)
    return clustering.reduced(vectors[first], 2, seed).astype(float).round(2)[place].T


def _cluster_names(points: pd.DataFrame, judge: Judge | None, progress: Progress) -> list[str]:
    if judge is None:
        return key_terms(list(points.task), points.cluster_id.to_numpy())
    names, clusters = [], most_central_first(points).groupby("cluster_id").task
    for n, tasks in clusters:
        progress(0.85 + 0.1 * n / len(clusters), "naming clusters")
        names.append(judge.name(list(tasks.unique()[:_SHOWN_TO_JUDGE])))
    return names


def _method(settings: Clustering, noise: int) -> str:
    model = f"the model in {settings.model_folder.name}" if settings.model_folder else "all-MiniLM-L6-v2"
    names = f"model-labelled by {settings.judge.model}" if settings.judge else "key terms"
    return (
        f"Embedded with {model}, reduced by UMAP (seed {settings.seed}) and clustered by HDBSCAN, with {noise:,} "
        f"noise points given their likeliest cluster; grouped by average linkage on the clusters' names ({names})."
    )


def discover(tasks: pd.DataFrame, settings: Clustering, progress: Progress) -> Hierarchy:
    """`tasks` has task_id, task, occupation, salience and operation."""
    if len(tasks) < 2 * clustering.SMALLEST_CLUSTER:
        raise InputError(f"Job zones 3–5 hold {len(tasks)} tasks, too few to cluster. Use a whole release.")
    tasks, judge = tasks.sort_values("task_id", ignore_index=True), settings.judge
    progress(0.02, "loading the model")
    embedder = Embedder(settings.model_folder)
    vectors = embedder.cached(list(tasks.task), lambda done: progress(0.05 + 0.35 * done, "embedding"))
    progress(0.4, "reducing with UMAP")
    reduced = clustering.reduced(vectors, clustering.DIMENSIONS, settings.seed)
    progress(0.65, "clustering with HDBSCAN")
    labels, noise = clustering.clustered(reduced)
    progress(0.7, "laying out the map")
    x, y = _map(tasks.task, vectors, settings.seed)
    points = tasks.assign(cluster_id=_largest_first(labels), x=x, y=y)
    members = points.groupby("cluster_id")
    clusters = members.agg(occupations=("occupation", "nunique"), salience=("salience", "sum")).round(6).reset_index()
    clusters["name"] = _cluster_names(points, judge, progress)
    progress(0.95, "grouping")
    groups = clustering.grouped(embedder.embed(list(clusters.name)), [set(own) for _, own in members.occupation])
    task_groups = _largest_first(groups[points.cluster_id])
    clusters["group_id"] = pd.Series(task_groups).groupby(points.cluster_id).first()
    if judge:
        names = [judge.name(list(own)) if len(own) > 1 else own.iloc[0] for _, own in clusters.groupby("group_id").name]
    else:
        names = key_terms(list(points.task), task_groups)
    clusters["group_name"] = [names[group] for group in clusters.group_id]
    points = points[["task_id", "cluster_id", "x", "y", "operation", "task"]]
    return Hierarchy(clusters, points, representatives(points), _method(settings, noise))
