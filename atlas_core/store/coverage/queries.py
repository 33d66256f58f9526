"""Reads the tables of the coverage audit."""

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.records import DECISIONS
from atlas_core.store.rows import Row, select


def operation_sets(connection: Connection) -> list[str]:
    """The names of the sets of operations, the shipped ones first."""
    rows = select(connection, "SELECT DISTINCT shipped, operation_set FROM operations ORDER BY 1 DESC, 2")
    return [row["operation_set"] for row in rows]


def operations(connection: Connection, operation_set: str) -> pd.DataFrame:
    query = "SELECT operation, name, definition FROM operations WHERE operation_set = ? ORDER BY position"
    return connection.execute(query, [operation_set]).df()


def corpora(connection: Connection) -> list[Row]:
    """The rows of the view `corpora`, with each set's default corpus first."""
    return select(connection, "FROM corpora ORDER BY preference, operation_set")


def work_totals(connection: Connection, corpus: str) -> pd.DataFrame:
    """Tasks and salience by job zone, family and operation."""
    return connection.execute("SELECT * EXCLUDE (corpus) FROM work_totals WHERE corpus = ? ORDER BY ALL", [corpus]).df()


def edited_inventories(connection: Connection) -> list[str]:
    """The inventories that the user made or changed."""
    return [row["inventory"] for row in select(connection, "SELECT DISTINCT inventory FROM edited_units ORDER BY 1")]


def stored_units(connection: Connection, inventory: str, operation_set: str) -> list[Row]:
    """An inventory's scored units. `operations` is None for a unit that nobody has labelled in this set."""
    return select(
        connection,
        """SELECT u.* EXCLUDE (inventory), operations, labelled_by FROM inventory_units u
           LEFT JOIN (FROM inventory_links WHERE operation_set = ?) AS links USING (inventory, unit)
           WHERE inventory = ? ORDER BY lower(benchmark), unit""",
        [operation_set, inventory],
    )


def shipped_units_without_operations(connection: Connection, operation_set: str) -> set[str]:
    """The ids of the shipped units that are labelled, but with an empty list of operations."""
    query = "SELECT unit FROM shipped_links WHERE operation_set = ? AND len(operations) = 0"
    return {row["unit"] for row in select(connection, query, [operation_set])}


def stored_scores(connection: Connection) -> list[Row]:
    """The behaviour matrix, with the user's edits."""
    query = "FROM behaviour_scores ORDER BY lower(benchmark), list_position(?, decision)"
    return select(connection, query, [list(DECISIONS)])


def shipped_scores(connection: Connection) -> list[Row]:
    return select(connection, "FROM shipped_behaviour")


def task_clusters(connection: Connection, corpus: str) -> pd.DataFrame:
    """Each cluster with its group, its size and its representative task."""
    return connection.execute(
        """SELECT group_id, group_name, cluster_id, name, tasks, occupations, salience, task_id, task AS example
           FROM task_clusters
           JOIN (SELECT corpus, cluster_id, count(*) AS tasks FROM task_points GROUP BY ALL) AS sizes
                USING (corpus, cluster_id)
           JOIN (FROM task_examples WHERE operation IS NULL) AS examples USING (corpus, cluster_id)
           WHERE corpus = ? ORDER BY group_id, cluster_id""",
        [corpus],
    ).df()


def task_points(connection: Connection, corpus: str) -> pd.DataFrame:
    """Each task with its position on the map, its cluster and its main operation."""
    return connection.execute(
        """SELECT task_id, x, y, cluster_id, name AS cluster, group_id, operation, task
           FROM task_points JOIN task_clusters USING (corpus, cluster_id) WHERE corpus = ? ORDER BY task_id""",
        [corpus],
    ).df()


def operation_examples(connection: Connection, corpus: str) -> pd.DataFrame:
    """The representative tasks of each operation."""
    return connection.execute(
        """SELECT operation, task_id, task AS example FROM task_examples
           WHERE corpus = ? AND operation IS NOT NULL ORDER BY position""",
        [corpus],
    ).df()
