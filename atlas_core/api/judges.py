"""`Atlas.judges`: run a model judge, price it first, or take it through Batch files."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from atlas_core.annotation.judges import batch, engine
from atlas_core.annotation.judges.asking import Question
from atlas_core.annotation.judges.base import Judge
from atlas_core.annotation.judges.endpoint import Endpoint
from atlas_core.annotation.judges.replies import Replies
from atlas_core.annotation.judges.sender import Sender
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.summary import JudgeSummary
from atlas_core.annotation.sampler import Chances, JudgeDraw, draw_for_judge, in_judging_order
from atlas_core.errors import InputError, UsageError
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.store import catalogue
from atlas_core.store import judges as store
from atlas_core.taxonomy import built_in_taxonomies
from atlas_core.text import counted

_SETTINGS = [name for name in Settings.__struct_fields__ if name != "model"]


class Judges:
    """`judge` is a judge's name, and `judge_model` the model that answers. `**options` are the usual filters,
    `among`, `sample`, `run` (ids), and the fields of `Settings`, such as `taxonomy` and `context`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _judge(self, name: str, settings: Settings) -> Judge:
        from atlas_core.annotation.judges.registry import judge_named

        kind = judge_named(name)
        with self._workspace.ready().read() as connection:
            return kind(settings, built_in_taxonomies() | catalogue.stored_taxonomies(connection))

    def _job(self, name: str, model: str, options: dict[str, Any]) -> tuple[Judge, JudgeDraw, JudgeSummary]:
        given = {key: value for key in _SETTINGS if (value := options.pop(key, None)) is not None}
        sample, ids = options.pop("sample", None), options.pop("run", None) or ()
        judge = self._judge(name, Settings(model or "", **given))
        with self._workspace.scope(Request.checked("a judge", [*RUN_FILTERS, "among"], options)) as scope:
            draw = draw_for_judge(scope, sample, judge.eligible, [ids] if isinstance(ids, str) else ids)
        return judge, draw, JudgeSummary([judge.labeller.name], len(draw.chances), draw.ineligible)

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
        **options: Any,
    ) -> JudgeSummary:
        """Judges the selected runs at an endpoint. After a stop, the same call goes on where it ended."""
        if not judge_url:
            raise UsageError("Name an endpoint with --judge-url, or use --dry-run or --export-batch. Nothing was sent.")
        self._workspace.database.check_writable()
        with closing(Endpoint(judge_url, timeout, retries)) as endpoint:
            chosen, draw, summary = self._job(judge, judge_model, options)
            database, sender = self._workspace.ready(), Sender(endpoint, budget)
            replies = Replies(database, sender, retry_failed)
            engine.record_sample(database, chosen, draw.sample)
            for lot in engine.attempts(database, chosen, draw.chances, replies, concurrency, progress):
                engine.keep(database, chosen, lot, draw.chances)
                summary.count(lot)
        summary.requests, summary.reused, summary.stopped = sender.sent, replies.reused, sender.stopped
        summary.prompt_tokens, summary.completion_tokens = sender.prompt_tokens, sender.completion_tokens
        if sender.undercounted:
            summary.notes.append(
                f"The endpoint counted far fewer tokens than were sent in {counted(sender.undercounted, 'request')}. "
                "If it cuts long requests, as Ollama does, give --context its true limit."
            )
        return summary

    def _unanswered(
        self, judge: Judge, chances: Chances, replies: Replies, summary: JudgeSummary, keep: bool
    ) -> Iterator[tuple[int, Question, bool]]:
        """Goes as far as stored replies allow. Gives each run key and request left, and whether that is new."""
        database, seen = self._workspace.ready(), set()
        for lot in engine.attempts(database, judge, chances, replies, 1, no_progress):
            if keep:
                engine.keep(database, judge, lot, chances)
            summary.count(lot)
            for key, attempt in lot.items():
                for question in attempt.unanswered:
                    if new := question.id not in seen:
                        seen.add(question.id)
                        summary.plan(question, judge.settings.reply_tokens)
                    yield key, question, new
        summary.reused = replies.reused
        if seen and judge.later_requests:
            summary.notes.append(judge.later_requests)

    def dry_run(self, judge: str, judge_model: str, *, retry_failed: bool = False, **options: Any) -> JudgeSummary:
        """Counts the requests and tokens still to be paid for. It sends and stores nothing."""
        chosen, draw, summary = self._job(judge, judge_model, options)
        replies = Replies(self._workspace.ready(), retry_failed=retry_failed)
        for _ in self._unanswered(chosen, draw.chances, replies, summary, keep=False):
            pass
        return summary

    def export_batch(
        self,
        judge: str,
        judge_model: str,
        path: PathLike,
        *,
        budget: int | None = None,
        retry_failed: bool = False,
        **options: Any,
    ) -> JudgeSummary:
        """Writes the requests that have no stored reply as an OpenAI Batch file: as many as the budget and a file
        allow. After `import_batch`, the same call writes the next round.
        """
        self._workspace.database.check_writable()
        chosen, draw, summary = self._job(judge, judge_model, options)
        replies = Replies(self._workspace.ready(), retry_failed=retry_failed)
        job = {"judge": judge, "settings": msgspec.json.encode(chosen.settings).decode()}
        rows: list[dict[str, Any]] = []
        engine.record_sample(self._workspace.ready(), chosen, draw.sample)
        with self._workspace.writing(Path(path)) as draft, draft.open("wb") as out:
            for key, question, new in self._unanswered(chosen, draw.chances, replies, summary, keep=True):
                line = batch.request_line(question) if new else b""
                if budget is not None and summary.prompt_tokens + summary.most_completion_tokens > budget:
                    summary.stopped = f"one more request could pass the budget of {budget:,} tokens"
                elif summary.requests > batch.MOST_REQUESTS or out.tell() + len(line) > batch.MOST_BYTES:
                    summary.stopped = "a Batch file can hold no more"
                if summary.stopped:
                    summary.plan(question, chosen.settings.reply_tokens, -1)
                    break
                out.write(line)
                rows.append({**job, "request": question.id, "run_key": key, "chance": draw.chances[key]})
            with self._workspace.ready().write() as connection:
                store.put_requests(connection, rows)
        return summary

    def import_batch(self, paths: PathLike | Sequence[PathLike]) -> JudgeSummary:
        """Stores a Batch's replies and the labels that follow. `requests` then counts those of the next round."""
        self._workspace.database.check_writable()
        files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        output = batch.BatchOutput()
        for read in map(batch.read_output, files):
            output.replies |= read.replies
            output.errors |= read.errors
        names, database, summary = [*output.replies, *output.errors], self._workspace.ready(), JudgeSummary()
        with database.write() as connection:
            rows = store.exported_requests(connection, names)
            if not rows:
                raise InputError(f"{files[0]} answers no request that {database.path} exported. Check --db.")
            # A good reply stays, so that importing an older file undoes no retry.
            settled = store.answered_requests(connection) - store.rejected_requests(connection)
            owners = {row["request"]: row["run_key"] for row in rows if row["request"] not in settled}
            store.put_replies(connection, {n: (owners[n], r.row()) for n, r in output.replies.items() if n in owners})
        if strangers := len(set(names) - {row["request"] for row in rows}):
            summary.notes.append(f"Left out {counted(strangers, 'line')} whose request this database never exported.")
        jobs: dict[tuple[str, str], Chances] = defaultdict(dict)
        for row in rows:
            jobs[row["judge"], row["settings"]][row["run_key"]] = row["chance"]
        replies = Replies(database, errors=output.errors)
        for (name, settings), answered in jobs.items():
            judge = self._judge(name, msgspec.json.decode(settings, type=Settings))
            with database.read() as connection:
                job = (name, settings, judge.labeller.name, judge.taxonomies[0].name)
                held = store.unsettled_runs(connection, *job) if judge.later_requests else []
                chances = {row["run_key"]: row["chance"] for row in held} | answered
                chances = in_judging_order(chances, store.run_ids(connection, list(chances)))
            summary.labellers.append(judge.labeller.name)
            summary.runs += len(chances)
            for _ in self._unanswered(judge, chances, replies, summary, keep=True):
                pass
        return summary
