"""`Atlas.review`: queues of runs, and a person's labels on them. Every call is saved at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection as Connection

from atlas_core.annotation.review import cell_runs, disagreement_runs
from atlas_core.annotation.sampler import draw_for_queue, queue_scope
from atlas_core.errors import UsageError
from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.ingest.workspace import Workspace
from atlas_core.records import IMPACTS, Impact, Label
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring import population, reviews
from atlas_core.scoring.browse import RunFilter
from atlas_core.scoring.defaults import default_taxonomy, of_cell, with_taxonomy
from atlas_core.scoring.lookup import category_columns
from atlas_core.scoring.population import Population
from atlas_core.scoring.reviews import Entry, Progress
from atlas_core.scoring.scope import Scope
from atlas_core.stats.estimators import MIN_TASKS
from atlas_core.store import catalogue, review_queues
from atlas_core.store.review_actions import (
    AlreadyApplied,
    RunReview,
    claim_action,
    has_finding,
    last_action,
    put_vote,
    record_action,
    reviewable_key,
)
from atlas_core.store.review_queues import Queue
from atlas_core.store.reviewers import add_reviewer, stored_name
from atlas_core.store.samples import Sample
from atlas_core.taxonomy import UNEXPLAINED, Taxonomy

__all__ = ["AlreadyApplied", "Entry", "Population", "Progress", "Queue", "Review"]

_NO_RUNS = "None of the selected runs can be reviewed. Widen the filters, or get their transcripts with `atlas fetch`."


def _taxonomy(connection: Connection, name: str) -> Taxonomy:
    known = catalogue.stored_taxonomies(connection)
    if name not in known:
        raise UsageError(f"There is no taxonomy {name!r}. Choose from: {', '.join(known)}.")
    return known[name]


def _title(start: str, request: Request) -> str:
    parts = [start, *(", ".join(values) for name in RUN_FILTERS if (values := getattr(request, name)))]
    if request.among != "all":
        parts.append(f"{request.among} runs")
    return " · ".join(parts)


class Review:
    """`**options` are filters and `taxonomy`. Work in a `queue` is in that queue's taxonomy."""

    strata = tuple(population.STRATA)
    min_tasks = MIN_TASKS  # the reviewed tasks of a system that a corrected interval needs

    def __init__(self, workspace: Workspace, action_id: str | None = None) -> None:
        self._workspace, self._action_id = workspace, action_id

    def once(self, action_id: str) -> "Review":
        """For one change that may be asked for again, as by a browser: every repeat raises AlreadyApplied."""
        return Review(self._workspace, action_id)

    @contextmanager
    def _write(self) -> Iterator[Connection]:
        with self._workspace.ready().write() as connection:
            if self._action_id:
                claim_action(connection, self._action_id)
            yield connection

    def _put_queue(self, kind: str, title: str, request: Request, sample: Sample) -> Queue:
        if not sample.size:
            raise UsageError(_NO_RUNS)
        with self._write() as connection:
            taxonomy = _taxonomy(connection, request.taxonomy or default_taxonomy(Scope(connection, request))).name
            return review_queues.put_queue(connection, kind, _title(title, request), taxonomy, sample)

    def population(self, **options: Any) -> Population:
        """How many of the selected runs a random queue can draw, and why not the others."""
        with self._workspace.scope(Request.of(**options)) as scope:
            return population.population(queue_scope(with_taxonomy(scope)))

    def random_queue(self, size: int = 20, *, seed: int = 0, strata: Sequence[str] = (), **options: Any) -> Queue:
        """A seeded sample. `strata` are any of system, outcome and flagged; each stratum gets as many runs.

        With a `labeller`, or in a question's taxonomy, it is drawn from the runs that the labeller checked.
        """
        request, strata = Request.of(**options), [strata] if isinstance(strata, str) else strata
        with self._workspace.scope(request) as scope:
            scope = queue_scope(with_taxonomy(scope))
            sample = draw_for_queue(scope, size, seed, strata)
        by = f", by {' and '.join(strata)}" if strata else ""
        of = ""
        if checked_by := scope.within_values.get("checked_by"):
            of = f"{reviews.CHECKED_BY}{checked_by}"
            if not sample.run_keys:
                raise UsageError(
                    f"{checked_by} checked no selected run with a transcript in the taxonomy {scope.request.taxonomy}. "
                    "Choose another labeller or taxonomy, or get the transcripts with `atlas fetch`."
                )
        return self._put_queue("random", f"Random sample (seed {seed}{by}){of}", request, sample)

    def disagreement_queue(self, **options: Any) -> Queue:
        """The runs on which the labellers `a` and `b` differ."""
        request = replace(Request.of(**options), among="all")
        with self._workspace.scope(request) as scope:
            runs, (a, b) = disagreement_runs(with_taxonomy(scope))
        return self._put_queue("disagreements", f"Where {a} and {b} differ", request, runs)

    def reviewable(self, narrowing: dict[str, Any], **options: Any) -> int:
        """How many runs `cell_queue` would hold."""
        with self._workspace.scope(Request.of(**options)) as scope:
            cell = RunFilter(**narrowing)
            return cell_runs(of_cell(with_taxonomy(scope), cell), cell).size

    def cell_queue(self, code: str | None = None, *, narrowing: dict[str, Any] | None = None, **options: Any) -> Queue:
        """The runs that `labeller` flagged with `code`. `narrowing` holds further fields of `browse.RunFilter`."""
        request, cell = Request.of(**options), RunFilter(**{"code": code, **(narrowing or {})})
        with self._workspace.scope(request) as scope:
            scope = of_cell(with_taxonomy(scope), cell)
            runs, request = cell_runs(scope, cell), replace(request, labeller=scope.request.labeller)
            names = dict(category_columns(scope).to_numpy()) | UNEXPLAINED
        mode = FAILURE_MODES[cell.mode].name if cell.mode in FAILURE_MODES else cell.mode
        category = names.get(cell.code, cell.code)
        words = [cell.system, mode, category, cell.finding, cell.outcome, cell.task_id and f"task {cell.task_id}"]
        return self._put_queue("cell", f"Cell: {', '.join(filter(None, words)) or 'all runs'}", request, runs)

    def extend(self, queue: int, more: int, *, beyond: int | None = None) -> Queue:
        """Adds the next runs of the same draw. With `beyond`, the size to count from, a repeat adds no more."""
        if more < 1:
            raise UsageError(f"A queue cannot take {more} runs. Ask for 1 or more.")
        with self._write() as connection:
            size = review_queues.get_queue(connection, queue).size if beyond is None else beyond
            return review_queues.resize(connection, queue, size + more)

    def queues(self) -> pd.DataFrame:
        with self._workspace.scope() as scope:
            return reviews.queues(scope)

    def reviewer(self, typed: str) -> str:
        """The name as it is stored. A UsageError if nobody can review under it."""
        with self._workspace.ready().read() as connection:
            return stored_name(connection, typed)

    def progress(self, queue: int, reviewer: str) -> Progress:
        with self._workspace.scope() as scope:
            return reviews.progress(scope, queue, reviewer)

    def next_run(self, queue: int, reviewer: str) -> str | None:
        return self.progress(queue, reviewer).next_run

    @contextmanager
    def _run_review(self, reviewer: str, run_id: str, queue: int | None, taxonomy: str) -> Iterator[RunReview]:
        with self._write() as connection:
            key = reviewable_key(connection, run_id)
            if queue is not None:
                taxonomy = review_queues.taxonomy_if_queued(connection, queue, key) or ""
                if not taxonomy:
                    raise UsageError(f"Queue {queue} does not hold the run {run_id!r}. Review it with no queue.")
            taxonomy = taxonomy or default_taxonomy(Scope(connection, Request(include_flawed=True), f"run_key = {key}"))
            yield RunReview(connection, add_reviewer(connection, reviewer), _taxonomy(connection, taxonomy), key, queue)

    def mark(
        self,
        reviewer: str,
        run_id: str,
        code: str,
        *,
        step: int | None = None,
        impact: Impact | None = None,
        note: str | None = None,
        queue: int | None = None,
        taxonomy: str = "",
    ) -> None:
        """Labels a step, or with no `step` the whole run. No rate counts the run until it is finished.

        A label that is there keeps the impact and note that are not given. A new one is partial by default.
        """
        if impact not in (None, *IMPACTS):
            raise UsageError(f"The impact cannot be {impact!r}. Choose from: {', '.join(IMPACTS)}.")
        with self._run_review(reviewer, run_id, queue, taxonomy) as review:
            review.add_label(code, step, impact, note)

    def unmark(
        self,
        reviewer: str,
        run_id: str,
        code: str,
        *,
        step: int | None = None,
        queue: int | None = None,
        taxonomy: str = "",
    ) -> None:
        with self._run_review(reviewer, run_id, queue, taxonomy) as review:
            review.remove_label(code, step)

    def finish(
        self,
        reviewer: str,
        run_id: str,
        *,
        judged: bool = True,
        note: str = "",
        queue: int | None = None,
        taxonomy: str = "",
    ) -> None:
        """Says that nothing is wrong beyond its labels, or with `judged=False` that the run cannot be judged."""
        with self._run_review(reviewer, run_id, queue, taxonomy) as review:
            review.close(judged, note)

    def skip(self, reviewer: str, run_id: str, queue: int, note: str = "") -> None:
        """Moves a run to the end of the queue."""
        with self._run_review(reviewer, run_id, queue, "") as review:
            review.skip(note)

    def undo(self, reviewer: str, queue: int | None = None, *, expected: str | None = None) -> str | None:
        """Takes back the reviewer's last action in this queue, and returns its run's id.

        `expected` is a `Progress.last_action_id`. If that is no longer the last action, nothing is taken back.
        """
        with self._write() as connection:
            if not (action := last_action(connection, stored_name(connection, reviewer), queue)):
                return None
            if expected not in (None, action["identity"]):
                raise UsageError("You have worked on this queue in another tab since. Undo again to take that back.")
            taxonomy = _taxonomy(connection, action["taxonomy"])
            RunReview(connection, action["reviewer"], taxonomy, action["run_key"], queue).undo(action)
            return str(action["run_id"])

    def reveal(self, reviewer: str, run_id: str) -> None:
        """Records that the reviewer saw other labellers' answers. It cannot be undone."""
        with self._write() as connection:
            record_action(connection, "reveal", reviewable_key(connection, run_id), add_reviewer(connection, reviewer))

    def confirm(self, reviewer: str, run_id: str, label: Label, confirmed: bool | None = True) -> None:
        """Confirms one of `Atlas.run(run_id).labels`, rejects it (False), or takes that back (None)."""
        with self._write() as connection:
            key, name = reviewable_key(connection, run_id), add_reviewer(connection, reviewer)
            if name == label.labeller:
                raise UsageError("That finding is your own. Change it on the Review page.")
            if not has_finding(connection, key, label):
                raise UsageError(f"The run {run_id!r} has no such finding by {label.labeller}. Load it again.")
            put_vote(connection, key, name, label, confirmed)

    def votes(self, run_id: str) -> dict[tuple[str, str], dict[str, bool]]:
        """The confirmations of a run's findings: by labeller and finding id, then by reviewer."""
        with self._workspace.scope() as scope:
            return reviews.votes(scope, run_id)

    def notes(self, run_id: str) -> list[tuple[str, str]]:
        """The reviewers who finished this run with a note, each with that note."""
        with self._workspace.scope() as scope:
            return reviews.notes(scope, run_id)

    def tally(self, **options: Any) -> pd.DataFrame:
        """The share of each labeller's findings that each reviewer confirmed. It is not a random sample."""
        with self._workspace.scope(Request.of(**options)) as scope:
            return reviews.tally(scope)
