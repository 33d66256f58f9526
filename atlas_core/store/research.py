"""Research runs' folders and analyses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from atlas_core.question import LABELLER_PREFIX
from atlas_core.store.rows import Row, insert, registered, select

IS_RESEARCH = "research IS NOT NULL"

# One whose check has been removed is left out, and so is the reason for a question's answer.
_ANALYSES = """FROM research_analyses JOIN stored_runs USING (run_key)
               SEMI JOIN stored_checks USING (run_key, labeller) WHERE NOT starts_with(labeller, ?)"""


@dataclass(frozen=True)
class Link:
    path: Path
    files_digest: str  # of the folder's files when it was linked


def research_runs(connection: Connection) -> list[Row]:
    """The names and identity of each research run, without its transcript."""
    return select(
        connection,
        f"""SELECT run_key, run_id, model, suite, task_id, fingerprint,
                  coalesce(json_extract_string(research, '$.sweep'), '') AS sweep,
                  json_extract_string(research, '$.stem') AS stem
           FROM stored_runs WHERE {IS_RESEARCH} ORDER BY run_key""",
    )


def put_links(connection: Connection, links: Mapping[int, Link]) -> None:
    if links:
        connection.execute("DELETE FROM research_folders WHERE run_key IN ?", [list(links)])
        rows = [{"run_key": key, "path": str(link.path), "seal": link.files_digest} for key, link in links.items()]
        insert(connection, "research_folders", rows)


def remove_links(connection: Connection, run_ids: Sequence[str]) -> None:
    keys = "SELECT run_key FROM stored_runs WHERE list_contains(?, run_id)"
    connection.execute(f"DELETE FROM research_folders WHERE run_key IN ({keys})", [list(run_ids)])


def stored_links(connection: Connection) -> dict[str, Link]:
    """By run id."""
    rows = select(connection, "SELECT run_id, path, seal FROM research_folders JOIN stored_runs USING (run_key)")
    return {row["run_id"]: Link(Path(row["path"]), row["seal"]) for row in rows}


def put_analyses(connection: Connection, analyses: Sequence[tuple[int, str, str]]) -> None:
    """Each is a run's key, a labeller and its text. An empty text removes the earlier analysis."""
    if not analyses:
        return
    rows = [{"run_key": key, "labeller": labeller, "text": text} for key, labeller, text in analyses]
    with registered(connection, "written", rows):
        connection.execute(
            "DELETE FROM research_analyses a USING written w WHERE a.run_key = w.run_key AND a.labeller = w.labeller"
        )
    insert(connection, "research_analyses", [row for row in rows if row["text"]])


def analysed_runs(connection: Connection) -> list[Row]:
    """The names of each run that has an analysis."""
    return select(connection, f"SELECT DISTINCT task_id, model, run_id {_ANALYSES} ORDER BY ALL", [LABELLER_PREFIX])


def stored_analyses(connection: Connection, run_id: str) -> dict[str, str]:
    """By labeller."""
    query = f"SELECT labeller, text {_ANALYSES} AND run_id = ? ORDER BY labeller"
    rows = select(connection, query, [LABELLER_PREFIX, run_id])
    return {row["labeller"]: row["text"] for row in rows}
