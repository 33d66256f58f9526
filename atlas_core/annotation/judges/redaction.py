"""Removes all transcript text from judges' verdicts, so that they can be published."""

import re
from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.annotation.judges.chat import as_text
from atlas_core.records import Run
from atlas_core.store import catalogue
from atlas_core.store import judges as store
from atlas_core.store.identity import provenance
from atlas_core.store.judged_runs import JudgedRun, JudgedRuns
from atlas_core.store.rows import Row
from atlas_core.store.run_rows import load_runs

WITHHELD = "The judge's words are left out, because they echo the transcript."
_PHRASE = 4  # words in a row
# A digit, an identifier, an address, a quotation, or a capital within a sentence, which may be a name.
_IDENTIFYING = re.compile(r"[\d_@#$\"“”`]|(?<!\w)['‘]|(?<=[^.!?] )[A-Z]|\w[A-Z]")


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", text.casefold())
    return {tuple(words[n : n + _PHRASE]) for n in range(len(words) - _PHRASE + 1)}


def publishable(sentence: str, run: Run) -> str:
    """The judge's sentence, unless it holds an identifying detail or shares a phrase with anything in the run."""
    if run.research:  # it may echo the run's files, which are not here to check against
        return ""
    texts = [run.policy, run.task.instruction]
    for message in run.messages:
        texts += [message.content, message.reasoning, *(f"{c.name} {as_text(c.arguments)}" for c in message.tool_calls)]
    echoes = _IDENTIFYING.search(sentence) or _phrases(sentence) & _phrases("\n".join(texts))
    return WITHHELD if echoes else sentence


def _redacted(run: Run, judges: Sequence[str], unmapped: list[Row], failures: list[Row]) -> JudgedRun:
    labels = [
        replace(label, evidence="", explanation=label.explanation and publishable(label.explanation, run))
        for label in run.labels
        if label.labeller in judges
    ]
    return JudgedRun(
        provenance(run).base_id,
        provenance(run).fingerprint,
        [check for check in run.checks if check.labeller in judges],
        labels,
        [row | {"evidence": "", "description": publishable(row["description"], run)} for row in unmapped],
        [row | {"request": None, "reply": "", "reason": row["reason"].partition(":")[0]} for row in failures],
    )


def redacted_judgements(connection: Connection) -> JudgedRuns:
    """All that model judges have said in a database. Their runs must have their transcripts, to check against."""
    judges = {name: x for name, x in catalogue.stored_labellers(connection).items() if x.kind == "judge"}
    found = []
    for key, run in load_runs(connection, store.runs_checked_by(connection, list(judges))).items():
        if not (run.messages or run.research):
            raise ValueError(f"run {run.run_id} has no transcript to check the judges' words against")
        found.append(_redacted(run, list(judges), *store.unmapped_and_failures(connection, key)))
    used = {check.taxonomy for run in found for check in run.checks}
    taxonomies = [taxonomy for name, taxonomy in catalogue.stored_taxonomies(connection).items() if name in used]
    return JudgedRuns(list(judges.values()), taxonomies, sorted(found, key=lambda run: run.fingerprint))
