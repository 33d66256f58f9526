"""Reads and writes what runs refer to by name: taxonomies, labellers, procedures and flawed tasks."""

from collections.abc import Iterable

import msgspec
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict

from atlas_core.errors import ConfirmationNeeded, InputError, UsageError
from atlas_core.procedure import Procedure
from atlas_core.records import Labeller
from atlas_core.store.rows import insert, select
from atlas_core.taxonomy import Category, Taxonomy

TaskName = tuple[str, str, str]  # benchmark, suite and task id


def revision(connection: Connection) -> str:
    """An id that changes with every write."""
    return str(select(connection, "SELECT revision FROM atlas_meta")[0]["revision"])


def run_key(connection: Connection, run_id: str) -> int:
    rows = select(connection, "SELECT run_key FROM stored_runs WHERE run_id = ?", [run_id])
    if not rows:
        raise UsageError(f"This database has no run {run_id!r}.")
    return int(rows[0]["run_key"])


def kinds_in(connection: Connection, collections: Iterable[str]) -> set[str]:
    """Which of "coding", "research" and "other" the runs of these collections are."""
    query = """SELECT DISTINCT CASE WHEN research IS NOT NULL THEN 'research' WHEN coding THEN 'coding' ELSE 'other' END
               FROM stored_runs WHERE list_has_any(collections, ?)"""
    return {kind for (kind,) in connection.execute(query, [list(collections)]).fetchall()}


def suites_of(connection: Connection, run_keys: Iterable[int]) -> list[tuple[str, str]]:
    """The benchmarks and suites of these runs."""
    keys = "SELECT unnest(?::VARCHAR::BIGINT[])"  # as text, since binding a long list is slow
    query = f"SELECT DISTINCT benchmark, suite FROM stored_runs WHERE run_key IN ({keys})"
    return connection.execute(query, [str(list(run_keys))]).fetchall()


def stored_taxonomies(connection: Connection) -> dict[str, Taxonomy]:
    categories = select(connection, "FROM categories ORDER BY position")
    return {
        row["name"]: Taxonomy(
            row["name"],
            row["source"],
            tuple(
                Category(c["code"], c["name"], c["definition"], msgspec.json.decode(c["groups"]))
                for c in categories
                if c["taxonomy"] == row["name"]
            ),
        )
        for row in select(connection, "FROM taxonomies ORDER BY name")
    }


def replace_taxonomy(connection: Connection, taxonomy: Taxonomy, source: str, confirmed: bool) -> None:
    """A stored one may be reworded or grow, but not drop a code that labels may use. Errors begin with `source`."""
    stored = stored_taxonomies(connection).get(taxonomy.name)
    if dropped := [code for code in (stored.codes if stored else ()) if code not in taxonomy.codes]:
        raise InputError(
            f"{source}: the stored taxonomy {taxonomy.name!r} has codes that this one lacks ({', '.join(dropped)}). "
            "Keep them, or give the new taxonomy another name."
        )
    if not confirmed and stored not in (None, taxonomy):
        raise ConfirmationNeeded(f"This would replace the stored taxonomy {taxonomy.name}, which differs.")
    put_taxonomy(connection, taxonomy)


def merged_taxonomy(stored: Taxonomy | None, given: Taxonomy) -> tuple[Taxonomy, list[str]]:
    """A file adds categories to a stored taxonomy, and rewords none. Also returns the codes that it words otherwise."""
    if stored is None:
        return given, []
    known = {category.code: category for category in stored.categories}
    if known.keys().isdisjoint(given.codes):
        raise InputError(f"the stored taxonomy {given.name!r} has none of this one's codes. Give it another name")
    new = tuple(category for category in given.categories if category.code not in known)
    differing = [category.code for category in given.categories if known.get(category.code, category) != category]
    return Taxonomy(stored.name, stored.source, stored.categories + new), differing


def put_taxonomy(connection: Connection, taxonomy: Taxonomy) -> None:
    connection.execute("DELETE FROM taxonomies WHERE name = ?", [taxonomy.name])
    connection.execute("DELETE FROM categories WHERE taxonomy = ?", [taxonomy.name])
    insert(connection, "taxonomies", [{"name": taxonomy.name, "source": taxonomy.source}])
    rows = [
        {**asdict(c), "taxonomy": taxonomy.name, "position": n, "groups": msgspec.json.encode(c.groups).decode()}
        for n, c in enumerate(taxonomy.categories)
    ]
    insert(connection, "categories", rows)


def stored_labellers(connection: Connection) -> dict[str, Labeller]:
    return {row["name"]: Labeller(**row) for row in select(connection, "FROM labellers ORDER BY name")}


def put_labellers(connection: Connection, labellers: Iterable[Labeller]) -> None:
    rows = [asdict(labeller) for labeller in labellers]
    if rows:
        connection.execute("DELETE FROM labellers WHERE name IN ?", [[row["name"] for row in rows]])
        insert(connection, "labellers", rows)


def stored_procedures(connection: Connection) -> list[Procedure]:
    """The procedures that the user added, newest first."""
    rows = select(connection, "SELECT definition FROM procedures ORDER BY position DESC")
    return [msgspec.json.decode(row["definition"], type=Procedure) for row in rows]


def put_procedure(connection: Connection, procedure: Procedure) -> None:
    connection.execute("DELETE FROM procedures WHERE name = ?", [procedure.name])
    connection.execute(
        "INSERT INTO procedures SELECT ?, coalesce(max(position), 0) + 1, ? FROM procedures",
        [procedure.name, msgspec.json.encode(procedure).decode()],
    )


def remove_procedure(connection: Connection, name: str) -> bool:
    return bool(connection.execute("DELETE FROM procedures WHERE name = ? RETURNING 1", [name]).fetchall())


def runs_by_procedure(connection: Connection) -> list[tuple[str, str, str, list[int]]]:
    """The keys of the runs with a transcript, by benchmark, suite and the procedure that labelled them."""
    return connection.execute(
        "SELECT benchmark, suite, procedure, list(run_key) FROM stored_runs WHERE has_transcript GROUP BY ALL"
    ).fetchall()


def set_flawed(connection: Connection, task: TaskName, reason: str | None) -> None:
    """Marks a task as flawed, or as not flawed if `reason` is None."""
    connection.execute("DELETE FROM flawed_tasks WHERE (benchmark, suite, task_id) = (?, ?, ?)", task)
    if reason is not None:
        connection.execute("INSERT INTO flawed_tasks VALUES (?, ?, ?, ?)", [*task, reason])


def copy_flawed_tasks(connection: Connection, renames: Iterable[tuple[TaskName, TaskName]]) -> None:
    """Keeps tasks flawed when their benchmark or suite is renamed. Each rename is (old name, new name)."""
    reasons = {tuple(row[:3]): row[3] for row in connection.execute("FROM flawed_tasks").fetchall()}
    for old, new in renames:
        if old in reasons:
            set_flawed(connection, new, reasons[old])
