"""Corrects the names of stored runs, and remembers each correction for the files that come later."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.records import Run
from atlas_core.store import catalogue
from atlas_core.store.rows import insert, select

Pair = tuple[str, str]
FIELDS: dict[str, Pair] = {"system": ("model", "agent"), "suite": ("benchmark", "suite")}
_NOT_STATED = "unknown"  # never gets an alias: the next file that lacks the name may be another system's


@dataclass(frozen=True)
class Aliases:
    pairs: Mapping[tuple[str, Pair], Pair]  # by kind and old names; no new name is also an old one

    def names(self, given: Mapping[str, str]) -> dict[str, str]:
        """The names after renaming. If only half of a pair is given, it is renamed only where all aliases agree."""
        names = dict(given)
        for kind, fields in FIELDS.items():
            known = [n for n, field in enumerate(fields) if field in given]
            found = {
                tuple(new[n] for n in known)
                for (of, old), new in self.pairs.items()
                if of == kind and all(old[n] == given[fields[n]] for n in known)
            }
            if len(found) == 1:
                names |= zip((fields[n] for n in known), found.pop(), strict=True)
        return names

    def run(self, run: Run) -> Run:
        changes: dict[str, Any] = {}
        for kind, (first, second) in FIELDS.items():
            if new := self.pairs.get((kind, (getattr(run, first), getattr(run, second)))):
                changes |= {first: new[0], second: new[1]}
        return replace(run, **changes) if changes else run


def stored_aliases(connection: Connection) -> Aliases:
    rows = select(connection, "FROM name_aliases ORDER BY ALL")
    return Aliases({(row["kind"], tuple(row["old"])): tuple(row["new"]) for row in rows})


def runs_by_pair(connection: Connection, kind: str) -> dict[Pair, int]:
    counts = f"SELECT {', '.join(FIELDS[kind])}, count(*) FROM stored_runs GROUP BY ALL ORDER BY ALL"
    return {(first, second): runs for first, second, runs in connection.execute(counts).fetchall()}


def _move_flawed_marks(connection: Connection, old: Pair, new: Pair) -> None:
    marked = connection.execute("SELECT task_id FROM flawed_tasks WHERE (benchmark, suite) = (?, ?)", old).fetchall()
    catalogue.copy_flawed_tasks(connection, [((*old, task), (*new, task)) for (task,) in marked])
    connection.execute("DELETE FROM flawed_tasks WHERE (benchmark, suite) = (?, ?)", old)


def rename(connection: Connection, kind: str, old: Pair, new: Pair) -> int:
    """Returns how many runs were renamed. Their ids and provenance stay, so their files are still known."""
    if old == new:
        return 0
    first, second = FIELDS[kind]
    update = f"UPDATE stored_runs SET {first} = ?, {second} = ? WHERE {first} = ? AND {second} = ?"
    renamed: int = connection.execute(update, [*new, *old]).fetchall()[0][0]
    if kind == "suite":
        _move_flawed_marks(connection, old, new)
    forget_alias(connection, kind, new)
    connection.execute("UPDATE name_aliases SET new = ? WHERE kind = ? AND new = ?", [list(new), kind, list(old)])
    if all(name != _NOT_STATED for name, corrected in zip(old, new, strict=True) if name != corrected):
        insert(connection, "name_aliases", [{"kind": kind, "old": list(old), "new": list(new)}])
    return renamed


def forget_alias(connection: Connection, kind: str, old: Pair) -> bool:
    forget = "DELETE FROM name_aliases WHERE kind = ? AND old = ? RETURNING 1"
    return bool(connection.execute(forget, [kind, list(old)]).fetchall())


def drop_unused_aliases(connection: Connection) -> None:
    """Deletes the aliases whose new name no longer has any run."""
    for kind, (first, second) in FIELDS.items():
        used = f"SELECT DISTINCT [{first}, {second}] FROM stored_runs"
        connection.execute(f"DELETE FROM name_aliases WHERE kind = ? AND new NOT IN ({used})", [kind])
