"""Takes a judge through runs, and stores what it finds."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from functools import partial

from msgspec.structs import replace

from atlas_core.judges.asking import Ask, Failure, Question, Waiting
from atlas_core.judges.base import Judge, Judgement
from atlas_core.judges.exchange import BadReply
from atlas_core.judges.replies import Replies
from atlas_core.judges.selection import Chances
from atlas_core.records import Run
from atlas_core.store import catalogue
from atlas_core.store import judges as store
from atlas_core.store.database import Database
from atlas_core.store.judged_runs import add_missing_taxonomies
from atlas_core.store.run_rows import load_runs
from atlas_core.store.verdicts import Verdict, replace_verdicts

RUNS_PER_LOT = 200
INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Attempt:
    judgement: Judgement | None  # None while requests are unanswered
    unanswered: list[Question]
    failures: list[Failure]


def _attempt(judge: Judge, replies: Replies, key: int, run: Run) -> Attempt:
    ask = Ask(judge.settings, partial(replies.reply, key))
    judgement: Judgement | None
    try:
        # What others said of the run, and how it was scored, are taken away before any judge can see them.
        judgement = judge.judge(replace(run, labels=(), checks=(), measures=None, score=None, outcome="unscored"), ask)
    except Waiting:
        judgement = None
    except BadReply as error:
        ask.blame(error)
        judgement = Judgement(failed=True)
    return Attempt(judgement, ask.unanswered, ask.failures)


def _attempt_all(
    judge: Judge, replies: Replies, runs: Mapping[int, Run], threads: int, step: Callable[[str], None]
) -> dict[int, Attempt]:
    with ThreadPoolExecutor(threads) as pool:
        futures = {}
        try:
            for key, run in runs.items():
                futures[key] = pool.submit(_attempt, judge, replies, key, run)
            for future in as_completed(futures.values()):
                future.result()
                step("")
        except BaseException as error:
            if replies.sender:  # the requests under way are paid for, so leaving the pool waits for them
                replies.sender.stop(INTERRUPTED)
            if not (replies.sender and isinstance(error, KeyboardInterrupt)):
                raise
            step("keeping the replies under way")
    return {key: future.result() for key, future in futures.items()}


def attempts(
    database: Database,
    judge: Judge,
    chances: Chances,
    replies: Replies,
    threads: int,
    progress: Callable[[float, str], None],
) -> Iterator[dict[int, Attempt]]:
    """Lot by lot, by run key. It ends early once the sender has stopped."""
    keys, done = list(chances), 0

    def step(note: str) -> None:
        nonlocal done
        done += not note
        progress(done / len(keys), note or f"{done:,} of {len(keys):,} runs")

    for start in range(0, len(keys), RUNS_PER_LOT):
        lot = keys[start : start + RUNS_PER_LOT]
        with database.read() as connection:
            runs = load_runs(connection, lot)
            replies.load(connection, lot)
            judge.prepare(connection, runs)
        yield _attempt_all(judge, replies, {key: runs[key] for key in lot if key in runs}, threads, step)
        if replies.sender and replies.sender.stopped:
            return


def keep(database: Database, judge: Judge, lot: Mapping[int, Attempt], chances: Chances) -> None:
    """Stores the finished runs of a lot in one transaction."""
    judgements = {key: attempt.judgement for key, attempt in lot.items() if attempt.judgement}
    if not judgements:
        return
    name, taxonomy = judge.labeller.name, judge.taxonomies[0].name
    with database.write() as connection:
        add_missing_taxonomies(connection, judge.taxonomies)
        catalogue.put_labellers(connection, [judge.labeller])
        earlier = store.drawn_chances(connection, name, taxonomy, list(judgements))
        verdicts = {}
        for key, judgement in judgements.items():
            # Samples nest, so a run's chance of being in any of them is that of the largest.
            chance = max(chances[key] or 0, earlier.get(key, 0)) or None
            labels = list({label.finding_id: label for label in judgement.labels}.values())
            verdicts[key] = [
                Verdict(check, [label for label in labels if label.taxonomy == check.taxonomy])
                for check in judge.checks(judgement, chance)
            ]
        replace_verdicts(connection, verdicts)
        store.replace_failures(connection, name, taxonomy, {key: [*map(asdict, lot[key].failures)] for key in verdicts})
        judge.store(connection, judgements)
