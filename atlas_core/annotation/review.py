"""The review queues that are not random samples: a heatmap cell's runs, and those where two labellers differ."""

import pandas as pd

from atlas_core.annotation.sampler import queue_of
from atlas_core.errors import UsageError
from atlas_core.scoring import browse, divergence
from atlas_core.scoring.population import with_transcripts
from atlas_core.scoring.scope import Scope
from atlas_core.store.samples import Sample

_ALL = 2**31


def _queue(scope: Scope, run_ids: pd.Series) -> Sample:
    ordered = pd.DataFrame({"run_id": run_ids.unique()}, dtype=str)
    return queue_of(ordered.merge(with_transcripts(scope).astype({"run_id": str})).assign(stratum=0), _ALL)


def disagreement_runs(scope: Scope) -> tuple[Sample, tuple[str, str]]:
    """The runs with the most differing steps first, and the two labellers."""
    pairs = divergence.pairs(scope)
    if not pairs:
        raise UsageError(f"No two labellers checked the same runs here in {scope.request.taxonomy}. Widen the filters.")
    differing = divergence.disagreements(scope, pairs[0], None, _ALL, 0).run_id.value_counts(sort=False)
    return _queue(scope, differing.sort_values(ascending=False, kind="stable").index.to_series()), pairs[0]


def cell_runs(scope: Scope, cell: browse.RunFilter) -> Sample:
    return _queue(scope, browse.list_runs(scope, cell, _ALL).run_id)
