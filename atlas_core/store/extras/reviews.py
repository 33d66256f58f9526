"""Merges an export's review queues, and what reviewers did, with the stored ones."""

from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict

from atlas_core.importers.extras import Owner, ReviewQueue, RunExtras
from atlas_core.importers.masking import masked
from atlas_core.store.rows import Row, insert, select

_CLOSING = ("finish", "pass")


def merge_queues(
    connection: Connection, queues: Sequence[ReviewQueue], samples: Mapping[str, int]
) -> tuple[dict[int, int], int]:
    """Returns the stored number of each queue, and how many are new. A queue keeps its number if that is free."""
    stored = {(q["kind"], q["taxonomy"], q["sample"]): q["queue"] for q in select(connection, "FROM review_queues")}
    numbers, before = {}, len(stored)
    for queue in (queue for queue in queues if queue.sample in samples):
        same = (queue.kind, queue.taxonomy, samples[queue.sample])
        if same in stored:
            grow = "UPDATE review_queues SET size = $size WHERE queue = $queue AND size < $size"
            connection.execute(grow, {"size": queue.size, "queue": stored[same]})
        else:
            last = max([*stored.values(), *(other.queue for other in queues)])
            stored[same] = last + 1 if queue.queue in stored.values() else queue.queue
            insert(connection, "review_queues", [asdict(queue) | {"queue": stored[same], "sample": same[2]}])
        numbers[queue.queue] = stored[same]
    return numbers, len(stored) - before


def _identity(action: Row) -> tuple[object, ...]:
    """A reviewer closes a run once in each queue. Other actions may repeat, and are told apart by counting."""
    kind = "finish" if action["kind"] in _CLOSING else action["kind"]
    return action["run_key"], action["reviewer"], action["taxonomy"], action["queue"], kind


def _merge_closing(connection: Connection, stored: Row, given: Row) -> None:
    """As with their checks, a verdict outranks "cannot judge". Neither note is lost."""
    kind = "finish" if "finish" in (stored["kind"], given["kind"]) else "pass"
    old, new = stored["note"], given["note"]
    note = old if new in old or new in masked(old) else new if old in new else f"{old}\n{new}"
    if (kind, note) != (stored["kind"], old):
        update = "UPDATE review_actions SET kind = ?, note = ? WHERE number = ?"
        connection.execute(update, [kind, note, stored["number"]])


def merge_actions(
    connection: Connection, of_runs: Mapping[int, RunExtras], queues: Mapping[int, int]
) -> tuple[Counter[str], set[Owner]]:
    """Returns how many actions of each kind were added, and the reviewers whose work here they continue."""
    stored = select(connection, "FROM review_actions ORDER BY number")
    unmatched, by_identity = Counter(map(_identity, stored)), {_identity(row): row for row in stored}
    given = sorted(((key, x) for key, extras in of_runs.items() for x in extras.reviews), key=lambda p: p[1].number)
    added: list[Row] = []
    for key, action in given:
        row = asdict(action) | {
            "number": (stored[-1]["number"] if stored else 0) + len(added) + 1,
            "run_key": key,
            "queue": None if action.queue is None else queues.get(action.queue),
            "earlier": msgspec.json.encode(action.earlier).decode(),
        }
        if not unmatched[_identity(row)]:
            added.append(row)
            continue
        unmatched[_identity(row)] -= 1
        if action.kind in _CLOSING:
            _merge_closing(connection, by_identity[_identity(row)], row)
    insert(connection, "review_actions", added)
    here, there = ({(x["reviewer"], x["taxonomy"]) for x in rows if x["kind"] in _CLOSING} for rows in (stored, added))
    return Counter(row["kind"] for row in added), here & there
