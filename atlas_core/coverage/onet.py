"""Reads an O*NET release: text or Excel, long-format ratings or a pivot, under the names before and since 30.3."""

from dataclasses import replace

import pandas as pd

from atlas_core.coverage.corpus import FAMILIES, Corpus
from atlas_core.coverage.download import Download
from atlas_core.coverage.salience import salience
from atlas_core.files.sheets import Layout, Sheet
from atlas_core.text import counted

_OCCUPATION = {"occupation": ("O*NET-SOC Code",)}
_ACTIVITY_ID = {"activity_id": ("DWA ID", "DWA Element ID")}
_TITLE = {"activity_title": ("DWA Title", "DWA Element Name")}
TASKS = Layout("Task Statements", {**_OCCUPATION, "task_id": (), "task": (), "task_type": ()})
ZONES = Layout("Job Zones", {**_OCCUPATION, "job_zone": ()})
RATINGS = Layout("Task Ratings", {"task_id": (), "scale_id": (), "data_value": ()})
PIVOT = Layout(RATINGS.name, {"task_id": (), "importance": ("IM",), "relevance": ("RT",)})
LINKS = Layout("Tasks to DWAs", {"task_id": (), **_ACTIVITY_ID}, _TITLE, unless=("operation",))
ACTIVITIES = Layout("DWA Reference", {**_ACTIVITY_ID, **_TITLE}, unless=("operation",))
LAYOUTS = (TASKS, RATINGS, PIVOT, LINKS, ACTIVITIES, ZONES)
_SCALES = {"importance": ("IM", 1, 5), "relevance": ("RT", 0, 100)}


def _statements(sheet: Sheet) -> pd.DataFrame:
    kind = sheet.keywords("task_type", ["Core", "Supplemental"], may_be_absent=True)
    family = sheet.rows.occupation.str.extract(r"^(\d\d)-\d{4}\.\d\d$")[0].map(FAMILIES)
    sheet.refuse_any(family.isna(), "occupation", "is not an O*NET-SOC code. Write it as 11-1011.00")
    table = sheet.rows.assign(task_id=sheet.ids("task_id"), task=sheet.filled("task"), task_type=kind, family=family)
    return sheet.once_each(table, ["task_id"], "task_id")


def _zones(sheet: Sheet) -> pd.Series:
    zones = sheet.numbers("job_zone", 1, 5)
    sheet.refuse_any(zones % 1 > 0, "job_zone", "is not a whole number. Correct it")
    table = sheet.once_each(sheet.rows.assign(job_zone=zones), ["occupation"], "occupation")
    return table.set_index("occupation").job_zone


def _rating(sheet: Sheet | None, name: str) -> pd.Series:
    """By task id."""
    if sheet is None:
        return pd.Series(dtype=float)
    scale, low, high = _SCALES[name]
    if sheet.layout is RATINGS:
        on_scale = sheet.keywords("scale_id", ["IM", "RT", "FT"]) == scale
        sheet, name = replace(sheet, rows=sheet.rows[on_scale]), "data_value"
    table = pd.DataFrame({"task_id": sheet.ids("task_id"), "value": sheet.numbers(name, low, high)})
    return sheet.once_each(table, ["task_id"], "task_id").set_index("task_id").value


def _links(download: Download) -> pd.DataFrame:
    if LINKS.name not in download.sheets:
        return pd.DataFrame(columns=["task_id", "activity_id", "title"])
    sheet = download.sheets[LINKS.name]
    links = pd.DataFrame({"task_id": sheet.ids("task_id"), "activity_id": sheet.filled("activity_id")})
    titled = [s.rows for s in (download.sheets.get(ACTIVITIES.name), sheet) if s and "activity_title" in s.rows]
    titles = {id_: title for rows in titled for id_, title in zip(rows.activity_id, rows.activity_title, strict=True)}
    return links.drop_duplicates().assign(title=lambda rows: [titles.get(id_, "") for id_ in rows.activity_id])


def _notes(tasks: pd.DataFrame) -> tuple[str, ...]:
    # In a whole release, the tasks with no rating are just those with no type.
    unrated = int((tasks.task_type.notna() & (tasks.importance.isna() | tasks.relevance.isna())).sum())
    unzoned = int(tasks.job_zone.isna().sum())
    notes = {
        f"Ratings are missing for {unrated:,} of the {counted(tasks.task_type.count(), 'task')} that O*NET rated; "
        "these take the default weights.": unrated,
        f"Left out for want of a job zone: {counted(unzoned, 'task')}.": unzoned,
    }
    return tuple(note for note, count in notes.items() if count)


def read_onet(download: Download) -> Corpus:
    tasks = _statements(download.needed(TASKS)).sort_values("task_id", ignore_index=True)
    ratings = download.sheets.get(RATINGS.name)
    tasks = tasks.assign(
        job_zone=tasks.occupation.map(_zones(download.needed(ZONES))).astype("Int64"),
        count=1.0,
        **{name: tasks.task_id.map(_rating(ratings, name)).astype(float) for name in _SCALES},
    )
    tasks["salience"] = salience(tasks.importance, tasks.relevance, tasks.task_type == "Core")
    links = _links(download)
    name = f"O*NET {download.release} Database" if download.release else "O*NET Database (release not stated)"
    pivoted = " Its ratings were read from a pivot of Task Ratings." if ratings and ratings.layout is PIVOT else ""
    return Corpus(
        "onet",
        tasks,
        links[links.task_id.isin(tasks.task_id)],
        f"Computed by Agent Atlas from the {name} (USDOL/ETA, CC BY 4.0; modified, not endorsed).",
        f"This includes information from the {name} by the U.S. Department of Labor, Employment and Training "
        "Administration (USDOL/ETA). Used under the CC BY 4.0 license (https://creativecommons.org/licenses/by/4.0/). "
        "O*NET® is a trademark of USDOL/ETA. Agent Atlas has modified all or some of this information. "
        f"USDOL/ETA has not approved, endorsed, or tested these modifications.{pivoted}",
        _notes(tasks),
    )
