"""One judge's work on the drawn runs: at an endpoint, as a dry run, or through Batch files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import msgspec

from atlas_core.annotation.judges import batch, engine
from atlas_core.annotation.judges.base import Judge
from atlas_core.annotation.judges.reply_cache import ReplyCache
from atlas_core.annotation.judges.requester import ChatRequest
from atlas_core.annotation.judges.sender import Sender
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.summary import JudgeSummary
from atlas_core.annotation.sampler import Chances, in_judging_order
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.store import catalogue
from atlas_core.store import judges as store
from atlas_core.store.database import Database
from atlas_core.store.rows import Row
from atlas_core.taxonomy import built_in_taxonomies
from atlas_core.text import counted


def create_judge(database: Database, name: str, settings: Settings) -> Judge:
    from atlas_core.annotation.judges.registry import judge_named

    kind = judge_named(name)
    with database.read() as connection:
        return kind(settings, built_in_taxonomies() | catalogue.stored_taxonomies(connection))


@dataclass
class Job:
    """Each method adds its counts to `summary`."""

    database: Database
    judge: Judge
    chances: Chances
    summary: JudgeSummary

    def run(self, sender: Sender, threads: int, retry_failed: bool, progress: Progress) -> None:
        replies, summary = ReplyCache(self.database, sender, retry_failed), self.summary
        replies.withdraw = partial(engine.withdraw_verdict, self.database, self.judge)
        with self.database.read() as connection:
            ids = store.run_ids(connection, list(self.chances)[:5])
        summary.first_runs = [ids[key] for key in self.chances if key in ids]
        for attempts in engine.judge_in_chunks(self.database, self.judge, self.chances, replies, threads, progress):
            engine.store_attempts(self.database, self.judge, attempts, self.chances)
            summary.add_attempts(attempts)
        summary.reused = replies.reused
        summary.add_sent(sender)

    def _unanswered(self, replies: ReplyCache, store_results: bool) -> Iterator[tuple[int, ChatRequest]]:
        """Judges as far as stored replies allow, and yields each request that is left, with its run's key."""
        replies.withdraw = partial(engine.withdraw_verdict, self.database, self.judge) if store_results else None
        for attempts in engine.judge_in_chunks(self.database, self.judge, self.chances, replies, 1, no_progress):
            if store_results:
                engine.store_attempts(self.database, self.judge, attempts, self.chances)
            self.summary.add_attempts(attempts)
            for key, attempt in attempts.items():
                for request in attempt.unanswered:
                    yield key, request
        self.summary.reused = replies.reused
        if self.summary.requests and self.judge.later_requests:
            self.summary.notes.append(self.judge.later_requests)

    def count_unanswered(self, replies: ReplyCache, store_results: bool) -> None:
        seen = set()
        for _, request in self._unanswered(replies, store_results):
            if request.id not in seen:
                seen.add(request.id)
                self.summary.add_planned(request, self.judge.settings.reply_tokens)

    def export_batch(self, out: BinaryIO, budget: int | None, retry_failed: bool) -> None:
        job = {"judge": self.judge.name, "settings": msgspec.json.encode(self.judge.settings).decode()}
        rows, writer = [], batch.RequestWriter(out, self.summary, self.judge.settings.reply_tokens, budget)
        for key, request in self._unanswered(ReplyCache(self.database, retry_failed=retry_failed), store_results=True):
            if not writer.add(request):
                break
            rows.append({**job, "request": request.id, "run_key": key, "chance": self.chances[key]})
        with self.database.write() as connection:
            store.put_requests(connection, rows)


def resume_jobs(database: Database, output: batch.BatchOutput, rows: Sequence[Row]) -> JudgeSummary:
    """Goes on with each job that exported one of these requests, whose replies are stored by now."""
    summary, request_ids = JudgeSummary(), [*output.replies, *output.errors]
    if unknown := len(set(request_ids) - {row["request"] for row in rows}):
        summary.notes.append(f"Left out {counted(unknown, 'line')} whose request this database never exported.")
    jobs: dict[tuple[str, str], Chances] = defaultdict(dict)
    for row in rows:
        jobs[row["judge"], row["settings"]][row["run_key"]] = row["chance"]
    replies = ReplyCache(database, imported=output)
    for (name, settings), chances in jobs.items():
        judge = create_judge(database, name, msgspec.json.decode(settings, type=Settings))
        with database.read() as connection:
            # Runs of earlier rounds may have been waiting for these.
            for row in store.unfinished_runs(connection, name, judge.labeller.name, judge.taxonomies[0].name):
                if msgspec.json.decode(row["settings"], type=Settings) == judge.settings:
                    chances.setdefault(row["run_key"], row["chance"])
            chances = in_judging_order(chances, store.run_ids(connection, list(chances)))
        summary.labellers.append(judge.labeller.name)
        summary.runs += len(chances)
        Job(database, judge, chances, summary).count_unanswered(replies, store_results=True)
    return summary
