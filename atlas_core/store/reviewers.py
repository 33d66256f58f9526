"""Reviewers: the labellers that are persons."""

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.records import BUILT_IN_LABELLERS, Labeller
from atlas_core.store import catalogue
from atlas_core.text import one_line


def stored_name(connection: Connection, typed: str) -> str:
    """The name as it is stored, so that `Ann ` and `ann` are one person."""
    name = " ".join(one_line(typed).split())
    if not name:
        raise UsageError("A reviewer needs a name. Give yours.")
    known = catalogue.stored_labellers(connection)
    existing = known.get(name) or next((x for x in known.values() if x.name.casefold() == name.casefold()), None)
    if name.casefold() in BUILT_IN_LABELLERS or (existing and existing.kind != "person"):
        raise UsageError(f"{name!r} is the name of a labeller that is not a person. Review under another name.")
    return existing.name if existing else name


def add_reviewer(connection: Connection, typed: str) -> str:
    name = stored_name(connection, typed)
    if name not in catalogue.stored_labellers(connection):
        catalogue.put_labellers(connection, [Labeller(name, "person", description="A person who reviewed runs.")])
    return name
