"""Reviewers' progress through their queues, and their confirmations of findings."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from atlas_core.scoring.scope import Scope
from atlas_core.store.review_actions import last_action
from atlas_core.store.review_queues import PROGRESS, Queue, get_queue
from atlas_core.store.reviewers import stored_name
from atlas_core.store.rows import select

CHECKED_BY = " of the runs checked by "  # in a queue's title, which alone records the labeller that it is to correct


@dataclass(frozen=True)
class Entry:
    run_id: str
    model: str
    task_id: str
    done: bool
    judged: bool  # done, and not as "cannot judge"
    counts: bool  # as part of the random sample
    skipped: int | None  # the number of the action that last skipped it
    saw_others: bool
    marks: str  # the reviewer's labels, as text
    note: str  # on the run as a whole


@dataclass(frozen=True)
class Progress:
    queue: Queue
    reviewer: str
    entries: tuple[Entry, ...]
    last_action: str | None  # what undo would take back
    last_action_id: str | None
    last_note: str  # that would go with it
    filters: dict[str, Any]  # that show the queue's runs on other pages
    compared_with: str | None  # another labeller of the runs that the reviewer finished

    @property
    def done(self) -> int:
        return sum(entry.done for entry in self.entries)

    @property
    def waiting(self) -> int:
        """Finished reviews that join the random sample once the runs before them are finished."""
        return sum(entry.judged and not entry.counts for entry in self.entries) if self.queue.kind == "random" else 0

    @property
    def next_run(self) -> str | None:
        """In the queue's order; skipped runs come back at the end."""
        open_entries = sorted((entry for entry in self.entries if not entry.done), key=lambda e: e.skipped or 0)
        return open_entries[0].run_id if open_entries else None


def _filters(scope: Scope, number: int) -> dict[str, Any]:
    """The filters that show a queue's runs. Taken from the runs, since they may have been renamed after the draw."""
    names = ("benchmark", "suite", "condition", "model", "agent", "outcome")
    columns = ", ".join(f"list(DISTINCT {name} ORDER BY {name}) AS {name}" for name in names)
    queued = "run_key IN (SELECT run_key FROM review_queues JOIN sample_runs USING (sample) WHERE queue = $queue)"
    found = select(scope.connection, f"SELECT {columns} FROM stored_runs WHERE {queued}", {"queue": number})[0]
    # Of a run's collections, the one that adds the smallest share of other runs is that which it was drawn from.
    narrowed = select(
        scope.connection,
        f"""WITH alike AS (SELECT run_key, agent, unnest(collections) AS collection, {queued} AS queued FROM stored_runs
                           WHERE {" AND ".join(f"{name} IN ${name}" for name in names if name != "agent")}),
                 shares AS (SELECT collection, avg(queued::INT) AS share, count(*) AS n FROM alike GROUP BY ALL),
                 best AS (SELECT arg_max(collection, (share, n, collection)) AS collection
                          FROM alike JOIN shares USING (collection) WHERE queued GROUP BY run_key)
            SELECT (SELECT list(DISTINCT collection ORDER BY collection) FROM best) AS collection,
                   (SELECT bool_or(agent NOT IN $agent) FROM alike) AS other_agents""",
        found | {"queue": number},
    )[0]
    outcomes = set(found.pop("outcome"))
    return found | {
        "agent": found["agent"] if narrowed["other_agents"] else [],
        "collection": narrowed["collection"] or [],
        "among": "successful"
        if outcomes == {"success"}
        else "failed"
        if outcomes - {"error"} == {"failure"}
        else "all",
        "errors_as_failures": "error" in outcomes,
    }


def _compared_with(scope: Scope, queue: Queue, reviewer: str) -> str | None:
    """The labeller that the queue was drawn for, or else the rules, and another person only if nobody else checked
    those runs.
    """
    found = select(
        scope.connection,
        """WITH checked AS (
               SELECT run_key, labeller FROM valid_checks WHERE taxonomy = $taxonomy AND run_key IN (
                   SELECT run_key FROM review_actions
                   WHERE reviewer = $reviewer AND queue = $queue AND kind = 'finish'))
           SELECT labeller FROM checked JOIN labellers ON name = labeller
           WHERE labeller NOT IN ($reviewer, 'hints')
             AND run_key IN (SELECT run_key FROM checked WHERE labeller = $reviewer)
           GROUP BY labeller, kind ORDER BY labeller <> 'rules', kind = 'person', count(*) DESC, labeller""",
        {"reviewer": reviewer, "taxonomy": queue.taxonomy, "queue": queue.number},
    )
    names = [row["labeller"] for row in found]
    drawn_for = [name for name in names if f"{CHECKED_BY}{name} · " in f"{queue.title} · "]
    return next(iter(drawn_for + names), None)


