"""A research folder's model, agent, benchmark and task: from its log, its harness's records, or its path."""

import re
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.base import Note, unknown_model
from atlas_core.importers.chat import as_dict, as_text
from atlas_core.importers.research import harnesses
from atlas_core.importers.research.artifacts import Artifacts, Unreadable
from atlas_core.importers.research.reviews import RUN_RECORDS
from atlas_core.records import UNNAMED, Run

BENCHMARK = "research"
_MLR_BENCH, _AI_SCIENTIST = "mlr-bench", "ai-scientist"
_MLR_SYSTEM = re.compile(r"(?:end2end|pipeline)_(.+)")
_MLR_SCIENTIST_FOLDER = "ai_scientist_v2_papers"
_STARTED = re.compile(r"^\d{4}-?\d\d-?\d\d_\d\d-?\d\d-?\d\d_(?=.)")
_DEFAULT_AGENT = "default"


def json_object(artifacts: Artifacts, name: str) -> dict[str, Any]:
    """Empty for a file that is missing, or holds something else."""
    with suppress(Unreadable):
        return as_dict(loads_or_text(artifacts.whole_text(name)))
    return {}


def run_record(artifacts: Artifacts) -> dict[str, Any]:
    """What the harness wrote down about the run. It names the agent: an experiment's own settings do not."""
    records = (json_object(artifacts, name) for name in RUN_RECORDS)
    return next((record for record in records if record.keys() & {"agent_name", "agent", "harness"}), {})


def _stated(record: dict[str, Any], *keys: str) -> str:
    return next(filter(None, ((as_text(record.get(key)) or "").strip() for key in keys)), "")


def _mlr_models(folder: PurePath, logged: Run, models: list[str]) -> list[str]:
    """The folder above names the model that wrote the idea and the paper. The log's ran the experiments."""
    found = _MLR_SYSTEM.fullmatch(folder.parent.name)
    if not found or found[1] in ("codex", "gemini-cli", logged.agent) or any(found[1] in model for model in models):
        return models
    return [found[1], *models]


def run_names(
    folder: PurePath, harness: str | None, artifacts: Artifacts, logged: Run, notes: list[Note]
) -> dict[str, str]:
    """By the fields of Run."""
    record = run_record(artifacts)
    if folder.name.lower() in harnesses.REPORT_FOLDERS and folder.parent.name:
        folder = folder.parent
    models = [_stated(record, "model", "model_name") if logged.model.startswith(UNNAMED) else logged.model]
    models = list(filter(None, models))
    agent = "-".join(_stated(record, "agent_name", "agent", "harness").lower().split()) or logged.agent
    benchmark, task = _stated(record, "benchmark"), _stated(record, "task_id") or folder.name
    if harness == harnesses.MLR_AGENT:
        agent = harness if logged.agent == _DEFAULT_AGENT else f"{harness} + {logged.agent}"
        models, benchmark = _mlr_models(folder, logged, models), _MLR_BENCH
    elif harness == harnesses.RESEARCH_CLAW_BENCH:
        benchmark = harness
    elif harness:
        agent, task = harness, _STARTED.sub("", task)
        models = models or sorted(json_object(artifacts, "token_tracker.json"))
        benchmark = _MLR_BENCH if _MLR_SCIENTIST_FOLDER in folder.parts[-3:] else benchmark or _AI_SCIENTIST
    if not benchmark:
        notes.append(Note(f"no benchmark is named, so it is called {BENCHMARK}; --benchmark names it", "benchmark"))
    if agent == _DEFAULT_AGENT:
        notes.append(Note("no harness is named; --agent names it", "agent"))
    if not models:
        text = "no model is named, so one harness's runs in one folder count as one system; --model names it"
        notes.append(Note(text, "model"))
    model = " + ".join(models) or unknown_model(folder.parent.name or "research run", folder.parent)
    return {"model": model, "agent": agent, "benchmark": benchmark or BENCHMARK, "task_id": task or "task"}
