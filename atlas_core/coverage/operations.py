"""Sets of work operations: the stored ones, a user's own, and names as people write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.coverage.corpus import NONE, UNLABELLED
from atlas_core.errors import UsageError
from atlas_core.files.sheets import Layout, SheetReader
from atlas_core.store.coverage.queries import operation_sets, operations
from atlas_core.text import normalize_name

DEFAULT_OPERATIONS = "final-18"
_LAYOUT = Layout("operations", {"operation": ("id", "name")}, {"name": (), "definition": ("description",)})


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold().replace("+", " plus ")).strip("_")


@dataclass(frozen=True)
class OperationSet:
    name: str
    table: pd.DataFrame  # operation, name, definition

    @property
    def names(self) -> dict[str, str]:
        return dict(zip(self.table.operation, self.table.name, strict=True))

    @property
    def spellings(self) -> Mapping[str, str]:
        """Each operation's id, under its normalized id and name."""
        return {normalize_name(text): id_ for id_, name in self.names.items() for text in (name, id_)}

    def unknown(self, written: str) -> str:
        """The error message for a name that is not in the set."""
        close = get_close_matches(slug(written), list(self.names), 1, 0.75)
        advice = f"Did you mean {close[0]}? " if close else ""
        return f"{self.name} has no operation {written!r}. {advice}Choose from: {', '.join(self.names)}"

    def parse_list(self, cell: str) -> list[str]:
        """The ids in a list such as `Analysis; record keeping`."""
        known, found = self.spellings, set()
        for piece in re.split(r"[;|\n]", cell):
            for written in [piece] if normalize_name(piece) in known else piece.split(","):
                if normalize_name(written) in known:
                    found.add(known[normalize_name(written)])
                elif normalize_name(written) not in ("", NONE, "na"):
                    raise UsageError(self.unknown(written.strip()) + ".")
        return sorted(found)


def operation_set(connection: Connection, name: str = "") -> OperationSet:
    name = name or DEFAULT_OPERATIONS
    table = operations(connection, name)
    if table.empty:
        raise UsageError(f"There is no operation set {name!r}. Choose from: {', '.join(operation_sets(connection))}.")
    return OperationSet(name, table)


def read_operations(path: Path, reader: SheetReader) -> OperationSet:
    """A user's own set, named after its file."""
    sheet = reader.read(path, _LAYOUT)
    written = sheet.filled("operation")
    ids, rows = written.map(slug), sheet.rows.reindex(columns=["name", "definition"], fill_value="")
    names = rows.name.where(rows.name != "", written)
    sheet.refuse_any(ids.isin([NONE, UNLABELLED, ""]), "operation", "is kept for work outside the set. Rename it")
    twice = ids.map(normalize_name).duplicated() | names.map(normalize_name).duplicated()
    sheet.refuse_any(twice, "operation", "repeats an earlier line's id or name. Keep one")
    return OperationSet(path.stem, pd.DataFrame({"operation": ids, "name": names, "definition": rows.definition}))
