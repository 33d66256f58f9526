"""UMAP, HDBSCAN and agglomerative grouping, at the settings of Hua, Na, Ayubcha and Lian (2026)."""

import warnings
from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from atlas_core.coverage.hierarchy.embedding import Vectors
from atlas_core.errors import InputError

DIMENSIONS, NEIGHBOURS = 15, 30
SMALLEST_CLUSTER, MIN_SAMPLES = 30, 10
GROUP_DISTANCE = 0.55
_FEWEST_OCCUPATIONS, _FEWEST_IF_ALONE = 10, 20
Labels = NDArray[np.int64]


def reduced(vectors: Vectors, dimensions: int, seed: int) -> Vectors:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ImportWarning)  # of TensorFlow, which is not needed
        from umap import UMAP

    min_dist = 0.1 if dimensions == 2 else 0.0
    # Named, since UMAP means to change its default layout.
    umap = UMAP(
        NEIGHBOURS,
        dimensions,
        metric="cosine",
        min_dist=min_dist,
        random_state=seed,
        n_jobs=1,
        compatibility_layout=True,
    )
    return np.asarray(umap.fit_transform(vectors), np.float32)


def clustered(points: Vectors) -> tuple[Labels, int]:
    """Each point's cluster, and how many were noise until given their likeliest one."""
    import hdbscan

    model = hdbscan.HDBSCAN(SMALLEST_CLUSTER, MIN_SAMPLES, prediction_data=True).fit(points.astype(float))
    labels, noise = model.labels_.astype(np.int64), model.labels_ < 0
    if labels.max() < 1:
        raise InputError(f"These tasks do not form two clusters of {SMALLEST_CLUSTER}. Use a whole release.")
    with np.errstate(invalid="ignore", divide="ignore"):
        probabilities = hdbscan.all_points_membership_vectors(model)
    # Identical statements can leave the probabilities undefined; the nearest cluster's centre then decides.
    centres = np.array([points[labels == n].mean(axis=0) for n in range(labels.max() + 1)])
    for n in np.flatnonzero(noise):
        defined = np.isfinite(probabilities[n]).all() and probabilities[n].any()
        labels[n] = probabilities[n].argmax() if defined else np.linalg.norm(centres - points[n], axis=1).argmin()
    return labels, int(noise.sum())


def grouped(themes: Vectors, occupations: Sequence[Set[str]]) -> Labels:
    """Each cluster's group. One that spans few occupations is a trade, not an operation, and joins its nearest."""
    distances = pdist(themes, "cosine").clip(0)
    groups: Labels = fcluster(linkage(distances, "average"), GROUP_DISTANCE, "distance").astype(np.int64)
    between = squareform(distances)
    while len(members := {group: np.flatnonzero(groups == group) for group in np.unique(groups)}) > 1:
        spans = {group: len(set().union(*(occupations[int(n)] for n in own))) for group, own in members.items()}
        narrow = [
            g for g, own in members.items() if spans[g] < (_FEWEST_OCCUPATIONS if len(own) > 1 else _FEWEST_IF_ALONE)
        ]
        if not narrow:
            break
        own = members.pop(min(narrow, key=spans.__getitem__))
        apart = {group: between[np.ix_(own, other)].mean() for group, other in members.items()}
        groups[own] = min(apart, key=apart.__getitem__)
    return groups
