"""Searches that are kept as labels, with their labeller and their taxonomy."""

from dataclasses import asdict, dataclass

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.errors import UsageError
from atlas_core.records import Labeller, Run
from atlas_core.store import catalogue
from atlas_core.store.rows import insert, select
from atlas_core.taxonomy import SEARCH_TAXONOMY, Category, Taxonomy

LABELLER = Labeller("search", "other", description="Matches of kept searches. A match need not be a failure.")
TAXONOMY = SEARCH_TAXONOMY
_SOURCE = "searches kept in this database"
_FROM_SEARCH = f"labeller = '{LABELLER.name}' AND taxonomy = '{TAXONOMY}'"


@dataclass(frozen=True)
class KeptSearch:
    name: str
    text: str
    places: list[str]

    def __str__(self) -> str:
        return f"“{self.text}” in {', '.join(self.places)}"


def kept_searches(connection: Connection) -> list[KeptSearch]:
    rows = select(connection, "SELECT name, text, places FROM kept_searches ORDER BY position")
    return [KeptSearch(**row) for row in rows]


def _update_taxonomy(connection: Connection) -> None:
    """Gives the taxonomy one category for each kept search, or removes it and the labeller if there is none."""
    categories = tuple(
        Category(kept.name, kept.name, f"Holds “{kept.text}”. Searched: {', '.join(kept.places)}.")
        for kept in kept_searches(connection)
    )
    if categories:
        catalogue.put_taxonomy(connection, Taxonomy(TAXONOMY, _SOURCE, categories))
        catalogue.put_labellers(connection, [LABELLER])
        return
    connection.execute("DELETE FROM taxonomies WHERE name = ?", [TAXONOMY])
    connection.execute("DELETE FROM categories WHERE taxonomy = ?", [TAXONOMY])
    connection.execute("DELETE FROM labellers WHERE name = ?", [LABELLER.name])


def _drop(connection: Connection, name: str) -> bool:
    connection.execute(f"DELETE FROM stored_labels WHERE {_FROM_SEARCH} AND code = ?", [name])
    connection.execute(
        f"UPDATE stored_checks SET codes = list_filter(codes, lambda code: code <> ?) WHERE {_FROM_SEARCH}", [name]
    )
    connection.execute(f"DELETE FROM stored_checks WHERE {_FROM_SEARCH} AND len(codes) = 0")
    return bool(connection.execute("DELETE FROM kept_searches WHERE name = ? RETURNING 1", [name]).fetchall())


def put_search(connection: Connection, search: KeptSearch) -> None:
    """Stores a search, replacing one of the same name."""
    taxonomy = catalogue.stored_taxonomies(connection).get(TAXONOMY)
    labeller = catalogue.stored_labellers(connection).get(LABELLER.name, LABELLER)
    if labeller != LABELLER or (taxonomy and taxonomy.source != _SOURCE):
        raise UsageError(
            f"Kept searches need the labeller {LABELLER.name!r} and the taxonomy {TAXONOMY!r}, and this database "
            "has its own of that name. Import those labels under another name."
        )
    _drop(connection, search.name)
    position = select(connection, "SELECT coalesce(max(position), 0) + 1 AS n FROM kept_searches")[0]["n"]
    insert(connection, "kept_searches", [asdict(search) | {"position": position}])
    _update_taxonomy(connection)


def remove_search(connection: Connection, name: str) -> None:
    if not _drop(connection, name):
        names = ", ".join(kept.name for kept in kept_searches(connection)) or "none"
        raise UsageError(f"No search is kept as {name!r}. Kept are: {names}.")
    _update_taxonomy(connection)


def unsearched_runs(connection: Connection) -> list[int]:
    """Keys of the runs whose current transcript some kept search has not been applied to."""
    if not kept_searches(connection):
        return []
    rows = connection.execute(
        f"""SELECT run_key FROM stored_runs ANTI JOIN (
                FROM valid_checks WHERE {_FROM_SEARCH}
                    AND list_has_all(codes, (SELECT list(name) FROM kept_searches))) USING (run_key)
            WHERE has_transcript ORDER BY run_key"""
    )
    return [key for (key,) in rows.fetchall()]


def match_counts(connection: Connection) -> list[dict[str, object]]:
    """For each kept search, the runs that match and the runs that were searched."""
    return select(
        connection,
        f"""SELECT name, text, array_to_string(places, ', ') AS places,
                   (SELECT count(DISTINCT run_key) FROM stored_labels
                    SEMI JOIN (FROM valid_checks WHERE {_FROM_SEARCH}) USING (run_key)
                    WHERE {_FROM_SEARCH} AND code = name) AS runs,
                   (SELECT count(*) FROM checked_codes WHERE {_FROM_SEARCH} AND code = name
                    AND status = 'checked') AS searched
            FROM kept_searches ORDER BY position""",
    )


def without_searches(run: Run) -> Run:
    """The run without the labels of kept searches. An export holds the searches, and its import labels again."""
    return replace(
        run,
        labels=tuple(x for x in run.labels if (x.labeller, x.taxonomy) != (LABELLER.name, TAXONOMY)),
        checks=tuple(x for x in run.checks if (x.labeller, x.taxonomy) != (LABELLER.name, TAXONOMY)),
    )
