"""`Atlas.discovery`: group a blind judge's descriptions into categories, and keep those as a taxonomy."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import msgspec

from atlas_core.annotation.discovery.grouping import Grouping, example_grouping, stored_grouping
from atlas_core.annotation.discovery.groups import DEFAULT_NAME, NOT_RATES, Groups
from atlas_core.annotation.discovery.induction import UNGROUPED
from atlas_core.annotation.discovery.job import DiscoveryJob, DiscoverySummary, Plan, usable_descriptions
from atlas_core.annotation.judges.batch import store_output
from atlas_core.annotation.judges.endpoint import Endpoint
from atlas_core.annotation.judges.reply_cache import ReplyCache
from atlas_core.annotation.judges.sender import Sender
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring.descriptions import described, runs_read
from atlas_core.store import catalogue
from atlas_core.taxonomy import Taxonomy, built_in_taxonomies

__all__ = ["DEFAULT_NAME", "NOT_RATES", "SELECTION", "UNGROUPED", "Discovery", "DiscoverySummary", "Groups"]

SELECTION = (*RUN_FILTERS, "own_runs", "among", "labeller")
_SETTINGS = ("context", "reply_tokens", "temperature", "schema", "reasoning_effort", "extra_body")


class Discovery:
    """`**options` are the usual filters, `among`, `labeller` (which blind judges) and, where a model is asked, settings
    such as `context`. The database keeps the latest grouping.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def count(self, **options: Any) -> int:
        """How many descriptions there are to group."""
        with self._workspace.scope(Request.checked("discover", SELECTION, options)) as scope:
            return len(usable_descriptions(scope))

    def _job(self, model: str, options: dict[str, Any]) -> DiscoveryJob:
        settings = {key: value for key in _SETTINGS if (value := options.pop(key, None)) is not None}
        selection = Request.checked("discover", SELECTION, options).changed()
        return self._planned(Plan(Settings(model or "", **settings), selection))

    def _planned(self, plan: Plan) -> DiscoveryJob:
        self._workspace.check_selection(request := Request.of(**plan.selection))
        with self._workspace.scope(request) as scope:
            found = usable_descriptions(scope)
        if found.description.nunique() < 2:
            raise UsageError(
                "There is nothing to group: no blind judge has described two faults in the selected runs. "
                "Run one first, with `atlas judge blind`."
            )
        return DiscoveryJob(self._workspace.ready(), plan, found)

    def _summary(self, job: DiscoveryJob) -> DiscoverySummary:
        if job.grouping:
            job.summary.groups = self._groups(job.grouping, Request.of(**job.plan.selection))
        return job.summary

    def run(
        self,
        judge_model: str,
        judge_url: str,
        *,
        concurrency: int = 4,
        timeout: float = 300,
        retries: int = 5,
        budget: int | None = None,
        progress: Progress = no_progress,
        key: str | None = None,
        stop: threading.Event | None = None,
        **options: Any,
    ) -> DiscoverySummary:
        """Has a model group the descriptions. The result's `groups` is None if it stopped early or proposed none."""
        if not judge_url:
            raise UsageError("Name an endpoint with --judge-url, or use --dry-run or --export-batch. Nothing was sent.")
        self._workspace.database.check_writable()
        with closing(Endpoint(judge_url, timeout, retries, key)) as endpoint:
            job, sender = self._job(judge_model, options), Sender(endpoint, budget, stop)
            job.advance(ReplyCache(self._workspace.ready(), sender), concurrency, progress)
        job.summary.add_sent(sender)
        return self._summary(job)

    def dry_run(self, judge_model: str, **options: Any) -> DiscoverySummary:
        """Counts the requests and tokens still to be paid for. It sends and stores nothing."""
        job = self._job(judge_model, options)
        job.advance(ReplyCache(self._workspace.ready()), stores=False)
        job.count_unanswered(with_later=True)
        return job.summary

    def export_batch(
        self, judge_model: str, path: PathLike, *, budget: int | None = None, yes: bool = False, **options: Any
    ) -> DiscoverySummary:
        """Writes the next round's requests as an OpenAI Batch file."""
        self._workspace.database.check_writable()
        job = self._job(judge_model, options)
        job.advance(ReplyCache(self._workspace.ready()))
        with self._workspace.output(yes) as output, output.open(path) as out:
            job.export_batch(out, budget)
        return self._summary(job)

    def import_batch(self, paths: PathLike | Sequence[PathLike]) -> DiscoverySummary:
        """Stores a Batch's replies. The result has the `groups`, or else counts the next round's `requests`."""
        self._workspace.database.check_writable()
        output, rows = store_output(self._workspace, paths, of_discovery=True)
        job = self._planned(msgspec.json.decode(rows[-1]["settings"], type=Plan))
        job.advance(ReplyCache(self._workspace.ready(), imported=output))
        job.count_unanswered()
        return self._summary(job)

    def _groups(self, grouping: Grouping, request: Request, is_example: bool = False) -> Groups:
        with self._workspace.scope(replace(request, labeller=request.labeller or tuple(grouping.labellers))) as scope:
            return Groups.of(grouping, described(scope), runs_read(scope), is_example)

    def groups(self, **options: Any) -> Groups | None:
        """The latest grouping, with the descriptions of the selected runs.

        Until there is one, it is the bundled example, if that is about any selected run; else None.
        """
        request = Request.checked("discover", SELECTION, options)
        with self._workspace.ready().read() as connection:
            own = stored_grouping(connection)
        if own:
            return self._groups(own, request)
        example = (grouping := example_grouping()) and self._groups(grouping, request, is_example=True)
        return example if example and len(example.descriptions) else None

    def write(self, groups: Groups, path: PathLike, name: str = DEFAULT_NAME, *, yes: bool = False) -> None:
        """Writes them as a taxonomy file. One that is there may hold edits, so it is replaced only with `yes`."""
        text = groups.toml(name).encode()
        with self._workspace.output(yes) as output:
            output.write(path, text)
            if not yes and any(each.target.exists() and not each.is_identical for each in output.changes):
                raise ConfirmationNeeded(f"{path} exists, and any edits in it would be lost.")

    def save(self, groups: Groups, name: str = DEFAULT_NAME, *, yes: bool = False) -> Taxonomy:
        """Keeps them in the database as a taxonomy. A stored one of that name is reworded only with `yes`."""
        self._workspace.database.check_writable()
        taxonomy = groups.taxonomy(name)
        if taxonomy.name in built_in_taxonomies():
            raise UsageError(f"{taxonomy.name} is a built-in taxonomy. Choose another name.")
        with self._workspace.ready().write() as connection:
            catalogue.replace_taxonomy(connection, taxonomy, "Not saved", yes)
        return taxonomy
