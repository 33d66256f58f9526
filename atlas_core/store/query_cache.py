"""Answers that a connection has already given. A page's reports ask many of the same questions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

QueryCache = dict[Any, Any]  # of one connection, which must not write meanwhile
_NUMBERS = count()


@dataclass(frozen=True)
class TempTable:
    """A temporary table, which ends with its connection. In SQL, it is its name."""

    name: str
    rows: int

    def __str__(self) -> str:
        return self.name


def _used(query: str, values: Mapping[str, Any]) -> dict[str, Any]:
    names = sorted(set(re.findall(r"\$([a-z_]+)", query)))
    return {name: list(values[name]) if isinstance(values[name], tuple) else values[name] for name in names}


def cached_query(
    connection: Connection, query_cache: QueryCache, query: str, values: Mapping[str, Any]
) -> pd.DataFrame:
    used = _used(query, values)
    if (key := ("cached_query", query, repr(used))) not in query_cache:
        query_cache[key] = connection.execute(query, used).df()
    found: pd.DataFrame = query_cache[key]
    return found.copy()


def temp_table(connection: Connection, query_cache: QueryCache, query: str, values: Mapping[str, Any]) -> TempTable:
    used = _used(query, values)
    if (key := ("temp_table", query, repr(used))) not in query_cache:
        name = f"kept_{next(_NUMBERS)}"
        query_cache[key] = TempTable(
            name, connection.execute(f"CREATE TEMP TABLE {name} AS {query}", used).fetchall()[0][0]
        )
    found: TempTable = query_cache[key]
    return found
