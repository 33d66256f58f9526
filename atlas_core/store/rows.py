"""Rows in and out of tables, through Arrow, which is thousands of times faster than row by row."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection as Connection

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
Columns = Mapping[str, Sequence[Any]]


@contextmanager
def registered(connection: Connection, name: str, rows: Sequence[Mapping[str, Any]] | Columns) -> Iterator[None]:
    """Lets queries read `rows`, which may not be empty, as a table."""
    import pyarrow as pa  # here, since an import of unchanged files is over before it would have loaded

    connection.register(name, pa.table(rows) if isinstance(rows, Mapping) else pa.Table.from_pylist(rows))
    yield
    connection.unregister(name)  # not after an error, which it would hide: the connection is about to close


def insert(connection: Connection, table: str, rows: Sequence[Mapping[str, Any]] | Columns) -> None:
    if rows:
        with registered(connection, "new_rows", rows):
            connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows")


def select(connection: Connection, sql: str, parameters: object = None) -> list[Row]:
    result = connection.execute(sql, parameters)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def frame(connection: Connection, sql: str) -> "pd.DataFrame":
    """A query's rows. A sum of whole numbers stays whole, where DuckDB's own conversion makes it a float."""
    result = connection.execute(sql)
    kinds = [str(column[1]) for column in result.description]
    table = result.df()
    sums = [name for name, kind in zip(table.columns, kinds, strict=True) if kind == "HUGEINT"]
    return table.astype({name: "Int64" for name in sums if not (table[name].abs() >= 2**53).any()})
