"""Answers that a connection has already given. A page's reports ask many of the same questions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

Memory = dict[Any, Any]  # of one connection, which must not write meanwhile
_NUMBERS = count()


@dataclass(frozen=True)
class Kept:
    """A temporary table, which ends with its connection. In SQL, it is its name."""

    name: str
    rows: int

    def __str__(self) -> str:
        return self.name


def _used(query: str, values: Mapping[str, Any]) -> dict[str, Any]:
    names = sorted(set(re.findall(r"\$([a-z_]+)", query)))
    return {name: list(values[name]) if isinstance(values[name], tuple) else values[name] for name in names}


def answer(connection: Connection, memory: Memory, query: str, values: Mapping[str, Any]) -> pd.DataFrame:
    used = _used(query, values)
    if (key := ("answer", query, repr(used))) not in memory:
        memory[key] = connection.execute(query, used).df()
    found: pd.DataFrame = memory[key]
    return found.copy()


def kept(connection: Connection, memory: Memory, query: str, values: Mapping[str, Any]) -> Kept:
    used = _used(query, values)
    if (key := ("kept", query, repr(used))) not in memory:
        name = f"kept_{next(_NUMBERS)}"
        memory[key] = Kept(name, connection.execute(f"CREATE TEMP TABLE {name} AS {query}", used).fetchall()[0][0])
    found: Kept = memory[key]
    return found
