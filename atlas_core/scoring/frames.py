"""DataFrame helpers for assembling a report's table from query results."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.scoring.scope import SYSTEM_IN_SLICE


def left_join(left: pd.DataFrame, right: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A left join that keeps the left order. `right` has at most one row for each key.

    Looked up by hand, since pandas takes longer to merge on many text columns than DuckDB takes to fill them.
    """
    wanted, held = (list(zip(*(table[key].tolist() for key in keys), strict=True)) for table in (left, right))
    places = {key: place for place, key in enumerate(held)}
    found = right.drop(columns=list(keys)).reset_index(drop=True).reindex([places.get(key, -1) for key in wanted])
    if len(places) < len(held) or not set(found).isdisjoint(left):
        raise ValueError(f"The right table repeats a key ({', '.join(keys)}), or has a column of the left.")
    return pd.concat([left.reset_index(drop=True), found.reset_index(drop=True)], axis=1)


def system_columns(rates: pd.DataFrame, **names: str) -> pd.DataFrame:
    """Each system and slice with just these columns, under new names."""
    return rates.rename(columns=names)[[*SYSTEM_IN_SLICE, *names.values()]]


def fill_counts(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """For counts of rows, where no row means 0."""
    return table.assign(**{name: table[name].to_numpy(float, na_value=0).astype(int) for name in columns})
