"""The order of a heatmap's systems."""

import pandas as pd

from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.stats.similarity import similarity_order
from atlas_core.taxonomy import UNEXPLAINED


def in_requested_order(signatures: pd.DataFrame, request: Request) -> pd.DataFrame:
    """With `--order similarity`, each slice's systems by their rates, the unchecked last. `--system` overrules it."""
    if request.order != "similarity" or request.system or signatures.empty:
        return signatures
    parts = []
    for _, part in signatures.groupby(SLICE, sort=False):
        systems = list(part.system.unique())
        rates = part[~part.code.isin(list(UNEXPLAINED))].groupby(["system", "code"]).rate.first().unstack()
        order = dict.fromkeys([*similarity_order(rates.reindex(systems).astype(float).dropna(how="all")), *systems])
        parts += [part[part.system == system] for system in order]
    return pd.concat(parts, ignore_index=True)
