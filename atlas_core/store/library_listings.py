"""Lists of the stored collections, systems, suites, aliases and fingerprints."""

from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import Labeller

if TYPE_CHECKING:
    import pandas as pd


def collections(connection: Connection) -> "pd.DataFrame":
    return connection.execute(
        """WITH human AS (SELECT run_key, count(*) AS labels FROM stored_labels
                          WHERE labeller IN (SELECT name FROM labellers WHERE kind = 'person') GROUP BY 1),
                members AS (SELECT run_key, has_transcript, unnest(collections) AS name FROM stored_runs)
           SELECT name AS collection, origin, bundled, count(run_key) AS runs,
                  count(*) FILTER (has_transcript) AS transcripts, coalesce(sum(labels), 0)::BIGINT AS human_labels
           FROM collections LEFT JOIN members USING (name) LEFT JOIN human USING (run_key)
           GROUP BY ALL ORDER BY bundled, name"""
    ).df()


def systems(connection: Connection) -> "pd.DataFrame":
    return connection.execute(
        """SELECT model, agent, count(*) AS runs, string_agg(DISTINCT benchmark, ', ' ORDER BY benchmark) AS benchmarks
           FROM stored_runs GROUP BY model, agent ORDER BY lower(model), model, agent"""
    ).df()


def suites(connection: Connection) -> "pd.DataFrame":
    return connection.execute(
        "SELECT benchmark, suite, count(*) AS runs FROM stored_runs GROUP BY ALL ORDER BY ALL"
    ).df()


def aliases(connection: Connection) -> "pd.DataFrame":
    return connection.execute(
        """SELECT kind, old[1] AS old_name, old[2] AS old_part, new[1] AS new_name, new[2] AS new_part
           FROM name_aliases ORDER BY ALL"""
    ).df()


def is_bundled(connection: Connection, collection: str) -> bool:
    return bool(connection.execute("FROM collections WHERE bundled AND name = ?", [collection]).fetchall())


def fingerprints(connection: Connection, with_transcript: bool = False) -> set[str]:
    """Of all the stored runs, or only of those with a transcript."""
    rows = connection.execute("SELECT fingerprint FROM stored_runs WHERE has_transcript OR NOT ?", [with_transcript])
    return {fingerprint for (fingerprint,) in rows.fetchall()}


def bundled_by_older(connection: Connection, labeller: Labeller) -> list[int]:
    """The keys of the bundled runs without a transcript that another version of the labeller checked."""
    sql = """SELECT run_key FROM stored_runs
             SEMI JOIN (FROM stored_checks WHERE labeller = ? AND version <> ?) USING (run_key)
             WHERE NOT has_transcript AND list_has_any(collections, (SELECT list(name) FROM collections WHERE bundled))
             ORDER BY run_key"""
    return [key for (key,) in connection.execute(sql, [labeller.name, labeller.version]).fetchall()]
