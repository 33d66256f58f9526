"""Stores a user's inventory and behaviour matrix as their differences from what ships."""

from collections.abc import Mapping, Sequence
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.rows import Row, insert, select

UNIT_COLUMNS = ("unit", "benchmark", "reference", "scored_unit", "task_form", "input_form", "scoring_rule", "note")
SCORE_COLUMNS = ("benchmark", "decision", "score", "reason", "source")
Rows = Sequence[Mapping[str, Any]]


def _differences(wanted: Rows, shipped: Sequence[Row], columns: Sequence[str], keys: Sequence[str]) -> list[Row]:
    rows = [{name: row[name] for name in columns} for row in wanted]
    shipped = [{name: row[name] for name in columns} for row in shipped]
    kept = {tuple(row[key] for key in keys) for row in rows}
    gone = [row | {"removed": True} for row in shipped if tuple(row[key] for key in keys) not in kept]
    return [row | {"removed": False} for row in rows if row not in shipped] + gone


def put_inventory(connection: Connection, inventory: str, operation_set: str, units: Rows) -> None:
    """Makes `units` the whole inventory as this set sees it. Their `operations` are a list, or None if not labelled.

    A unit that is left out but labelled in another set stays, and loses only this set's labels.
    """
    elsewhere = select(
        connection,
        """FROM inventory_units SEMI JOIN (FROM inventory_links WHERE operation_set <> ?) AS links
           USING (inventory, unit) WHERE inventory = ?""",
        [operation_set, inventory],
    )
    given = {unit["unit"] for unit in units}
    units = [*units, *(unit | {"operations": None} for unit in elsewhere if unit["unit"] not in given)]
    shipped = select(connection, "FROM shipped_units WHERE inventory = ?", [inventory])
    connection.execute("DELETE FROM edited_units WHERE inventory = ?", [inventory])
    edits = _differences(units, shipped, UNIT_COLUMNS, ["unit"])
    insert(connection, "edited_units", [row | {"inventory": inventory} for row in edits])
    place = {"inventory": inventory, "operation_set": operation_set}
    links = select(
        connection, "FROM shipped_links WHERE inventory = $inventory AND operation_set = $operation_set", place
    )
    labels = {link["unit"]: link["operations"] for link in links}
    connection.execute(
        """DELETE FROM edited_links WHERE inventory = $inventory
           AND (operation_set = $operation_set OR NOT list_contains($units::VARCHAR[], unit))""",
        place | {"units": [unit["unit"] for unit in units]},
    )
    changed = [unit for unit in units if unit["operations"] != labels.get(unit["unit"])]
    insert(connection, "edited_links", [place | {name: u[name] for name in ("unit", "operations")} for u in changed])


def reset_inventory(connection: Connection, inventory: str) -> None:
    for table in ("edited_units", "edited_links"):
        connection.execute(f"DELETE FROM {table} WHERE inventory = ?", [inventory])


def put_behaviour(connection: Connection, scores: Rows) -> None:
    """Makes `scores` the whole matrix."""
    reset_behaviour(connection)
    shipped = select(connection, "FROM shipped_behaviour")
    insert(connection, "edited_behaviour", _differences(scores, shipped, SCORE_COLUMNS, ["benchmark", "decision"]))


def reset_behaviour(connection: Connection) -> None:
    connection.execute("DELETE FROM edited_behaviour")