def progress(scope: Scope, number: int, typed_name: str) -> Progress:
    queue, reviewer = get_queue(scope.connection, number), stored_name(scope.connection, typed_name)
    rows = select(
        scope.connection,
        f"""WITH {PROGRESS},
            marks AS (SELECT run_key, string_agg(code || coalesce(' at step ' || step, ''), ', '
                                                 ORDER BY step, code) AS marks
                      FROM stored_labels WHERE labeller = $reviewer AND taxonomy = $taxonomy GROUP BY ALL),
            notes AS (SELECT run_key, arg_max(note, number) AS note FROM review_actions
                      WHERE reviewer = $reviewer AND taxonomy = $taxonomy AND note <> '' GROUP BY ALL)
            SELECT run_id, model, task_id, done, judged, in_sample AS counts, skipped, coalesce(marks, '') AS marks,
                   coalesce(note, '') AS note,
                   run_id IN (SELECT run_id FROM reviews
                              WHERE reviewer = $reviewer AND queue = $queue AND saw_others) AS saw_others
            FROM progress JOIN stored_runs USING (run_key)
            LEFT JOIN marks USING (run_key) LEFT JOIN notes USING (run_key)
            WHERE queue = $queue ORDER BY position""",
        {"reviewer": reviewer, "taxonomy": queue.taxonomy, "queue": number},
    )
    last = last_action(scope.connection, reviewer, number) or {}
    return Progress(
        queue,
        reviewer,
        tuple(Entry(**row) for row in rows),
        last.get("kind"),
        last.get("identity"),
        last.get("note", ""),
        _filters(scope, number),
        _compared_with(scope, queue, reviewer),
    )


def queues(scope: Scope) -> pd.DataFrame:
    return scope.connection.execute(
        """WITH counts AS (SELECT queue, reviewer, count(*) AS n FROM review_actions
                           WHERE kind IN ('finish', 'pass') GROUP BY ALL),
                people AS (SELECT queue, string_agg(reviewer || ' ' || n, ', ' ORDER BY reviewer) AS finished
                           FROM counts GROUP BY queue)
           SELECT queue, kind, title, taxonomy, count(*) FILTER (position <= size) AS runs, count(*) AS population,
                  coalesce(finished, '') AS finished
           FROM review_queues JOIN sample_runs USING (sample) LEFT JOIN people USING (queue)
           GROUP BY ALL ORDER BY queue DESC"""
    ).df()


def votes(scope: Scope, run_id: str) -> dict[tuple[str, str], dict[str, bool]]:
    """By labeller and finding, then by reviewer."""
    votes: dict[tuple[str, str], dict[str, bool]] = {}
    for row in select(scope.connection, "FROM confirmations WHERE run_id = ? ORDER BY reviewer", [run_id]):
        votes.setdefault((row["labeller"], row["finding_id"]), {})[row["reviewer"]] = row["confirmed"]
    return votes


def notes(scope: Scope, run_id: str) -> list[tuple[str, str]]:
    query = "SELECT DISTINCT reviewer, note FROM reviews WHERE run_id = ? AND note <> '' ORDER BY ALL"
    return scope.connection.execute(query, [run_id]).fetchall()


def tally(scope: Scope) -> pd.DataFrame:
    """Each labeller's confirmed share. People chose these findings, so it does not estimate precision."""
    items = """SELECT origin, labeller, reviewer, benchmark || '/' || task AS task, confirmed::INT AS y, 1 AS m
               FROM current_votes JOIN picked USING (run_key)"""
    keys = ["origin", "labeller", "reviewer"]
    rates = scope.rates(items, keys).astype({"hits": int, "n": int}).rename(columns={"hits": "confirmed"})
    return rates.sort_values(keys, ignore_index=True)
