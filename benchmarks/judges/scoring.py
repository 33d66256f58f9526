"""The judges against AgentRx's human labels, against each other, and beside PAE's corrupt shares."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

from atlas_core.api.atlas import Atlas
from atlas_core.records import Run
from atlas_core.taxonomy import DEFAULT_TAXONOMY
from benchmarks.judges.design import AGENTRX, AIRLINE, MODEL, SYSTEMS
from benchmarks.rules.agentrx import marked_messages

AWARE, BLIND, PROCEDURAL = (f"{judge} judge v1 ({MODEL})" for judge in ("aware", "blind", "procedural"))


def failure_message(run: Run, labeller: str) -> int | None:
    """The judge's one step: its earliest label that is not benign, else its earliest, as for the rules.

    A failed check, a clean verdict and an unmapped description name none, and count as misses.
    """
    labels = [label for label in run.labels if (label.labeller, label.taxonomy) == (labeller, DEFAULT_TAXONOMY)]
    first = min(labels, key=lambda label: (label.impact == "benign", label.step or 0), default=None)
    return first.message if first else None


def _share(hits: int, count: int) -> str:
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    return f"{hits} of {count}, {hits / count:.0%} ({low * 100:.0f}–{high:.0%})"


def _table(table: pd.DataFrame) -> str:
    return str(table.round(3).to_string(index=False))


def scores(atlas: Atlas, gold: Path) -> Iterator[str]:
    marked, runs = marked_messages(gold), list(atlas.runs(**AGENTRX))
    reachable = sum(marked[run.task_id] in {step.message for step in run.steps} for run in runs)
    yield f"AgentRx's failure step is one of the agent's in {reachable} of {len(runs)} runs."
    for labeller in (AWARE, BLIND):
        hits = sum(failure_message(run, labeller) == marked[run.task_id] for run in runs)
        yield f"{labeller}, exact step: {_share(hits, len(runs))}"
    yield _table(
        atlas.sql(
            f"""SELECT labeller, count(DISTINCT run_id) AS runs,
                       count(DISTINCT run_id) FILTER (status = 'failed') AS failed,
                       count(DISTINCT run_id) FILTER (impact IS NOT NULL) AS with_a_fault
                FROM checks LEFT JOIN labels USING (run_id, labeller, taxonomy, code)
                WHERE labeller IN {(AWARE, BLIND, PROCEDURAL)} GROUP BY ALL ORDER BY ALL"""
        )
    )
    yield _table(atlas.report("divergence", a=AWARE, b=BLIND).T.reset_index())
    corrupt = atlas.report("corrupt", labeller=PROCEDURAL, system=SYSTEMS, **AIRLINE)
    columns = ["system", "checked", "corrupt", "corrupt_rate", "corrupt_low", "corrupt_high", "success_rate"]
    yield _table(corrupt[[*columns, "gated_success_rate", "note"]])
