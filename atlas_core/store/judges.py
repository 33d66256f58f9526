"""Judges' replies, exported requests, failures and unmapped descriptions."""

from collections.abc import Mapping, Sequence

import msgspec
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict

from atlas_core.judges.exchange import Reply, as_text
from atlas_core.store.tables import Row, insert, registered, select


def _replies(connection: Connection, test: str, values: Sequence[object]) -> dict[str, Reply]:
    rows = select(connection, f"SELECT * EXCLUDE (run_key) FROM judge_replies WHERE {test} IN ?", [list(values)])
    return {
        row.pop("request"): msgspec.convert(row | {"tool_calls": msgspec.json.decode(row["tool_calls"])}, Reply)
        for row in rows
    }


def replies_of_runs(connection: Connection, keys: Sequence[int]) -> dict[str, Reply]:
    return _replies(connection, "run_key", keys)


def replies_to(connection: Connection, requests: Sequence[str]) -> dict[str, Reply]:
    return _replies(connection, "request", requests) if requests else {}


def answered_requests(connection: Connection) -> set[str]:
    return {request for (request,) in connection.execute("SELECT request FROM judge_replies").fetchall()}


def rejected_requests(connection: Connection) -> set[str]:
    return {request for (request,) in connection.execute("SELECT request FROM judge_failures").fetchall()} - {None}


def put_replies(connection: Connection, replies: Mapping[str, tuple[int, Reply]]) -> None:
    """Each request's run key and reply, in place of an earlier one."""
    if replies:
        connection.execute("DELETE FROM judge_replies WHERE request IN ?", [list(replies)])
        rows = [
            asdict(reply) | {"request": name, "run_key": key, "tool_calls": as_text(reply.tool_calls)}
            for name, (key, reply) in replies.items()
        ]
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


def drawn_chances(connection: Connection, labeller: str, taxonomy: str, keys: Sequence[int]) -> dict[int, float]:
    query = """SELECT run_key, chance FROM stored_checks
               WHERE labeller = ? AND taxonomy = ? AND run_key IN ? AND chance IS NOT NULL"""
    return dict(connection.execute(query, [labeller, taxonomy, list(keys)]).fetchall())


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
