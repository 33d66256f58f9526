"""Queues of runs to review, and the chance with which each reviewed run is in its reviewer's random sample."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.store import judge_samples
from atlas_core.store.rows import insert, select

if TYPE_CHECKING:
    import pandas as pd

# A reviewer's place in every queue of a taxonomy. A review of a run that has grown since must be done again.
# `counts` is the unbroken start of a random queue: leaving out the awkward runs would make it no random sample.
PLACES = """
    acted AS (
        SELECT queue, run_key, bool_or(kind IN ('finish', 'pass')) AS closed,
               max(number) FILTER (kind = 'skip') AS skipped
        FROM review_actions WHERE reviewer = $reviewer AND taxonomy = $taxonomy GROUP BY ALL),
    places AS (
        SELECT i.*, q.kind, skipped, coalesce(closed AND NOT stale, false) AS done,
               done AND len(failed) = 0 AS judged
        FROM review_items i JOIN review_queues q USING (queue) LEFT JOIN acted USING (queue, run_key)
        LEFT JOIN (SELECT run_key, stale, failed FROM stored_checks
                   WHERE labeller = $reviewer AND taxonomy = $taxonomy) USING (run_key)
        WHERE q.taxonomy = $taxonomy AND position <= size),
    standing AS (
        SELECT *, kind = 'random' AND judged
                  AND bool_and(done) OVER (PARTITION BY queue ORDER BY position) AS counts
        FROM places)"""
# Queues are drawn independently, so a run is missed only if each of them misses it.
_CHANCES = f"""WITH {PLACES},
    drawn AS (SELECT queue, stratum, count(*) AS drawn FROM standing WHERE counts GROUP BY ALL),
    shares AS (SELECT queue, stratum, drawn / count(*) AS share
               FROM review_items JOIN drawn USING (queue, stratum) GROUP BY queue, stratum, drawn),
    chances AS (SELECT run_key, round(1 - product(1 - share), 14) AS chance
                FROM review_items JOIN shares USING (queue, stratum)
                WHERE run_key IN (SELECT run_key FROM standing WHERE counts) GROUP BY run_key)
    SELECT run_key, chance FROM (SELECT DISTINCT run_key FROM standing WHERE kind = 'random' AND done)
    LEFT JOIN chances USING (run_key)"""


@dataclass(frozen=True)
class Queue:
    number: int
    kind: str  # random, disagreements or cell
    title: str
    taxonomy: str
    size: int  # the runs to review
    population: int  # the runs that it could be extended to


def stored_queues(connection: Connection, number: int | None = None) -> list[Queue]:
    """The latest first."""
    found = connection.execute(
        """SELECT queue, kind, title, taxonomy, count_if(position <= size), count(*)
           FROM review_queues JOIN review_items USING (queue) WHERE $number IS NULL OR queue = $number
           GROUP BY ALL ORDER BY queue DESC""",
        {"number": number},
    )
    return [Queue(*row) for row in found.fetchall()]


def queue_numbered(connection: Connection, number: int) -> Queue:
    for queue in stored_queues(connection, number):
        return queue
    raise UsageError(f"There is no queue {number}. The Review page and `atlas review queues` list them.")


def resize(connection: Connection, number: int, size: int) -> Queue:
    """To at least `size` runs. A queue never shrinks, since others may be working on it."""
    connection.execute(
        """UPDATE review_queues SET size = greatest(size, (
               SELECT max(position)
               FROM (SELECT position FROM review_items WHERE queue = $number ORDER BY position LIMIT $size)))
           WHERE queue = $number""",
        {"number": number, "size": min(size, 2**31)},
    )
    return queue_numbered(connection, number)


def put_queue(
    connection: Connection, kind: str, title: str, taxonomy: str, design: str, items: "pd.DataFrame", size: int
) -> Queue:
    """`items` has `position`, `run_key` and `stratum`. The same design gives the same queue, for all to share."""
    same = select(connection, "FROM review_queues WHERE (kind, taxonomy, design) = (?, ?, ?)", [kind, taxonomy, design])
    if same:
        return resize(connection, same[0]["queue"], size)
    number = select(connection, "SELECT coalesce(max(queue), 0) + 1 AS next FROM review_queues")[0]["next"]
    row = {"queue": number, "kind": kind, "title": title, "taxonomy": taxonomy, "size": 0, "design": design}
    insert(connection, "review_queues", [row])
    connection.register("drawn_items", items)
    connection.execute("INSERT INTO review_items SELECT ?, position, run_key, stratum FROM drawn_items", [number])
    connection.unregister("drawn_items")
    return resize(connection, number, size)


def reweigh(connection: Connection, reviewer: str, taxonomy: str) -> None:
    """Brings `random_sample` and `chance` up to date on the checks that came from random queues."""
    connection.execute(
        f"""UPDATE stored_checks c SET random_sample = drawn.chance IS NOT NULL, chance = drawn.chance
            FROM ({_CHANCES}) AS drawn
            WHERE c.run_key = drawn.run_key AND c.labeller = $reviewer AND c.taxonomy = $taxonomy""",
        {"reviewer": reviewer, "taxonomy": taxonomy},
    )


def after_removal(connection: Connection) -> None:
    """Removing runs shrinks the populations that were drawn from."""
    connection.execute("DELETE FROM review_queues WHERE queue NOT IN (SELECT queue FROM review_items)")
    for reviewer, taxonomy in connection.execute("SELECT DISTINCT reviewer, taxonomy FROM review_actions").fetchall():
        reweigh(connection, reviewer, taxonomy)
    for labeller, taxonomy in connection.execute("SELECT DISTINCT labeller, taxonomy FROM judge_frames").fetchall():
        judge_samples.reweigh(connection, labeller, taxonomy)
