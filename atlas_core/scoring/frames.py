"""DataFrame helpers for assembling a report's table from query results."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from atlas_core.scoring.scope import SYSTEM_IN_SLICE


def left_join(left: pd.DataFrame, right: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A left join that keeps the left order. `right` has at most one row for each key.

    Looked up by hand, since pandas takes longer to merge on many text columns than DuckDB takes to fill them.
    """
    left_keys, right_keys = (list(zip(*(table[key].tolist() for key in keys), strict=True)) for table in (left, right))
    positions = {key: position for position, key in enumerate(right_keys)}
    found = right.drop(columns=list(keys)).reset_index(drop=True).reindex([positions.get(key, -1) for key in left_keys])
    if len(positions) < len(right_keys) or not set(found).isdisjoint(left):
        raise ValueError(f"The right table repeats a key ({', '.join(keys)}), or has a column of the left.")
    return pd.concat([left.reset_index(drop=True), found.reset_index(drop=True)], axis=1)


def system_columns(rates: pd.DataFrame, **names: str) -> pd.DataFrame:
    """The system and slice columns, and those in `names`, renamed as old=new."""
    return rates.rename(columns=names)[[*SYSTEM_IN_SLICE, *names.values()]]


def fill_counts(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Makes these columns integers, with 0 where a join found no row."""
    return table.assign(**{name: table[name].to_numpy(float, na_value=0).astype(int) for name in columns})


def first_note(conditions: Mapping[str, pd.Series], default: str | pd.Series = "") -> NDArray[np.str_]:
    """For each row, the first note whose condition holds there."""
    return np.select(list(conditions.values()), list(conditions), default)
