"""`Atlas.search`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from atlas_core.annotation.search.labelling import verdicts
from atlas_core.annotation.search.matching import checked_places
from atlas_core.annotation.search.pattern import patterns
from atlas_core.errors import UsageError
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import Workspace
from atlas_core.records import Run
from atlas_core.request import Request
from atlas_core.store import search as store
from atlas_core.store.verdicts import replace_verdicts
from atlas_core.taxonomy import NO_LABEL, UNEXPLAINED
from atlas_core.text import one_line

if TYPE_CHECKING:
    import pandas as pd

    from atlas_core.annotation.search.finding import Found

Places = str | Sequence[str] | None
LABELLER, TAXONOMY = store.LABELLER.name, store.TAXONOMY
_RUNS_AT_ONCE = 5000


def without_searches(run: Run) -> Run:
    """For export: kept searches belong to their database, which keeps their labels up to date."""
    return replace(
        run,
        labels=tuple(x for x in run.labels if (x.labeller, x.taxonomy) != (LABELLER, TAXONOMY)),
        checks=tuple(x for x in run.checks if (x.labeller, x.taxonomy) != (LABELLER, TAXONOMY)),
    )


class Search:
    """`places` are any of agent, user, arguments, results and system. The default is all but system."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def __call__(self, text: str, places: Places = None, **options: Any) -> "pd.DataFrame":
        """One row for each message, call or result that holds the text. `attrs["summary"]` says what was searched."""
        found = self.find(text, places, **options)
        found.hits.attrs["summary"] = found.summary
        return found.hits

    def find(
        self, text: str, places: Places = None, *, limit: int | None = None, offset: int = 0, **options: Any
    ) -> "Found":
        """A page of matches, with the counts of runs that matched, were searched, and had no transcript."""
        from atlas_core.annotation.search.finding import find

        with self._workspace.scope(Request.of(**options)) as scope:
            return find(scope, text, places, limit, offset)

    def keep(self, text: str, name: str = "", places: Places = None, *, progress: Progress = no_progress) -> str:
        """Labels the matches in every stored run, and returns the label's code. It replaces a search of that name."""
        patterns(text)  # refuses what cannot be searched for
        text = " ".join(text.split())
        name = one_line(name).strip() or one_line(text).strip()
        if name in (*UNEXPLAINED, NO_LABEL, ""):
            raise UsageError(f"A kept search cannot be called {name!r}. Give it another name.")
        search = store.KeptSearch(name, text, checked_places(places))
        with self._workspace.ready().write() as connection:
            store.put_search(connection, search)
        self.refresh(progress=progress)
        return name

    def kept(self) -> "pd.DataFrame":
        """Each kept search, with the `runs` that match out of those `searched`."""
        import pandas as pd

        with self._workspace.ready().read() as connection:
            return pd.DataFrame(store.tallies(connection), columns=["name", "text", "places", "runs", "searched"])

    def forget(self, name: str) -> None:
        """Removes a kept search and its labels."""
        with self._workspace.ready().write() as connection:
            store.remove_search(connection, name)

    def refresh(self, *, progress: Progress = no_progress) -> int:
        """Applies the kept searches to the runs that are new or have grown, and returns how many. Imports call it."""
        if not self._workspace.database.exists():
            return 0
        with self._workspace.ready().read() as connection:
            keys = store.unsearched_runs(connection)
        for start in range(0, len(keys), _RUNS_AT_ONCE):
            progress(start / len(keys), "")
            with self._workspace.ready().write() as connection:
                replace_verdicts(connection, verdicts(connection, keys[start : start + _RUNS_AT_ONCE]))
        return len(keys)
