"""Judges' replies, exported requests, failures and unmapped descriptions, and the latest grouping of descriptions."""

from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.rows import Row, insert, registered, select


def _replies(connection: Connection, test: str, values: Sequence[object]) -> dict[str, Row]:
    rows = select(connection, f"SELECT * EXCLUDE (run_key) FROM judge_replies WHERE {test} IN ?", [list(values)])
    return {row.pop("request"): row for row in rows}


def replies_of_runs(connection: Connection, keys: Sequence[int]) -> dict[str, Row]:
    return _replies(connection, "run_key", keys)


def reply_to(connection: Connection, request: str) -> Row | None:
    return _replies(connection, "request", [request]).get(request)


def answered_requests(connection: Connection) -> set[str]:
    return {request for (request,) in connection.execute("SELECT request FROM judge_replies").fetchall()}


def rejected_requests(connection: Connection) -> set[str]:
    return {request for (request,) in connection.execute("SELECT request FROM judge_failures").fetchall()} - {None}


def unserved_runs(connection: Connection) -> set[int]:
    """The runs for which a request got no reply."""
    return {key for (key,) in connection.execute("SELECT run_key FROM judge_failures WHERE request IS NULL").fetchall()}


def delete_replies(connection: Connection, requests: Sequence[str]) -> None:
    connection.execute("DELETE FROM judge_replies WHERE request IN ?", [list(requests)])


def put_replies(connection: Connection, replies: Mapping[str, tuple[int, Row]]) -> None:
    """`replies` maps a request id to its run key and reply. Earlier replies to those requests are replaced."""
    if replies:
        delete_replies(connection, list(replies))
        rows = [reply | {"request": name, "run_key": key} for name, (key, reply) in replies.items()]
        insert(connection, "judge_replies", rows)


def put_requests(connection: Connection, rows: Sequence[Row]) -> None:
    if rows:
        with registered(connection, "exported", rows):
            connection.execute(
                """DELETE FROM judge_requests r USING exported e
                   WHERE (r.request, r.run_key, r.judge, r.settings) = (e.request, e.run_key, e.judge, e.settings)"""
            )
        insert(connection, "judge_requests", rows)


def exported_requests(connection: Connection, requests: Sequence[str]) -> list[Row]:
    return select(connection, "FROM judge_requests WHERE request IN ? ORDER BY rowid", [list(requests)])


def unfinished_runs(connection: Connection, judge: str, labeller: str, taxonomy: str) -> list[Row]:
    """The exported runs that have a reply but no verdict yet, each with its job's settings and its chance."""
    return select(
        connection,
        """SELECT run_key, settings, max(chance) AS chance FROM judge_requests SEMI JOIN judge_replies USING (request)
           ANTI JOIN (FROM valid_checks WHERE labeller = ? AND taxonomy = ? AND answered = codes)
               USING (run_key)
           WHERE judge = ? GROUP BY ALL""",
        [labeller, taxonomy, judge],
    )


def run_ids(connection: Connection, keys: Sequence[int]) -> dict[int, str]:
    query = "SELECT run_key, run_id FROM stored_runs WHERE run_key IN (SELECT unnest(?))"
    return dict(connection.execute(query, [list(keys)]).fetchall())


def earlier_checks(connection: Connection, labeller: str, keys: Sequence[int]) -> dict[tuple[int, str], Row]:
    """By run key and taxonomy: the `chance`, and whether the check is valid and `complete`."""
    query = """SELECT run_key, taxonomy, chance, answered = codes AND whole_run AS complete
               FROM check_results WHERE labeller = ? AND run_key IN ?"""
    return {(row["run_key"], row["taxonomy"]): row for row in select(connection, query, [labeller, list(keys)])}


def runs_checked_by(connection: Connection, labellers: Sequence[str]) -> list[int]:
    query = "SELECT DISTINCT run_key FROM stored_checks WHERE labeller IN ? ORDER BY run_key"
    return [row["run_key"] for row in select(connection, query, [list(labellers)])]


def unmapped_and_failures(connection: Connection, key: int) -> tuple[list[Row], list[Row]]:
    query = "SELECT * EXCLUDE (run_key) FROM {} WHERE run_key = ? ORDER BY ALL"
    return (
        select(connection, query.format("judge_unmapped"), [key]),
        select(connection, query.format("judge_failures"), [key]),
    )


def _replace(connection: Connection, table: str, labeller: str, taxonomy: str, rows: Mapping[int, list[Row]]) -> None:
    if rows:
        old = f"DELETE FROM {table} WHERE labeller = ? AND taxonomy = ? AND run_key IN ?"
        connection.execute(old, [labeller, taxonomy, list(rows)])
        place = {"labeller": labeller, "taxonomy": taxonomy}
        insert(connection, table, [row | place | {"run_key": key} for key, of_run in rows.items() for row in of_run])


def replace_failures(connection: Connection, labeller: str, taxonomy: str, rows: Mapping[int, list[Row]]) -> None:
    _replace(connection, "judge_failures", labeller, taxonomy, rows)


def replace_unmapped(connection: Connection, labeller: str, taxonomy: str, rows: Mapping[int, list[Row]]) -> None:
    _replace(connection, "judge_unmapped", labeller, taxonomy, rows)


def grouping(connection: Connection) -> str | None:
    return next((text for (text,) in connection.execute("SELECT content FROM latest_grouping").fetchall()), None)


def put_grouping(connection: Connection, text: str) -> None:
    connection.execute("DELETE FROM latest_grouping")
    insert(connection, "latest_grouping", [{"content": text}])
