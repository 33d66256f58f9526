"""Caches query results and temporary tables for one connection. A page's reports share many queries."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

QueryCache = dict[Any, Any]  # belongs to one read-only connection
_TABLE_NUMBERS = count()


@dataclass(frozen=True)
class TempTable:
    """A temporary table, dropped when its connection closes. It formats as its name, for use in SQL."""

    name: str
    rows: int

    def __str__(self) -> str:
        return self.name


def _parameters(query: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that the query names as $parameters. DuckDB refuses any others."""
    names = sorted(set(re.findall(r"\$([a-z_]+)", query)))
    return {name: list(values[name]) if isinstance(values[name], tuple) else values[name] for name in names}


def cached_query(
    connection: Connection, query_cache: QueryCache, query: str, values: Mapping[str, Any]
) -> pd.DataFrame:
    parameters = _parameters(query, values)
    if (key := ("cached_query", query, repr(parameters))) not in query_cache:
        query_cache[key] = connection.execute(query, parameters).df()
    found: pd.DataFrame = query_cache[key]
    return found.copy()


def temp_table(connection: Connection, query_cache: QueryCache, query: str, values: Mapping[str, Any]) -> TempTable:
    parameters = _parameters(query, values)
    if (key := ("temp_table", query, repr(parameters))) not in query_cache:
        name = f"cached_{next(_TABLE_NUMBERS)}"
        query_cache[key] = TempTable(
            name, connection.execute(f"CREATE TEMP TABLE {name} AS {query}", parameters).fetchall()[0][0]
        )
    found: TempTable = query_cache[key]
    return found
