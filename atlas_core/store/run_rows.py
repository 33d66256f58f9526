"""Converts runs to table rows and back, without loss."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict

from atlas_core.records import (
    Call,
    Check,
    Evidence,
    Grading,
    Job,
    Label,
    Measures,
    Message,
    Provenance,
    ResearchFacts,
    Run,
    Step,
    TableRow,
    Task,
    ToolSchema,
)
from atlas_core.store.rows import Columns, Row, insert, registered, select

RUN_TABLES = (
    *("stored_runs", "stored_messages", "stored_steps", "stored_measures"),
    *("stored_evidence", "stored_labels", "stored_checks"),
)
_JSON_COLUMNS = {"details": dict, "table_row": TableRow, "grading": Grading, "research": ResearchFacts, "job": Job}
_NOT_COLUMNS = ("task", "policy", "messages", "steps", "measures", "evidence", "labels", "checks", "provenance")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def json_columns(fields: Mapping[str, Any]) -> Row:
    """The columns of `stored_runs` that hold JSON, from the fields of a run."""
    return {name: None if fields[name] is None else _json(fields[name]) for name in _JSON_COLUMNS}


class _SharedTexts(dict[str, str]):
    def add(self, text: str) -> str | None:
        """The key under which the text is stored: a hash of its exact bytes."""
        if text and text not in self:
            # Longer than the keys of formats 1 and 2, which ignored a ".0", so it never equals one of those.
            self[text] = sha256(text.encode()).hexdigest()[:24]
        return self.get(text)

    def store(self, connection: Connection) -> None:
        if self:
            rows = [{"digest": key, "text": text} for text, key in self.items()]
            with registered(connection, "texts", rows):
                connection.execute("INSERT INTO shared_texts FROM texts ANTI JOIN shared_texts USING (digest)")


def _run_row(run: Run, texts: _SharedTexts) -> Row:
    assert run.provenance, "importers give every run its provenance"
    return {
        **{name: value for name, value in asdict(run).items() if name not in _NOT_COLUMNS},
        **json_columns(asdict(run)),
        "task_text": None if run.task == Task() else texts.add(_json(run.task)),
        "policy_text": texts.add(run.policy),
        "has_transcript": bool(run.messages),
        "base_id": run.provenance.base_id,
        "fingerprint": run.provenance.fingerprint,
        "file_digest": run.provenance.file_digest,
        "stated_system": run.provenance.system,
    }


def _columns(records: Mapping[int, Sequence[msgspec.Struct]], numbered: bool = False) -> dict[str, Sequence[Any]]:
    """Of each run's records, by its key. A dict for each of so many rows would take thrice the time and memory."""
    every = list(chain.from_iterable(records.values()))
    if not every:
        return {}
    columns: dict[str, Sequence[Any]] = {
        name: list(map(attrgetter(name), every)) for name in every[0].__struct_fields__
    }
    columns["run_key"] = [key for key, own in records.items() for _ in own]
    if numbered:
        columns["position"] = [n for own in records.values() for n in range(len(own))]
    return columns


def _message_columns(runs: Mapping[int, Run], texts: _SharedTexts) -> Columns:
    columns = _columns({key: run.messages for key, run in runs.items()}, numbered=True)
    if columns:
        roles, contents = columns["role"], columns["content"]
        shared = [texts.add(text) if role == "system" else None for role, text in zip(roles, contents, strict=True)]
        columns["shared_text"] = shared
        columns["content"] = ["" if key else text for key, text in zip(shared, contents, strict=True)]
        columns["tool_calls"] = [_json(calls) if calls else None for calls in columns["tool_calls"]]
    return columns


def _evidence_row(evidence: Evidence, texts: _SharedTexts) -> Row:
    row = asdict(evidence)
    tools = row.pop("tools")
    return row | {"tools_text": texts.add(_json(tools)) if tools else None}


def insert_runs(connection: Connection, runs: Mapping[int, Run]) -> None:
    texts, each = _SharedTexts(), runs.items()
    insert(connection, "stored_runs", [{"run_key": key, **_run_row(run, texts)} for key, run in each])
    insert(connection, "stored_messages", _message_columns(runs, texts))
    insert(connection, "stored_steps", _columns({key: run.steps for key, run in each}))
    insert(connection, "stored_measures", _columns({key: [run.measures] for key, run in each if run.measures}))
    evidence = [{"run_key": key, **_evidence_row(run.evidence, texts)} for key, run in each if run.evidence]
    insert(connection, "stored_evidence", evidence)
    insert(connection, "stored_labels", _columns({key: run.labels for key, run in each}, numbered=True))
    insert(connection, "stored_checks", _columns({key: run.checks for key, run in each}))
    texts.store(connection)


