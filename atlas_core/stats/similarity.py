"""Orders rows of rates by hierarchical clustering."""

import numpy as np
import pandas as pd


def similarity_order(rates: pd.DataFrame) -> list[str]:
    """The index of `rates`, ordered so that similar rows are adjacent.

    Average linkage, with the leaf order of Bar-Joseph et al. (Bioinformatics 17, 2001).
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(rates) < 3:
        return list(rates.index)
    # "Not checked" is not zero: a pair is compared on the categories that both have, and is far apart with none.
    gaps = [((rates.iloc[n + 1 :] - rates.iloc[n]) ** 2).mean(axis=1).fillna(1.0) for n in range(len(rates) - 1)]
    order = leaves_list(linkage(np.sqrt(np.concatenate(gaps)), "average", optimal_ordering=True))
    return list(rates.index[order if order[0] < order[-1] else order[::-1]])
