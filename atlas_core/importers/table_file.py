"""Tables of results or labels. They are read after the logs, since their rows may join those logs' runs."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from atlas_core.errors import InputError
from atlas_core.files.archives import is_archive
from atlas_core.files.encoding import decode_text
from atlas_core.text import normalize_name

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
# Each field with the other names that its column may have, the likeliest first.
RUN_FIELDS = {
    "run_id": "",
    "benchmark": "benchmark_name bench dataset dataset_name eval",
    "suite": "domain subset split",
    "condition": "",
    "model": "model_name model_name_or_path model_id llm system",
    "agent": "agent_name scaffold harness",
    "task_id": "instance_id problem_id question_id sample_id example_id item_id case_id test_id task_name task "
    "instance problem id",
    "variant": "",
    "trial": "trial_id trial_index trial_number epoch attempt repeat repetition rep rollout seed",
    "origin": "",
}
RESULT_FIELDS = {
    "success": "outcome passed pass resolved solved correct is_correct is_success is_resolved succeeded "
    "successful result status",
    "score": "reward accuracy grade",
    "cost": "cost_usd total_cost",
    "tokens": "total_tokens",
    "duration_s": "seconds duration_seconds",
    "termination": "termination_reason exit_status",
}
LABEL_FIELDS = {
    "step": "step_number",
    "labeller": "labeler annotator reviewer rater judge",
    "taxonomy": "",
    "code": "category label failure_category failure_type failure_mode",
    "impact": "",
    "note": "explanation notes comment comments",
    "failed": "check_failed",
    "random_sample": "",
    "chance": "",
    "kind": "labeller_kind",
    **dict.fromkeys(("message", "call", "steps", "evidence", "rule", "finding_id", "aware", "version"), ""),
    **dict.fromkeys(("looked_for", "not_applicable", "failed_codes", "stale", "frame_runs"), ""),
}
COLUMN_NAMES = {
    field: [normalize_name(name) for name in (field, *others.split())]
    for field, others in (RUN_FIELDS | RESULT_FIELDS | LABEL_FIELDS).items()
}
_VERDICT_COLUMN = re.compile(
    r"(?:task|trajectory|run|episode|trial|instance|agent|final|overall|eval|was)(?:success(?:ful)?|passed|resolved|solved)"
)
_TRANSCRIPT = re.compile(r'"(?:messages|trajectory|conversations?|completion)": ?"?\[\s*\{')
_HEAD = 2**16  # characters
_LOG_KEYS = {"messages", "traj", "trajectory", "history", "role", "type", "provenance"}


@dataclass(frozen=True)
class TableFile:
    name: str
    content: bytes
    named: bool  # by the user, not found in a folder


def verdict_columns(columns: Iterable[str]) -> list[str]:
    """The one column with a name such as `trajectory_success`. Of several, none can be chosen."""
    found = [name for name in columns if _VERDICT_COLUMN.fullmatch(normalize_name(name))]
    return found if len(found) == 1 else []


def is_table_header(columns: Iterable[str]) -> bool:
    """Whether these columns identify a run and give its result or label."""
    names = set(map(normalize_name, columns))
    has = {field for field, known in COLUMN_NAMES.items() if not names.isdisjoint(known)}
    has |= {"success"} if verdict_columns(names) else set()
    # A column `id` alone may not be a task's.
    task = bool(names & set(COLUMN_NAMES["task_id"]) - {"id"}) or {"task_id", "model"} <= has
    return (task and bool(has & {"success", "score", "code"})) or {"run_id", "labeller", "code"} <= has


def head_text(content: bytes, encoding: str | None = None) -> str:
    """The start of a text file. Empty if it is not text."""
    try:
        return decode_text(content, encoding).text[:_HEAD]
    except InputError:
        return ""


def _starts_with_flat_record(text: str) -> bool:
    try:
        record = json.JSONDecoder().raw_decode(text.lstrip())[0]
    except (ValueError, RecursionError):
        return False
    if not isinstance(record, dict) or not _LOG_KEYS.isdisjoint(record):
        return False
    if _TRANSCRIPT.search(text):  # as JSON text, or in a later record because the first run crashed
        return False
    if {"task_id", "outcome"} <= record.keys() and ("model" in record or "benchmark" in record):
        return False  # our own JSON Lines
    values = [inner for value in record.values() for inner in (value.values() if isinstance(value, dict) else [value])]
    nested = (v for v in values if isinstance(v, dict) or (isinstance(v, list) and any(map(_is_container, v))))
    return next(nested, None) is None and is_table_header(record)


def _is_container(value: object) -> bool:
    return isinstance(value, dict | list)


def is_table(name: str, content: bytes, encoding: str | None = None) -> bool:
    """Judged by the file's name, or else by its first lines."""
    name = name.lower().removesuffix(".gz")
    if name.endswith(TABLE_SUFFIXES) or content.startswith(b"PAR1"):
        return True
    if is_archive(content):  # one that is not compressed shows its members' first lines
        return False
    head = head_text(content, encoding).lstrip()
    if head.startswith("["):
        return _starts_with_flat_record(head[1:])
    if head.startswith("{"):
        one_on_each_line = name.endswith((".jsonl", ".ndjson")) or bool(re.match(r".*\}[^\S\n]*\n\s*\{", head))
        return one_on_each_line and _starts_with_flat_record(head)
    lines = head.split("\n", 5)[:5]
    return any(is_table_header(line.split(sep)) for line in lines if len(line) < 2000 for sep in "\t,;" if sep in line)
