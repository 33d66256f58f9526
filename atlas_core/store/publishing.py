"""Saved figures, and each system's name, colour and shape."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.rows import Row, insert, select

# A system is called by its model alone under the benchmark's usual agent.
SYSTEM_NAME = """CASE WHEN agent = CASE benchmark WHEN 'tau2-bench' THEN 'llm_agent'
    WHEN 'tau-bench' THEN 'tool-calling' WHEN 'agentdojo' THEN 'tool-calling' ELSE 'default' END
    THEN model ELSE model || ' (' || agent || ')' END"""


def saved_figures(connection: Connection) -> list[Row]:
    rows = select(connection, "FROM saved_figures ORDER BY name")
    return [row | {"request": json.loads(row["request"])} for row in rows]


def forget_figure(connection: Connection, name: str) -> bool:
    return bool(select(connection, "DELETE FROM saved_figures WHERE name = ? RETURNING name", [name]))


def put_figure(connection: Connection, name: str, report: str, options: Mapping[str, Any]) -> None:
    forget_figure(connection, name)
    insert(connection, "saved_figures", [{"name": name, "report": report, "request": json.dumps(options)}])


def put_symbols(connection: Connection, rows: Sequence[Row]) -> None:
    connection.execute("DELETE FROM system_marks WHERE system IN ?", [[row["system"] for row in rows]])
    insert(connection, "system_marks", rows)
