"""Decides which stored runs an evaluation belongs to, where no folder or name has settled that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import PurePath

from atlas_core.importers.chat import same_model
from atlas_core.ingest.jobs.found import NAMELESS, FoundJob, same_patches
from atlas_core.ingest.jobs.grouping import grouped
from atlas_core.ingest.jobs.places import home_of, names_job, place_of, stem
from atlas_core.records import UNNAMED
from atlas_core.store.further_trials import is_namesake
from atlas_core.store.rows import Row

_TELLING_PATCHES = 3  # so many equal patches are no chance
_TELLING_OUTCOMES = 10
_COPIED_OUTCOMES = 20  # two systems never agree on so many successes, and on as many failures


class Fit(IntEnum):
    """How surely an evaluation is that of some stored runs."""

    NONE = 0
    POSSIBLE = 1  # nothing speaks against it
    FOLDER = 2
    NAME = 3
    PATCHES = 4
    FILE = 5  # it gave them their outcomes before


@dataclass(eq=False)
class Side:
    """An evaluation, or the stored runs of one job."""

    name: str
    model: str
    model_is_stated: bool
    home: PurePath
    tasks: set[str]
    outcomes: Mapping[str, str]  # successes and failures only
    patches: Mapping[str, str]
    files: set[str]  # that gave the outcomes
    stated_rate: float | None
    is_job: bool = True  # False for logs or rows that were stored without one
    is_named: bool = True  # by the harness, and not only after its folder
    has_logs: bool = False
    model_is_given: bool = False  # by the user
    is_fresh: bool = False  # this import has brought some of its logs
    unlogged: set[str] = field(default_factory=set)  # an evaluation's tasks that have no log in this import
    rows: dict[str, list[Row]] = field(default_factory=dict)  # by task


def found_side(job: FoundJob, model: str, model_is_given: bool) -> Side:
    return Side(
        job.record.name,
        model,
        job.model_is_stated,
        _shown_home(job),
        set(job.facts),
        {task: verdict.outcome for task, verdict in job.verdicts.items() if verdict.graded},
        job.patches,
        {each.file for each in job.statements},
        job.record.stated_rate,
        is_named=any(each.evaluation for each in job.statements),
        has_logs=bool(job.joined),
        model_is_given=model_is_given,
        unlogged=job.facts.keys() - job.joined,
    )


def _folder(row: Row) -> PurePath:
    return home_of(place_of(PurePath(row["source"]), {row["task_id"]}).folder)


def runs_of_folder(rows: Sequence[Row], file: str) -> list[Row]:
    """The runs of the job in whose folder the file lies. Runs that only a table has described are no job's."""
    if not any(row["job"] or row["has_transcript"] for row in rows):
        return []
    home = home_of(PurePath(file).parent)
    near = [row for row in rows if _folder(row) == home]
    jobs = {(row["job"], row["model"]) for row in near if row["job"] or row["has_transcript"]}
    return (
        near + [row for row in rows if row["job"] and (row["job"], row["model"]) in jobs and _folder(row) != home]
        if jobs and home.name
        else []
    )


def rows_of_its_tables(job: FoundJob, rows: Sequence[Row]) -> list[Row]:
    """The runs that were made of the job's own outcomes when one of its files was imported as a table."""
    placeholders = [row for row in rows if row["placeholder"] and row["task_id"] in job.verdicts]
    files = {each.file for each in job.statements if each.kind in ("report", "summary")} if placeholders else set()
    found = []
    for source, of_file in grouped(placeholders, lambda row: row["source"]).items():
        agreeing = [row for row in of_file if row["outcome"] in (job.verdicts[row["task_id"]].outcome, "error")]
        lies_beside = "model" not in of_file[0]["table_fields"] and _folder(of_file[0]) == _shown_home(job)
        if _share_a_file({source}, files) or (lies_beside and len(agreeing) == len(of_file)):
            found += agreeing
    return found


def _shown_home(job: FoundJob) -> PurePath:
    """As the user named it, like the sources of stored runs."""
    title = PurePath(job.title)
    return home_of(title.parent if any(each.file == job.title for each in job.statements) else title)


def stored_sides(rows: Sequence[Row], patches: Mapping[int, str]) -> list[Side]:
    def job_of(row: Row) -> tuple[object, ...]:
        return row["job"] or row["table_run_id"] or _folder(row), row["model"], row["agent"], row["benchmark"]

    return [stored_side(same, patches) for same in grouped(rows, job_of).values()]