def delete_runs(connection: Connection, keys: Sequence[int]) -> None:
    if keys:
        with registered(connection, "deleted", [{"run_key": key} for key in keys]):
            for table in RUN_TABLES:
                connection.execute(f"DELETE FROM {table} WHERE run_key IN (FROM deleted)")


def delete_unused_texts(connection: Connection) -> None:
    connection.execute(
        """DELETE FROM shared_texts WHERE digest IN (
               SELECT digest FROM shared_texts EXCEPT SELECT task_text FROM stored_runs
               EXCEPT SELECT policy_text FROM stored_runs EXCEPT SELECT shared_text FROM stored_messages
               EXCEPT SELECT tools_text FROM stored_evidence)"""
    )


def tables_with_run_key(connection: Connection) -> list[str]:
    """Every table that refers to runs. A run that is removed for good must leave none of their rows behind."""
    found = """SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (database_oid, table_oid)
               WHERE column_name = 'run_key' AND database_name = current_database()"""
    return [name for (name,) in connection.execute(found).fetchall()]


def _by_run(connection: Connection, sql: str) -> dict[int, list[Row]]:
    grouped = defaultdict(list)
    for row in select(connection, sql):
        grouped[row.pop("run_key")].append(row)
    return grouped


def _message(row: Row) -> Message:
    calls = msgspec.json.decode(row.pop("tool_calls") or "[]", type=tuple[Call, ...])
    return Message(tool_calls=calls, **row)


def _evidence(row: Row) -> Evidence:
    tools = msgspec.json.decode(row["tools"] or "[]", type=tuple[ToolSchema, ...])
    return msgspec.convert(row | {"tools": tools}, Evidence)


def _run(row: Row, parts: dict[str, Any]) -> Run:
    provenance = Provenance(*(row.pop(name) for name in ("base_id", "fingerprint", "file_digest", "stated_system")))
    row.update(
        collections=tuple(row["collections"]),
        task=msgspec.json.decode(row["task"] or "{}", type=Task),
    )
    row |= {name: msgspec.json.decode(row[name], type=shape) for name, shape in _JSON_COLUMNS.items() if row[name]}
    return Run(**row, **parts, provenance=provenance)


def load_runs(connection: Connection, keys: Sequence[int]) -> dict[int, Run]:
    """Whole runs, in the order of their keys."""
    if not keys:
        return {}
    wanted = f"WHERE run_key BETWEEN {min(keys):d} AND {max(keys):d} AND run_key IN (FROM wanted)"
    with registered(connection, "wanted", [{"run_key": key} for key in keys]):
        runs = _by_run(
            connection,
            f"""SELECT r.* EXCLUDE (task_text, policy_text, has_transcript),
                       t.text AS task, coalesce(p.text, '') AS policy
                FROM stored_runs r LEFT JOIN shared_texts t ON t.digest = task_text
                LEFT JOIN shared_texts p ON p.digest = policy_text {wanted} ORDER BY run_key""",
        )
        messages = _by_run(
            connection,
            f"""SELECT m.* EXCLUDE (position, shared_text) REPLACE (coalesce(t.text, content) AS content)
                FROM stored_messages m LEFT JOIN shared_texts t ON t.digest = shared_text
                {wanted} ORDER BY position""",
        )
        steps = _by_run(connection, f"FROM stored_steps {wanted} ORDER BY number")
        measures = _by_run(connection, f"FROM stored_measures {wanted}")
        evidence = _by_run(
            connection,
            f"""SELECT e.* EXCLUDE (tools_text), t.text AS tools
                FROM stored_evidence e LEFT JOIN shared_texts t ON t.digest = tools_text {wanted}""",
        )
        labels = _by_run(
            connection, f"SELECT * EXCLUDE (position) FROM stored_labels {wanted} ORDER BY labeller, position"
        )
        checks = _by_run(connection, f"FROM stored_checks {wanted} ORDER BY labeller, taxonomy")
    return {
        key: _run(
            row,
            {
                "messages": tuple(map(_message, messages[key])),
                "steps": tuple(Step(**step) for step in steps[key]),
                "measures": next((Measures(**found) for found in measures[key]), None),
                "evidence": next(map(_evidence, evidence[key]), None),
                "labels": tuple(Label(**label) for label in labels[key]),
                "checks": msgspec.convert(checks[key], tuple[Check, ...]),
            },
        )
        for key, (row,) in runs.items()
    }
