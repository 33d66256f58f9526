"""Loads the reference tables under data/ into a new database."""

from duckdb import DuckDBPyConnection as Connection

from atlas_core.paths import data_table
from atlas_core.store.catalogue import put_taxonomy
from atlas_core.store.coverage.shipped import load_coverage
from atlas_core.store.rows import insert
from atlas_core.taxonomy import built_in_taxonomies

# A publication's file, and the columns that hold its item and value.
_PUBLICATIONS = {
    "arft_hits": ("code", "hits"),
    "pae_results": ("metric", "value"),
    "pae_gated": ("metric", "value"),
    "pae_signatures": ("dimension", "violations"),
}


def load_reference_tables(connection: Connection) -> None:
    for taxonomy in built_in_taxonomies().values():
        put_taxonomy(connection, taxonomy)
    for name, (item, value) in _PUBLICATIONS.items():
        rows = [
            {"publication": name, "position": n, "domain": row.get("domain"), "model": row["model"]}
            | {"item": row[item], "value": float(row[value])}
            for n, row in enumerate(data_table(f"published/{name}.csv"))
        ]
        insert(connection, "published_figures", rows)
    load_coverage(connection)