def stored_side(rows: Sequence[Row], patches: Mapping[int, str]) -> Side:
    first = min(rows, key=lambda row: not row["has_transcript"])
    outcomes = {row["task_id"]: row["outcome"] for row in rows}
    return Side(
        first["job"] or first["table_run_id"] or stem(_folder(first).name),
        first["model"],
        first["stated_system"] is not None,
        _folder(first),
        set(outcomes),
        {task: outcome for task, outcome in outcomes.items() if outcome in ("success", "failure")},
        {row["task_id"]: patches[row["run_key"]] for row in rows if row["run_key"] in patches},
        {row["outcome_from"] for row in rows if row["outcome_from"]},
        first["stated_rate"],
        is_job=bool(first["job"]),
        is_named=bool(first["job"] or first["table_run_id"]),
        has_logs=first["has_transcript"],
        rows=grouped(rows, lambda row: row["task_id"]),
    )


def _share_a_file(one: set[str], other: set[str]) -> bool:
    by_end = grouped(other, lambda name: PurePath(name).parts[-2:])
    bare = [name for name in other if len(PurePath(name).parts) < 2]
    for name in one:
        parts = PurePath(name).parts
        if any(is_namesake(name, each) for each in (other if len(parts) < 2 else by_end.get(parts[-2:], bare))):
            return True
    return False


def fit(new: Side, old: Side, has_folder_to_itself: bool = True) -> Fit:
    if new.tasks.isdisjoint(old.tasks):
        return Fit.NONE
    both_stated = new.model_is_stated and old.model_is_stated
    one_model = same_model(new.model, old.model)
    other_model, one_name = both_stated and not one_model, names_job(new.name, old.name)
    patches = same_patches(new.patches, old.patches)
    telling_patches = patches and len(new.patches.keys() & old.patches.keys()) >= _TELLING_PATCHES
    shared = [new.outcomes[task] == outcome for task, outcome in old.outcomes.items() if task in new.outcomes]
    if (other_model and new.model_is_given) or (new.model_is_given and not one_model and not all(shared)):
        return Fit.NONE
    if (
        (one_name or patches or not old.is_job)
        and _share_a_file(new.files, old.files)
        and (one_model or new.name != NAMELESS or all(shared))
    ):
        return Fit.FILE
    left_behind = not old.has_logs and (old.tasks, old.stated_rate) == (new.unlogged, new.stated_rate) and all(shared)
    if new.has_logs and ((old.is_fresh and one_name) or (left_behind and new.stated_rate is not None)):
        return Fit.FILE  # its own logs, or the results that kept its old name when its folder was renamed
    if patches is False or (new.has_logs and not one_name):
        return Fit.NONE
    if telling_patches and (all(shared) or not other_model):  # if outcomes differ, it was graded again
        return Fit.PATCHES
    if not all(shared):  # a rerun, unless its names say that it contradicts this job
        return Fit.NAME if one_name and both_stated and one_model and new.is_named else Fit.NONE
    if patches and not other_model:
        return Fit.PATCHES
    if one_name and (one_model or (old.has_logs and not other_model)):
        return Fit.NAME
    if old.has_logs and not old.files and new.home == old.home and (has_folder_to_itself or not other_model):
        return Fit.FOLDER
    if not (new.model_is_stated or old.model_is_stated) and _is_copy(new, old):
        return Fit.POSSIBLE
    if other_model or not (old.has_logs or one_model or old.model.startswith(UNNAMED)):
        return Fit.NONE
    if not old.files:
        return Fit.POSSIBLE
    # Both have outcomes, and these agree. So may two short runs', and two summaries are always two runs'.
    telling = len(shared) >= _TELLING_OUTCOMES and None in (new.stated_rate, old.stated_rate)
    unnamed = not (new.is_named and old.is_named) and (one_model or old.has_logs or len(shared) >= _TELLING_OUTCOMES)
    return Fit.POSSIBLE if telling or unnamed else Fit.NONE


def _is_copy(new: Side, old: Side) -> bool:
    counts = Counter(new.outcomes.values())
    return new.outcomes == old.outcomes and min(counts["success"], counts["failure"]) >= _COPIED_OUTCOMES


def best_fits(new: Side, stored: Sequence[Side], has_folder_to_itself: bool = True) -> tuple[Fit, list[Side]]:
    """The stored jobs that fit best. Of several, those with the evaluation's own model."""
    by_fit = grouped(stored, lambda old: fit(new, old, has_folder_to_itself))
    best = max(by_fit, default=Fit.NONE)
    found = by_fit[best] if best else []
    if is_ambiguous(new, found):
        found = [old for old in found if names_job(new.name, old.name)] or found
        found = [old for old in found if old.model == new.model] or found
    return best, found


def is_ambiguous(new: Side, found: Sequence[Side]) -> bool:
    return any(sum(len(old.rows.get(task, ())) for old in found) > 1 for task in new.tasks)


def which_of(found: Sequence[Side]) -> str:
    if len(found) == 1:
        return (
            f"{found[0].name} has several runs of one task, and these results could be either's. "
            "Give the logs of each run a folder of their own, named as its evaluation is"
        )
    jobs = ", ".join(f"{side.name} ({side.model})" for side in found[:10])
    return (
        f"these results fit several stored jobs: {jobs}. Name their model with --model, or put them in the folder of "
        "their logs and import that"
    )
