"""BrowserGym's and AgentLab's outcomes: a `summary_info.json` in each run's folder, whose name says what ran.

The steps and settings beside it are pickles, which can run code when they are opened. They never are.
"""

import re

from atlas_core.errors import InputError
from atlas_core.importers.base import Document, Importer, Note, Reading
from atlas_core.importers.chat import as_dict, scored
from atlas_core.importers.general.fields import as_integer, error_text, limit_in, reading_of, total
from atlas_core.records import Outcome, Run, digest

# `<date>_<agent>_on_<task>_<seed>`, and a number if that was taken. AgentLab puts `_` before an attempt that it reran.
_FOLDER = re.compile(r"(_?)\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_(.{1,255}?)_on_(.{1,255}?)_(\d+|None)(?:_\d{1,3})?")
_AGENT_AND_MODEL = re.compile(r"((?=\w*Agent)\w+|ToolUse)-(.+)")


def _recognises(document: Document) -> bool:
    return {"n_steps", "cum_reward", "err_msg"} <= as_dict(document.value).keys()


def _read(document: Document) -> Reading:
    summary, folder = document.value, document.path.parent.name
    if not (named := _FOLDER.fullmatch(folder)):
        raise InputError(
            "only its folder's name says which agent and task a BrowserGym summary is of, and that is not "
            "`<date>_<agent>_on_<task>_<seed>`. Import the folder that BrowserGym wrote, or an archive of it"
        )
    rerun, system, task, seed = named.groups()
    if rerun:
        return Reading([], [Note("an attempt that was run again, whose folder starts with `_`, was left out")])
    agent, model = split.groups() if (split := _AGENT_AND_MODEL.fullmatch(system)) else ("default", system)
    error = summary["err_msg"]
    outcome: Outcome
    score, outcome = scored(summary["cum_reward"])
    termination = limit_in(error) or ("max_steps" if summary.get("truncated") else None)
    if error and not limit_in(error) and not score:
        score, outcome, termination = None, "error", "error"
    elif summary.get("terminated") is summary.get("truncated") is False and not (error or score):
        score, outcome = None, "unscored"  # BrowserGym's "incomplete"
    seconds = total(summary.get(f"stats.cum_{part}_elapsed") for part in ("step", "agent"))
    run = Run(
        benchmark=task.partition(".")[0] if "." in task else "browsergym",
        model=model,
        agent=agent,
        task_id=task,
        variant=None if seed == "None" else seed,  # the seed decides what the task asks
        run_id=f"browsergym-{digest(folder, 16)}",
        unique_id=True,
        outcome=outcome,
        score=score,
        termination=termination,
        duration_s=seconds and round(seconds, 3),
        cost=total([summary.get("stats.cum_cost")]) or None,
        tokens=as_integer(total(summary.get(f"stats.cum_{part}_tokens") for part in ("input", "output"))) or None,
        details={"steps": summary["n_steps"], **({"error": error_text(error)} if error else {})},
    )
    return reading_of([(run, summary, None)], [Note("BrowserGym's steps are pickles, so only the outcome is read")])


IMPORTER = Importer("browsergym", _recognises, _read)
