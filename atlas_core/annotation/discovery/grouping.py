"""A finished grouping, as the database and the bundled example keep it."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection as Connection

from atlas_core.annotation.discovery.induction import UNGROUPED, Induced
from atlas_core.paths import DATA_DIR
from atlas_core.records import Record, digest
from atlas_core.store import judges as store
from atlas_core.taxonomy import Category

EXAMPLE = DATA_DIR / "measurements" / "discovery.json"


def description_id(text: str) -> str:
    return digest(text, 12)


class Grouping(Record, frozen=True):
    """It holds no description and names no run, so it follows runs that are renamed and forgets those removed."""

    model: str
    labellers: list[str]  # the blind judges
    categories: list[Category]  # each with at least one description
    members: dict[str, list[str]]  # the descriptions' ids, by code or under UNGROUPED
    unsorted: int  # of the ungrouped, those whose request failed

    @classmethod
    def of(cls, induced: Induced, model: str, labellers: Iterable[str]) -> "Grouping":
        members: dict[str, list[str]] = {}
        for text, code in induced.codes.items():
            members.setdefault(code, []).append(description_id(text))
        categories = [category for category in induced.categories if category.code in members]
        unsorted = sum(induced.codes[text] == UNGROUPED for text in induced.unsorted)
        return cls(model, sorted(set(labellers)), categories, members, unsorted)


def stored_grouping(connection: Connection) -> Grouping | None:
    text = store.grouping(connection)
    return msgspec.json.decode(text, type=Grouping) if text else None


def example_grouping() -> Grouping | None:
    return msgspec.json.decode(EXAMPLE.read_bytes(), type=Grouping) if EXAMPLE.exists() else None


def write_example(connection: Connection, path: Path = EXAMPLE) -> None:
    """Bundles this database's grouping."""
    if (grouping := stored_grouping(connection)) is None:
        raise ValueError("this database has no grouping; run `atlas discover` first")
    path.write_bytes(msgspec.json.format(msgspec.json.encode(grouping), indent=0) + b"\n")
