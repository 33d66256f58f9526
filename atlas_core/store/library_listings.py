"""Lists of the stored collections, systems, suites and aliases."""

from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Connection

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
