"""Loads the reference tables under data/ into a new database."""

from duckdb import DuckDBPyConnection as Connection

from atlas_core.paths import data_table
from atlas_core.store.catalogue import put_taxonomy, stored_taxonomies
from atlas_core.store.coverage.shipped import load_coverage
from atlas_core.store.rows import insert
from atlas_core.taxonomy import Taxonomy, built_in_taxonomies

# A publication's file, and the columns that hold its item and value.
_PUBLICATIONS = {
    "arft_hits": ("code", "hits"),
    "pae_results": ("metric", "value"),
    "pae_gated": ("metric", "value"),
    "pae_signatures": ("dimension", "violations"),
}


def add_taxonomies(connection: Connection) -> None:
    """Adds the built-in ones that it lacks. A user's own of the same name keeps its categories, and gains these."""
    stored = stored_taxonomies(connection)
    for name, taxonomy in built_in_taxonomies().items():
        own = stored.get(name)
        if own is None:
            put_taxonomy(connection, taxonomy)
        elif lacking := tuple(category for category in taxonomy.categories if category.code not in own.codes):
            source = own.source if own.source == taxonomy.source else f"{own.source}, and {taxonomy.source}"
            put_taxonomy(connection, Taxonomy(name, source, own.categories + lacking))


def load_reference_tables(connection: Connection) -> None:
    """The published figures and the coverage tables."""
    for name, (item, value) in _PUBLICATIONS.items():
        rows = [
            {"publication": name, "position": n, "domain": row.get("domain"), "model": row["model"]}
            | {"item": row[item], "value": float(row[value])}
            for n, row in enumerate(data_table(f"published/{name}.csv"))
        ]
        insert(connection, "published_figures", rows)
    load_coverage(connection)
