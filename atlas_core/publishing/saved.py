"""Figures saved by name. Only the report's name and the request are stored, never the numbers."""

import re
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.ingest.workspace import Workspace
from atlas_core.reports.registry import report_named
from atlas_core.request import Request
from atlas_core.scoring.selection import missing_names
from atlas_core.store.publishing import saved_figures

_NAME = re.compile(r"[^\W_][\w -]{0,59}")


@dataclass(frozen=True)
class SavedFigure:
    name: str
    report: str
    request: Request

    @property
    def stem(self) -> str:
        """The name of its files, without a suffix."""
        return self.name.replace(" ", "-")

    @property
    def command(self) -> str:
        return f"atlas figure {self.report} {self.request.flags()}".strip()

    @property
    def removal(self) -> str:
        """What to tell a user who is about to remove it."""
        return f"The saved figure {self.name!r} would be removed. It is: {self.command}"


def all_saved(connection: Connection) -> list[SavedFigure]:
    """Older versions also stored options that the report ignored. Those are dropped here."""
    return [
        SavedFigure(row["name"], row["report"], report_named(row["report"]).narrow(Request.of(**row["request"])))
        for row in saved_figures(connection)
    ]


def missing_warnings(workspace: Workspace, saved: SavedFigure) -> list[str]:
    """A sentence for each model, collection or other name that the figure selects and that has no runs any more."""
    if not report_named(saved.report).is_on_runs:
        return []
    with workspace.scope(saved.request) as scope:
        return [f"The saved figure {saved.name!r} names {name}, which has no runs." for name in missing_names(scope)]


def check_name(new: SavedFigure, others: list[SavedFigure]) -> None:
    if not _NAME.fullmatch(new.name):
        raise UsageError(
            f"A figure cannot be called {new.name!r}, since that also names its files. "
            "Use up to 60 letters, digits, spaces, - and _, and begin with a letter or digit."
        )
    for other in others:
        if other.name != new.name and other.stem.casefold() == new.stem.casefold():
            raise UsageError(f"{new.name!r} would share its files with {other.name!r}. Use that name, or another.")


def find_saved(known: list[SavedFigure], name: str) -> SavedFigure:
    for saved in known:
        if saved.name == name:
            return saved
    raise UsageError(f"No figure is saved as {name!r}. Saved are: {', '.join(s.name for s in known) or 'none'}.")
