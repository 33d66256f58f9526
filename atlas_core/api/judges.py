"""`Atlas.judges`: run a model judge, price it first, or take it through Batch files."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from atlas_core.annotation.judges.batch import store_output
from atlas_core.annotation.judges.endpoint import Endpoint
from atlas_core.annotation.judges.engine import record_sample
from atlas_core.annotation.judges.job import Job, create_judge, resume_jobs
from atlas_core.annotation.judges.reply_cache import ReplyCache
from atlas_core.annotation.judges.sender import Sender
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.summary import JudgeSummary
from atlas_core.annotation.sampler import draw_for_judge
from atlas_core.api.discovery import Discovery, DiscoverySummary
from atlas_core.errors import UsageError
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.question import resolved
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring.defaults import default_taxonomy
from atlas_core.scoring.questions import answered_by_people
from atlas_core.store.questions import wordings

ASK = "ask"
_SETTINGS = [name for name in Settings.__struct_fields__ if name not in ("model", "question", "question_version")]


class Judges:
    """`judge` is a judge's name, and `judge_model` the model that answers. `**options` are the usual filters,
    `among`, `sample`, `per_system`, `run` (ids), and the fields of `Settings`, such as `taxonomy` and `context`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _job(self, name: str, model: str, options: dict[str, Any], record: bool = True) -> Job:
        """Draws the runs. `record` stores what they were drawn from."""
        settings = {key: value for key in _SETTINGS if (value := options.pop(key, None)) is not None}
        size, ids = options.pop("sample", None), options.pop("run", None) or ()
        per_system = bool(options.pop("per_system", False))
        ids = [ids] if isinstance(ids, str) else ids
        asked = {key: options.pop(key, None) for key in ("question", "name", "answered")} if name == ASK else {}
        request = Request.checked("a judge", [*RUN_FILTERS, "own_runs", "among"], options)
        database = self._workspace.ready()
        if asked:
            if settings.get("taxonomy") or (asked["answered"] and (ids or size)):
                raise UsageError("A question takes no --taxonomy, and --answered goes with neither --run nor --sample.")
            with self._workspace.scope(replace(request, include_flawed=True)) as scope:
                question = resolved(wordings(scope.connection), asked["question"] or "", asked["name"] or "")
                if asked["answered"] and not (ids := list(answered_by_people(scope, question).run_id)):
                    raise UsageError(f"No person has answered {question.name} on a selected run. Leave out --answered.")
            settings |= {
                "taxonomy": question.taxonomy,
                "question": question.wording,
                "question_version": question.version,
            }
        if not settings.get("taxonomy"):
            with self._workspace.scope(request) as scope:
                named = scope.narrowed("run_id IN $run_ids", run_ids=list(ids)) if ids else scope
                settings["taxonomy"] = default_taxonomy(named)
        judge = create_judge(database, name, Settings(model or "", **settings))
        with self._workspace.scope(request) as scope:
            draw = draw_for_judge(scope, size, judge.eligible, ids, per_system)
        if record and draw.chances:
            with database.write() as connection:
                judge.register(connection)
            record_sample(database, judge, draw.sample)
        summary = JudgeSummary([judge.labeller.name], len(draw.chances), draw.ineligible)
        return Job(database, judge, draw.chances, summary)

    def run(
        self,
        judge: str,
        judge_model: str,
        judge_url: str,
        *,
        concurrency: int = 4,
        timeout: float = 300,
        retries: int = 5,
        budget: int | None = None,
        retry_failed: bool = False,
        progress: Progress = no_progress,
        key: str | None = None,
        stop: threading.Event | None = None,
        **options: Any,
    ) -> JudgeSummary:
        """Judges the selected runs at an endpoint. After a stop, the same call goes on where it ended.

        `key` takes the place of ATLAS_JUDGE_KEY. Once any thread sets `stop`, no further request is sent.
        """
        if not judge_url:
            raise UsageError("Name an endpoint with --judge-url, or use --dry-run or --export-batch. Nothing was sent.")
        self._workspace.database.check_writable()
        with closing(Endpoint(judge_url, timeout, retries, key)) as endpoint:
            job = self._job(judge, judge_model, options)
            job.run(Sender(endpoint, budget, stop), concurrency, retry_failed, progress)
        return job.summary

    def ask(self, question: str, judge_model: str, judge_url: str, **options: Any) -> JudgeSummary:
        """Has a model answer a yes-or-no question. It is `run` with the judge "ask", which the other methods take too.

        With `name`, a new wording is the next version of that question, and an empty one is its latest. With
        `answered=True`, only the runs that people have answered are asked about. `Atlas.questions` has the answers.
        """
        return self.run(ASK, judge_model, judge_url, question=question, **options)

    def dry_run(self, judge: str, judge_model: str, *, retry_failed: bool = False, **options: Any) -> JudgeSummary:
        """Counts the requests and tokens still to be paid for. It sends and stores nothing."""
        job = self._job(judge, judge_model, options, record=False)
        job.count_unanswered(ReplyCache(job.database, retry_failed=retry_failed), store_results=False)
        return job.summary

    def export_batch(
        self,
        judge: str,
        judge_model: str,
        path: PathLike,
        *,
        budget: int | None = None,
        retry_failed: bool = False,
        yes: bool = False,
        **options: Any,
    ) -> JudgeSummary:
        """Writes the requests that have no stored reply as an OpenAI Batch file: as many as the budget and a file
        allow. After `import_batch`, the same call writes the next round.
        """
        self._workspace.database.check_writable()
        job = self._job(judge, judge_model, options)
        self._workspace.check_selection(Request.of(**{name: options.get(name) for name in RUN_FILTERS}))
        with self._workspace.output(yes) as output:
            with output.open(path) as out:
                job.export_batch(out, budget, retry_failed)
            if not job.summary.runs:
                output.discard()
        return job.summary

    def import_batch(self, paths: PathLike | Sequence[PathLike]) -> JudgeSummary:
        """Stores a Batch's replies and the labels that follow. `requests` then counts those of the next round."""
        self._workspace.database.check_writable()
        return resume_jobs(self._workspace.ready(), *store_output(self._workspace, paths))

    def discover(self, judge_model: str, judge_url: str, **options: Any) -> DiscoverySummary:
        """Groups a blind judge's descriptions into categories. It is `Atlas.discovery.run`; see there for the rest."""
        return Discovery(self._workspace).run(judge_model, judge_url, **options)
