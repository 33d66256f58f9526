"""Queues of runs to review, and which of a reviewer's finished runs belong to a random sample."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.store import samples
from atlas_core.store.rows import insert, select
from atlas_core.store.samples import INTACT, Sample

# `progress` has one reviewer's state on each run of every queue in a taxonomy. A run that has grown since its review
# is not `done`. Only the finished prefix of a random queue is `in_sample`: leaving out awkward runs would bias it.
PROGRESS = """
    acted AS (
        SELECT queue, run_key, bool_or(kind IN ('finish', 'pass')) AS closed,
               max(number) FILTER (kind = 'skip') AS skipped
        FROM review_actions WHERE reviewer = $reviewer AND taxonomy = $taxonomy GROUP BY ALL),
    queued AS (
        SELECT queue, sample, position, run_key, kind, skipped, coalesce(closed AND NOT stale, false) AS done,
               done AND answered = codes AS judged
        FROM review_queues q JOIN sample_runs USING (sample) LEFT JOIN acted USING (queue, run_key)
        LEFT JOIN (SELECT run_key, stale, codes, answered FROM check_results
                   WHERE labeller = $reviewer AND taxonomy = $taxonomy) USING (run_key)
        WHERE q.taxonomy = $taxonomy AND position <= size),
    progress AS (
        SELECT *, kind = 'random' AND judged
                  AND bool_and(done) OVER (PARTITION BY queue ORDER BY position) AS in_sample
        FROM queued)"""
_REVIEWERS = "labeller = $reviewer AND taxonomy = $taxonomy"


@dataclass(frozen=True)
class Queue:
    number: int
    kind: str  # random, disagreements or cell
    title: str
    taxonomy: str
    size: int  # the runs to review
    population: int  # the runs that it could be extended to


def get_queue(connection: Connection, number: int) -> Queue:
    found = connection.execute(
        """SELECT queue, kind, title, taxonomy, count_if(position <= size), count(*)
           FROM review_queues JOIN sample_runs USING (sample) WHERE queue = ? GROUP BY ALL""",
        [number],
    ).fetchone()
    if found is None:
        raise UsageError(f"There is no queue {number}. The Review page and `atlas review queues` list them.")
    return Queue(*found)


def taxonomy_if_queued(connection: Connection, number: int, run_key: int) -> str | None:
    """The queue's taxonomy, or None if the run is not among those to review."""
    query = """SELECT taxonomy FROM review_queues JOIN sample_runs USING (sample)
               WHERE queue = ? AND run_key = ? AND position <= size"""
    return next((row["taxonomy"] for row in select(connection, query, [number, run_key])), None)


def resize(connection: Connection, number: int, size: int) -> Queue:
    """To at least `size` runs. A queue never shrinks, since others may be working on it."""
    connection.execute(
        """UPDATE review_queues SET size = greatest(size, (
               SELECT max(position) FROM (SELECT position FROM sample_runs JOIN review_queues USING (sample)
                                          WHERE queue = $number ORDER BY position LIMIT $size)))
           WHERE queue = $number""",
        {"number": number, "size": min(size, 2**31)},
    )
    return get_queue(connection, number)


def put_queue(connection: Connection, kind: str, title: str, taxonomy: str, sample: Sample) -> Queue:
    """The same runs in the same order give the same queue, which reviewers share."""
    same = select(
        connection,
        f"""SELECT queue FROM review_queues JOIN samples USING (sample)
            WHERE kind = $kind AND taxonomy = $taxonomy AND design = $design AND {INTACT}""",
        {"kind": kind, "taxonomy": taxonomy, "design": sample.design, "runs": len(sample.run_keys)},
    )
    if same:
        return resize(connection, same[0]["queue"], sample.size)
    number = select(connection, "SELECT coalesce(max(queue), 0) + 1 AS next FROM review_queues")[0]["next"]
    row = {"queue": number, "kind": kind, "title": title, "taxonomy": taxonomy, "size": sample.size}
    insert(connection, "review_queues", [row | {"sample": samples.record(connection, sample)}])
    return get_queue(connection, number)


def update_sample(connection: Connection, reviewer: str, taxonomy: str) -> None:
    """Brings the reviewer's share in the random queues' samples up to date, with `random_sample` and `chance`."""
    names = {"reviewer": reviewer, "taxonomy": taxonomy}
    for statement in (
        f"DELETE FROM sample_members WHERE {_REVIEWERS} AND sample IN (SELECT sample FROM review_queues)",
        f"""INSERT INTO sample_members WITH {PROGRESS}
            SELECT sample, $reviewer, $taxonomy, run_key FROM progress WHERE in_sample""",
        f"""UPDATE stored_checks c SET random_sample = member, chance = CASE WHEN member THEN chance END
            FROM (WITH {PROGRESS}
                  SELECT DISTINCT run_key, run_key IN (SELECT run_key FROM sample_members WHERE {_REVIEWERS}) AS member
                  FROM progress WHERE kind = 'random' AND done) AS reviewed
            WHERE c.run_key = reviewed.run_key AND {_REVIEWERS}""",
    ):
        connection.execute(statement, names)
    samples.update_chances(connection, reviewer, taxonomy)


def after_removal(connection: Connection) -> None:
    """Removing runs may empty a queue, or close the gap that held later reviews out of its sample."""
    connection.execute("DELETE FROM review_queues WHERE sample NOT IN (SELECT sample FROM sample_runs)")
    for reviewer, taxonomy in connection.execute("SELECT DISTINCT reviewer, taxonomy FROM review_actions").fetchall():
        update_sample(connection, reviewer, taxonomy)
    samples.after_removal(connection)
