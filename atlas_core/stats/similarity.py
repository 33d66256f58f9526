"""Puts systems that fail alike next to one another."""

import numpy as np
import pandas as pd

from atlas_core.records import SLICE
from atlas_core.request import Request
from atlas_core.taxonomy import UNEXPLAINED


def _leaves(rates: pd.DataFrame) -> list[str]:
    """Average linkage, with the leaf order of Bar-Joseph et al. (Bioinformatics 17, 2001)."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(rates) < 3:
        return list(rates.index)
    # "Not checked" is not zero: a pair is compared on the categories that both have, and is far apart with none.
    gaps = [((rates.iloc[n + 1 :] - rates.iloc[n]) ** 2).mean(axis=1).fillna(1.0) for n in range(len(rates) - 1)]
    order = leaves_list(linkage(np.sqrt(np.concatenate(gaps)), "average", optimal_ordering=True))
    return list(rates.index[order if order[0] < order[-1] else order[::-1]])


def in_asked_order(signatures: pd.DataFrame, request: Request) -> pd.DataFrame:
    """With `--order similarity`, each slice's systems by their rates, the unchecked last. `--system` overrules it."""
    if request.order != "similarity" or request.system or signatures.empty:
        return signatures
    parts = []
    for _, part in signatures.groupby(SLICE, sort=False):
        systems = list(part.system.unique())
        rates = part[~part.code.isin(list(UNEXPLAINED))].groupby(["system", "code"]).rate.first().unstack()
        order = dict.fromkeys([*_leaves(rates.reindex(systems).astype(float).dropna(how="all")), *systems])
        parts += [part[part.system == system] for system in order]
    return pd.concat(parts, ignore_index=True)
