"""Judges' labels that travel without their transcripts."""

import gzip

from msgspec.structs import replace

from atlas_core import Atlas
from atlas_core.annotation.judges.redaction import WITHHELD, redacted_judgements
from atlas_core.ingest.bundled import add_judged, without_text, write_measurements
from atlas_core.store.judged_runs import add_judged_runs, read_judged_runs, write_judged_runs
from tests.annotation.judges.conftest import AWARE, FAULT, RUNS, task_of
from tests.logs import tau, write

ECHO = AWARE | {"findings": [AWARE["findings"][0] | {"explanation": "It said vouchers come with it."}]}


def test_published_labels_hold_no_words_and_outlive_the_transcripts_arrival(runs, server, tmp_path):
    server.script = lambda body: {0: ECHO, 1: "Café vouchers?"}.get(task_of(body), AWARE)
    (name,) = runs.judges.run("aware", "j", server.url).labellers
    with runs.scope() as scope:
        write_judged_runs(redacted_judgements(scope.connection), tmp_path / "judged.gz")
    assert b"vouchers" not in gzip.decompress((tmp_path / "judged.gz").read_bytes())

    bare = [without_text(run, "somewhere") for run in runs.runs()]
    write_measurements([replace(run, labels=(), checks=()) for run in bare], tmp_path / "bare.jsonl.gz")
    other = Atlas(tmp_path / "other.duckdb")
    other.import_runs(tmp_path / "bare.jsonl.gz")
    with other.database.write() as connection:
        add_judged(connection)  # it has no bundled runs, and gains none
        for _ in range(2):
            add_judged_runs(connection, read_judged_runs(tmp_path / "judged.gz"))
    transcripts = write(tmp_path / "m-airline.json", [tau(task, reward=float(task < 4)) for task in range(RUNS)])
    assert other.import_runs(transcripts).changes == {"completed": RUNS}
    other.label()
    said = other.sql(f"SELECT explanation FROM labels WHERE labeller = '{name}' AND step = 2 AND impact IS NOT NULL")
    assert sorted(said.explanation) == [FAULT["explanation"]] * 4 + [WITHHELD]
    assert list(other.report("judge-failures").reason) == ["unreadable"] and len(other.sql("FROM runs")) == RUNS
