"""Gives each of a task's activities an operation, from the shipped table or a user's own."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from atlas_core.coverage.corpus import NONE, UNLABELLED, Corpus
from atlas_core.coverage.operations import OperationSet
from atlas_core.errors import InputError
from atlas_core.files.sheets import Layout, Sheet, SheetReader
from atlas_core.paths import data_table
from atlas_core.text import counted, normalize_name

_OPERATION = {"operation": ("label", "operation_id")}
_ID = {"activity_id": ("DWA ID", "DWA Element ID", "conceptUri", "skillUri")}
_TITLE = {"title": ("activity_title", "DWA Title", "DWA Element Name", "preferredLabel", "activity")}
_BY_TASK = Layout("assignment", {"task_id": (), **_OPERATION})
_LAYOUTS = (_BY_TASK, Layout("assignment", _ID | _OPERATION, _TITLE), Layout("assignment", _TITLE | _OPERATION))


@dataclass(frozen=True)
class Assignment:
    labels: pd.DataFrame  # task_id, activity_id, title, operation (NaN where nothing matched), matched_by
    credit: str  # who labelled, for a figure's foot

    @property
    def activities(self) -> pd.DataFrame:
        return self.labels.drop_duplicates("activity_id").sort_values("activity_id")

    @property
    def unmatched(self) -> pd.DataFrame:
        return self.activities[self.activities.operation.isna()]

    def as_table(self) -> pd.DataFrame:
        """The assignment in a layout that `own_assignment` reads."""
        if (self.labels.matched_by == "task").all():
            return self.labels[["task_id", "operation"]]
        return self.activities[["activity_id", "title", "operation"]]

    def notes(self) -> list[str]:
        if self.unmatched.empty:
            return []
        total = counted(len(self.activities), "activity", "activities")
        return [f"The assignment lacks {len(self.unmatched):,} of {total}."]


def title_digest(title: str) -> str:
    """A hash of the title, so that the shipped table can match by title without copying O*NET's."""
    return hashlib.sha256(normalize_name(title).encode()).hexdigest()[:12] if normalize_name(title) else ""


def shipped_labels(name: str = "activity_operations") -> pd.DataFrame:
    return pd.DataFrame(data_table(f"coverage/{name}.csv"))


def _matched(links: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """`links` with each activity's operation. Matches by id, else by title: O*NET 30.3 changed every id."""

    def lookup(key: str) -> pd.Series:
        pairs = table.loc[table[key] != "", [key, "operation"]].drop_duplicates()
        return pairs.drop_duplicates(key, keep=False).set_index(key).operation

    by_id = links.activity_id.str.casefold().map(lookup("activity_id")).astype(object)
    by_title = links.title.map(title_digest).map(lookup("title_digest")).astype(object)
    how = pd.Series(None, links.index, object).mask(by_title.notna(), "title").mask(by_id.notna(), "id")
    return links.assign(operation=by_id.fillna(by_title), matched_by=how)


def _by_activity(corpus: Corpus, table: pd.DataFrame, credit: str, file: str) -> Assignment:
    if corpus.links.empty:
        raise InputError("No Tasks to DWAs table links these tasks to activities. Name it too, or assign by task_id.")
    labels = _matched(corpus.links, table.assign(activity_id=table.activity_id.str.casefold()))
    if labels.operation.isna().all():
        raise InputError(
            f"{file} matches no activity of this download, by id or by title. For O*NET 30.3 or later, "
            "include the table `GWAs to IWAs to DWAs`; or give your own --assignment."
        )
    return Assignment(labels, credit)


def shipped_assignment(corpus: Corpus) -> Assignment:
    credit = "Activities are model-labelled with operations by Agent Atlas."
    return _by_activity(corpus, shipped_labels(), credit, "The shipped assignment")


def _operations(sheet: Sheet, operations: OperationSet) -> pd.Series:
    """Each row's operation id, or NaN where it is left blank."""
    written = sheet.rows.operation.map(normalize_name)
    found = written.map({**operations.spellings, NONE: NONE})
    if (unknown := found.isna() & ~written.isin(["", UNLABELLED])).any():
        sheet.refuse(unknown.idxmax(), f"{operations.unknown(sheet.rows.operation[unknown.idxmax()])}, or {NONE}")
    return found


def _by_task(corpus: Corpus, sheet: Sheet, found: pd.Series, credit: str) -> Assignment:
    ids = sheet.ids("task_id") if corpus.kind == "onet" else sheet.filled("task_id")
    sheet.refuse_any(~ids.isin(corpus.tasks.task_id), "task_id", "is not in this download. Delete the row")
    rows = pd.DataFrame({"task_id": ids, "operation": found}).dropna().drop_duplicates()
    if rows.empty:
        raise InputError(f"{sheet.file} gives no task an operation. Fill in its operation column.")
    return Assignment(rows.assign(activity_id=rows.task_id.astype(str), title="", matched_by="task"), credit)


def own_assignment(corpus: Corpus, path: Path, operations: OperationSet, reader: SheetReader) -> Assignment:
    """Reads a user's table, which assigns activities or tasks. Several rows for one task split it."""
    sheet = reader.read(path, *_LAYOUTS)
    found, credit = _operations(sheet, operations), f"Operations are assigned by the user's {path.name}."
    if sheet.layout is _BY_TASK:
        return _by_task(corpus, sheet, found, credit)
    rows = sheet.rows.reindex(columns=["activity_id", "title"], fill_value="")
    table = rows.assign(title_digest=rows.title.map(title_digest), operation=found).dropna(subset="operation")
    keyed = table.assign(key=table.activity_id.str.casefold().where(table.activity_id != "", table.title_digest))
    sheet.once_each(keyed[["key", "operation"]], ["key"], next(iter(sheet.layout.required)))
    return _by_activity(corpus, table, credit, str(path))
