"""One discovery: at an endpoint, as a dry run, or through Batch files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import msgspec
import pandas as pd

from atlas_core.annotation.discovery.grouping import Grouping, example_grouping
from atlas_core.annotation.discovery.groups import Groups
from atlas_core.annotation.discovery.induction import Asking, induce, likely_sorting
from atlas_core.annotation.judges import batch
from atlas_core.annotation.judges.chat import BadReply
from atlas_core.annotation.judges.engine import in_threads
from atlas_core.annotation.judges.redaction import WITHHELD
from atlas_core.annotation.judges.reply_cache import ReplyCache
from atlas_core.annotation.judges.requester import ChatRequest, ReplyPending, Requester
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.summary import JudgeSummary
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.records import Record
from atlas_core.scoring.descriptions import described
from atlas_core.scoring.scope import Scope
from atlas_core.store import judges as store
from atlas_core.store.database import Database

_NO_RUN = -1  # in place of a run's key: these requests are about many


class Plan(Record, frozen=True):
    """What a Batch export stores, to go on when its replies come back."""

    settings: Settings
    selection: dict[str, Any]  # fields of a Request


@dataclass
class DiscoverySummary(JudgeSummary):
    """Its `runs` are those with a description, and `failed` counts requests."""

    descriptions: int = 0
    groups: Groups | None = None  # once it is done


def usable_descriptions(scope: Scope) -> pd.DataFrame:
    """Unless labellers are named, the bundled ones give way to the user's own, which they would outnumber."""
    found, example = described(scope), example_grouping()
    if example and not scope.request.labeller and (own := ~found.labeller.isin(example.labellers)).any():
        found = found[own]
    return found[found.description != WITHHELD]


class DiscoveryJob:
    def __init__(self, database: Database, plan: Plan, descriptions: pd.DataFrame) -> None:
        self._database, self.plan, self._descriptions = database, plan, descriptions
        self.summary = DiscoverySummary(runs=descriptions.run_id.nunique(), descriptions=len(descriptions))
        self.grouping: Grouping | None = None
        self._requesters: list[Requester] = []
        self._rounds = 0

    def _ask(self, replies: ReplyCache, asking: Asking) -> Any:
        requester = Requester(self.plan.settings, partial(replies.reply, _NO_RUN))
        self._requesters.append(requester)
        try:
            return requester.ask(*asking)
        except BadReply as error:
            requester.record_failure(error)
        except ReplyPending:
            pass  # the others of its round are still to be tried
        return None

    def _unanswered(self) -> list[ChatRequest]:
        return list({request.id: request for each in self._requesters for request in each.unanswered}.values())

    def advance(
        self, replies: ReplyCache, threads: int = 1, progress: Progress = no_progress, stores: bool = True
    ) -> None:
        """Goes as far as the replies allow. If that is to the end, the grouping replaces the database's last one."""

        def ask_all(askings: Sequence[Asking]) -> list[Any]:
            verb, done = "Sorting the descriptions" if self._rounds % 2 else "Proposing categories", 0
            self._rounds += 1

            def report(note: str) -> None:
                nonlocal done
                done += not note
                progress(done / len(askings), note or f"{verb}: {done:,} of {len(askings):,} requests")

            progress(0, verb)
            tasks = {n: partial(self._ask, replies, asking) for n, asking in enumerate(askings)}
            found = in_threads(tasks, replies.sender, threads, report)
            if self._unanswered():
                raise ReplyPending
            return list(found.values())

        replies.withdraw = (lambda _: None) if stores else None
        try:
            induced = induce(self.plan.settings, list(self._descriptions.description), ask_all)
        except ReplyPending:
            return
        finally:
            failures = [failure for requester in self._requesters for failure in requester.failures]
            self.summary.reused, self.summary.failed = replies.reused, len(failures)
            self.summary.add_failures(failures)
        if induced:
            self.grouping = Grouping.of(induced, self.plan.settings.model, self._descriptions.labeller)
        if failures:
            self.summary.notes.append(f"The first failure was: {failures[0].reason}. The next time asks again.")
        if stores:
            with self._database.write() as connection:
                store.delete_replies(connection, [failure.request for failure in failures if failure.request])
                if self.grouping and self.grouping.categories:
                    store.put_grouping(connection, msgspec.json.encode(self.grouping).decode())

    def count_unanswered(self, with_later: bool = False) -> None:
        """`with_later` adds the requests that are sure to follow the first."""
        settings, requests = self.plan.settings, self._unanswered()
        if with_later and requests and self._rounds == 1:
            later = likely_sorting(settings, list(self._descriptions.description))
            requests += [ChatRequest("", {}, prompt.tokens, prompt.expected_tokens, prompt) for prompt in later]
        for request in requests:
            self.summary.add_planned(request, settings.reply_tokens)

    def export_batch(self, out: BinaryIO, budget: int | None) -> None:
        job = {"judge": batch.DISCOVERY, "settings": msgspec.json.encode(self.plan).decode(), "run_key": _NO_RUN}
        writer = batch.RequestWriter(out, self.summary, self.plan.settings.reply_tokens, budget)
        written = [request for request in self._unanswered() if writer.add(request)]
        with self._database.write() as connection:
            store.put_requests(connection, [job | {"request": request.id, "chance": None} for request in written])
