"""Tables that papers print. They are never pooled with measurements."""

import numpy as np
import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.scoring.lookup import rolled_up, taxonomy_named
from atlas_core.scoring.metrics import definitions
from atlas_core.scoring.scope import Scope
from atlas_core.stats.estimators import wilson

ALL_MODELS = "All models"
ARFT_TRAJECTORIES = 100  # for each model, one for each task


def _figures(scope: Scope, publication: str) -> pd.DataFrame:
    """A publication's rows, for the systems asked for and in their order."""
    table = scope.connection.execute(
        """SELECT 'published' AS origin, domain, model AS system, item AS code, value
           FROM published_figures WHERE publication = ? ORDER BY position""",
        [publication],
    ).df()
    chosen = scope.request.system or scope.request.model
    if unknown := [name for name in chosen if name not in set(table.system)]:
        raise UsageError(f"The paper has no model {unknown[0]!r}. It has: {', '.join(table.system.unique())}.")
    return pd.concat([table[table.system == name] for name in chosen]) if chosen else table


def arft(scope: Scope) -> pd.DataFrame:
    """Hits by pattern, as a rate of trajectories; or rolled up, as a share of a model's hits."""
    level = scope.request.level
    taxonomy = taxonomy_named(scope, "arft")
    hits = _figures(scope, "arft_hits").rename(columns={"code": "member", "value": "hits"})
    hits = hits.merge(rolled_up(taxonomy, level), on="member")
    table = hits.groupby(["origin", "system", "code", "name"], sort=False, as_index=False).hits.sum()
    table["hits"] = table.hits.astype(int)
    table["n"] = table.groupby("system").hits.transform("sum") if level else ARFT_TRAJECTORIES
    if not level:
        groups = pd.DataFrame([{"code": c.code, **c.groups} for c in taxonomy.categories])
        table = table.merge(groups, on="code")
    return _with_rates(table, intervals=not level)


def with_all_models(table: pd.DataFrame, name: str = ALL_MODELS) -> pd.DataFrame:
    """The `arft` table plus its totals, under `name`. The models share their tasks, so totals get no interval."""
    totals = table.groupby(["origin", "code", "name"], sort=False, as_index=False)[["hits", "n"]].sum()
    return pd.concat([table, _with_rates(totals.assign(system=name), intervals=False)], ignore_index=True)


def _with_rates(table: pd.DataFrame, intervals: bool) -> pd.DataFrame:
    bounds = [wilson(hits, n) if intervals else (np.nan, np.nan) for hits, n in zip(table.hits, table.n, strict=True)]
    return table.assign(rate=table.hits / table.n, low=[b[0] for b in bounds], high=[b[1] for b in bounds])


def pae_signatures(scope: Scope) -> pd.DataFrame:
    table = _figures(scope, "pae_signatures").rename(columns={"value": "hits"}).astype({"hits": int})
    table["name"] = table.code.str.replace("_", " ").str.capitalize()
    table["n"] = table.groupby("system").hits.transform("sum")
    return _with_rates(table.reset_index(drop=True), intervals=False)


def pae_gated(scope: Scope) -> pd.DataFrame:
    """Table 3: success, pass^4 and pass@4, before and after the gate."""
    table = _figures(scope, "pae_gated")
    gated = table.code.str.startswith("gated_")
    after = table[gated].assign(code=table.code.str.removeprefix("gated_")).rename(columns={"value": "gated"})
    table = table[~gated].rename(columns={"value": "raw"}).merge(after)
    return table.rename(columns={"code": "metric"})


def pae_results(scope: Scope) -> pd.DataFrame:
    """Table 1 of the PAE paper."""
    table = _figures(scope, "pae_results").rename(columns={"code": "metric"})
    return definitions().merge(table, on="metric")
