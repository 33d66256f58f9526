"""Changes one labeller's labels and checks on stored runs, and nothing else of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict

from atlas_core.records import Check, Label
from atlas_core.store.rows import insert, registered, select


@dataclass(frozen=True)
class Verdict:
    """All that one labeller says of one run in one taxonomy. Its labels have their finding ids."""

    check: Check
    labels: Sequence[Label] = ()


def remove_verdicts(connection: Connection, places: Sequence[tuple[int, str, str]]) -> None:
    """Each place is a run's key, a labeller and a taxonomy."""
    if not places:
        return
    rows = [{"run_key": key, "labeller": labeller, "taxonomy": taxonomy} for key, labeller, taxonomy in places]
    with registered(connection, "places", rows):
        for table in ("stored_labels", "stored_checks"):
            connection.execute(
                f"""DELETE FROM {table} t USING places p
                    WHERE t.run_key = p.run_key AND t.labeller = p.labeller AND t.taxonomy = p.taxonomy"""
            )


def replace_verdicts(connection: Connection, verdicts: Mapping[int, Sequence[Verdict]]) -> None:
    """By run key. Each verdict takes the place of what its labeller said of that run in its taxonomy."""
    placed = [(key, verdict) for key, of_run in verdicts.items() for verdict in of_run]
    if not placed:
        return
    remove_verdicts(connection, [(key, v.check.labeller, v.check.taxonomy) for key, v in placed])
    with registered(connection, "labelled", [{"run_key": key} for key in verdicts]):
        used = "SELECT run_key, max(position) AS top FROM stored_labels SEMI JOIN labelled USING (run_key) GROUP BY 1"
        last = {row["run_key"]: row["top"] for row in select(connection, used)}
    labels = []
    for key, verdict in placed:
        for label in verdict.labels:
            last[key] = last.get(key, -1) + 1
            labels.append({"run_key": key, "position": last[key], **asdict(label)})
    insert(connection, "stored_labels", labels)
    insert(connection, "stored_checks", [{"run_key": key, **asdict(v.check)} for key, v in placed])
