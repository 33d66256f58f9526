"""A database of any size, made by SQL from copies of the real runs, with their steps, labels and checks."""

from pathlib import Path

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection as Connection
from scipy.optimize import brentq

from atlas_core.api.atlas import Atlas
from atlas_core.records import BUILT_IN_LABELLERS
from atlas_core.store.connections import connected

STEPS_PER_RUN = 20
TRIALS = 4
MAX_TRANSCRIPTS = 100_000  # a million would be about 15 GB of text
_BATCH_SIZE = 20_000
_SYSTEM = ["benchmark", "suite", "model", "agent"]
_REAL_RUNS = """
    SELECT run_key, benchmark, suite, model, agent, count(*) AS steps
    FROM real.stored_runs JOIN real.stored_steps USING (run_key)
    WHERE (benchmark, suite, condition) IN (
        ('tau-bench', 'airline', 'standard'), ('tau-bench', 'retail', 'standard'),
        ('tau2-bench', 'airline', 'standard'), ('agentdojo', 'travel', 'attacked'))
    GROUP BY ALL ORDER BY ALL"""
_WORD = "left(md5(new_key::VARCHAR), 6)"
# The columns that change in a copy, beside its key. Every sentence differs from those of the run's other copies.
_CHANGES = {
    "stored_runs": """md5('run' || new_key)[:16] AS run_id, md5('base' || new_key)[:16] AS base_id,
        md5('print' || new_key) AS fingerprint, 'synthetic' AS origin, 'copy of ' || model AS model,
        new_task::VARCHAR AS task_id, NULL AS variant, new_trial AS trial, ['repeated'] AS collections,
        with_text AS has_transcript""",
    "stored_steps": "",
    "stored_measures": "",
    "stored_checks": "",
    "stored_labels": f"explanation || ' ' || {_WORD} AS explanation, md5(finding_id || new_key)[:16] AS finding_id",
    "stored_messages": f"replace(content, '. ', ' ' || {_WORD} || '. ') || if(content = '', '', {_WORD}) AS content",
}
_BUILT_IN = f"labeller IN {sorted(BUILT_IN_LABELLERS)}"  # the bundled judges' samples are not copied
_ONLY = {"stored_messages": "with_text", "stored_checks": _BUILT_IN, "stored_labels": _BUILT_IN}


def import_real_runs(shared: Path, path: Path) -> None:
    Atlas(path).import_runs([shared / "runs" / name for name in ("tau-bench", "tau2-bench", "agentdojo")])


def _copies(real: pd.DataFrame, runs: int) -> pd.DataFrame:
    """Each system runs each new task of its slice, a trial at a time. A copy is a draw from that system's real runs.

    Longer runs are drawn more often, by the power of their length that makes the mean STEPS_PER_RUN.
    """
    systems, rng = [part for _, part in real.groupby(_SYSTEM)], np.random.default_rng(0)

    def probabilities(part: pd.DataFrame, power: float) -> np.ndarray:
        weights = part.steps.to_numpy(float) ** power
        return np.asarray(weights / weights.sum())

    power = brentq(lambda p: np.mean([probabilities(part, p) @ part.steps for part in systems]) - STEPS_PER_RUN, 0, 20)
    tasks = np.arange(-(-runs // (len(systems) * TRIALS)))
    files = [
        pd.DataFrame({"run_key": rng.choice(part.run_key, len(tasks), p=probabilities(part, power))}).assign(
            new_task=tasks, new_trial=trial, with_text=tasks % -(-runs // MAX_TRANSCRIPTS) == 0
        )
        for trial in range(TRIALS)
        for part in systems
    ]
    return pd.concat(files).head(runs).assign(new_key=np.arange(1, runs + 1))


def _insert(connection: Connection, copies: pd.DataFrame) -> None:
    connection.register("copies", copies)
    for table, changes in _CHANGES.items():
        connection.execute(
            f"""INSERT INTO {table} BY NAME
                SELECT t.* REPLACE (new_key AS run_key, {changes}) FROM real.{table} t JOIN copies USING (run_key)
                WHERE {_ONLY.get(table, "true")} ORDER BY new_key, t.rowid"""
        )


def build(real: Path, path: Path, runs: int) -> None:
    """From the database that `import_real_runs` made."""
    draft = path.with_suffix(".part")
    draft.unlink(missing_ok=True)
    Atlas(draft).workspace.ready(bundled=False)
    with connected(draft.resolve(), write=True, sandboxed=False, reusable=False) as connection:  # as an import would
        connection.execute("ATTACH '{}' AS real (READ_ONLY)".format(str(real).replace("'", "''")))
        connection.execute("INSERT INTO collections VALUES ('repeated', 'synthetic', false)")
        connection.execute("INSERT INTO shared_texts FROM real.shared_texts")
        copies = _copies(connection.execute(_REAL_RUNS).df(), runs)
        for start in range(0, runs, _BATCH_SIZE):
            _insert(connection, copies[start : start + _BATCH_SIZE])
        connection.execute("CHECKPOINT")
    draft.replace(path)
