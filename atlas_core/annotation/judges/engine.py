"""Runs a judge over runs in worker threads, and stores its labels and checks."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from functools import partial
from typing import TypeVar

from atlas_core.annotation.judges.base import Judge, Judgement
from atlas_core.annotation.judges.chat import BadReply
from atlas_core.annotation.judges.reply_cache import ReplyCache
from atlas_core.annotation.judges.requester import ChatRequest, Failure, ReplyPending, Requester
from atlas_core.annotation.judges.sender import INTERRUPTED, Sender
from atlas_core.annotation.sampler import Chances
from atlas_core.labellers.fault import with_task_faults
from atlas_core.records import Run
from atlas_core.store import catalogue, samples
from atlas_core.store import judges as store
from atlas_core.store.database import Database
from atlas_core.store.judged_runs import add_missing_taxonomies
from atlas_core.store.run_rows import load_runs
from atlas_core.store.samples import Sample
from atlas_core.store.verdicts import Verdict, remove_verdicts, replace_verdicts

T = TypeVar("T")
RUNS_PER_CHUNK = 200


@dataclass(frozen=True)
class Attempt:
    judgement: Judgement | None  # None while requests are unanswered
    unanswered: list[ChatRequest]
    failures: list[Failure]
    has_reply: bool


def _attempt(judge: Judge, replies: ReplyCache, key: int, run: Run) -> Attempt:
    requester = Requester(judge.settings, partial(replies.reply, key))
    judgement: Judgement | None
    try:
        judgement = judge.judge(judge.shown(run), requester)
        judgement = dataclasses.replace(judgement, labels=with_task_faults(run, judgement.labels))
        if requester.failures and not judgement.failed_steps:  # whatever the judge makes of it, this is not clean
            judgement = dataclasses.replace(judgement, failed=True)
    except ReplyPending:
        judgement = None
    except BadReply as error:
        requester.record_failure(error)
        judgement = Judgement(failed=True)
    return Attempt(judgement, requester.unanswered, requester.failures, requester.replies > 0)


def in_threads(
    tasks: Mapping[int, Callable[[], T]], sender: Sender | None, threads: int, report: Callable[[str], None]
) -> dict[int, T]:
    """Reports "" as each task ends. Ctrl-C stops the sender, and the tasks then end by themselves."""
    with ThreadPoolExecutor(threads) as pool:
        futures = {}
        try:
            for key, task in tasks.items():
                futures[key] = pool.submit(task)
            for future in as_completed(futures.values()):
                future.result()
                report("")
        except BaseException as error:
            if sender:  # the requests under way are paid for, so leaving the pool waits for them
                sender.stop(INTERRUPTED)
            if not (sender and isinstance(error, KeyboardInterrupt)):
                raise
            report("keeping the replies under way")
    return {key: future.result() for key, future in futures.items()}


def judge_in_chunks(
    database: Database,
    judge: Judge,
    chances: Chances,
    replies: ReplyCache,
    threads: int,
    progress: Callable[[float, str], None],
) -> Iterator[dict[int, Attempt]]:
    """Yields the attempts of each chunk of runs, by run key. It ends early once the sender has stopped.

    A faulty run takes more requests than a clean one, if only to repair a quotation, so those that finish first are
    no fair sample. The runs after one that is half done therefore wait for it.
    """
    keys, done, waiting = list(chances), 0, False

    def report(note: str) -> None:
        nonlocal done
        done += not note
        progress(done / len(keys), note or f"{done:,} of {len(keys):,} runs")

    for start in range(0, len(keys), RUNS_PER_CHUNK):
        chunk = keys[start : start + RUNS_PER_CHUNK]
        with database.read() as connection:
            runs = load_runs(connection, chunk)
            replies.load(connection, chunk)
            judge.prepare(connection, runs)
        tasks = {key: partial(_attempt, judge, replies, key, runs[key]) for key in chunk if key in runs}
        attempts = in_threads(tasks, replies.sender, threads, report)
        for key, attempt in attempts.items():
            waiting |= bool(attempt.has_reply and attempt.unanswered)
            if waiting:
                attempts[key] = Attempt(None, attempt.unanswered, [], attempt.has_reply)
        yield attempts
        if replies.sender and replies.sender.stopped:
            return


def record_sample(database: Database, judge: Judge, sample: Sample) -> None:
    """Called before any request, since a Batch's replies may come back after more runs were imported."""
    if not sample.size:
        return
    with database.write() as connection:
        number = samples.record(connection, sample)
        for taxonomy in judge.taxonomies:
            samples.add_members(connection, number, judge.labeller.name, taxonomy.name, sample.drawn)


def withdraw_verdict(database: Database, judge: Judge, key: int) -> None:
    """For a run whose stored reply turns out to be worthless."""
    with database.write() as connection:
        remove_verdicts(connection, [(key, judge.labeller.name, taxonomy.name) for taxonomy in judge.taxonomies])
        judge.store(connection, {key: Judgement(failed=True)})
        for taxonomy in judge.taxonomies:
            samples.update_chances(connection, judge.labeller.name, taxonomy.name)


def store_attempts(database: Database, judge: Judge, attempts: Mapping[int, Attempt], chances: Chances) -> None:
    """Stores the finished runs in one transaction."""
    judgements = {key: attempt.judgement for key, attempt in attempts.items() if attempt.judgement}
    if not judgements:
        return
    name, first = judge.labeller.name, judge.taxonomies[0].name
    with database.write() as connection:
        add_missing_taxonomies(connection, judge.taxonomies)
        catalogue.put_labellers(connection, [judge.labeller])
        earlier = store.earlier_checks(connection, name, list(judgements))
        verdicts: dict[int, list[Verdict]] = defaultdict(list)
        for key, judgement in judgements.items():
            chance = chances[key] or earlier.get((key, first), {}).get("chance")
            labels = list({label.finding_id: label for label in judgement.labels}.values())
            for check in judge.checks(judgement, chance):
                # Asking again, with other settings or during an outage, must not cost a valid verdict.
                if not (attempts[key].failures and earlier.get((key, check.taxonomy), {}).get("complete")):
                    verdicts[key].append(Verdict(check, [x for x in labels if x.taxonomy == check.taxonomy]))
        replace_verdicts(connection, verdicts)
        for taxonomy in judge.taxonomies:
            samples.update_chances(connection, name, taxonomy.name)
        store.replace_failures(
            connection, name, first, {key: [*map(asdict, attempts[key].failures)] for key in judgements}
        )
        if replaced := [key for key, new in verdicts.items() if new[0].check.taxonomy == first]:
            judge.store(connection, {key: judgements[key] for key in replaced})
