"""`Atlas.questions`: the questions that `Atlas.judges.ask` has asked, their answers, and people's own."""

from typing import Any

import pandas as pd

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.ingest.workspace import Workspace
from atlas_core.question import Question, latest, resolved
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring import questions as scoring
from atlas_core.store import questions as store
from atlas_core.store.review_actions import RunReview, record_action, reviewable_key
from atlas_core.store.reviewers import add_reviewer, stored_name
from atlas_core.text import counted

__all__ = ["Question", "Questions"]

_ALL_RUNS = Request(include_flawed=True)


class Questions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def resolve(self, question: str = "", name: str = "") -> Question:
        """The name and version that asking this would have. It stores nothing."""
        with self._workspace.ready().read() as connection:
            return resolved(store.wordings(connection), question, name)

    def list(self) -> pd.DataFrame:
        """Each question's latest wording, with the runs `answered`, those answered `yes`, and those `by_people`."""
        with self._workspace.scope(_ALL_RUNS) as scope:
            return scoring.listing(scope)

    def answers(self, name: str, labeller: str = "", reviewer: str = "", **options: Any) -> pd.DataFrame:
        """The model's answers on the selected runs, by default those of the latest version that has any.

        Yes and no take turns in a fixed random order, so the first rows are those to check. `people` has their own
        answer, or with `reviewer` that person's.
        """
        with self._workspace.scope(
            Request.checked("answers", [*RUN_FILTERS, "own_runs", "include_flawed"], options)
        ) as scope:
            question = latest(store.wordings(scope.connection), name)
            own = [each for each, (asked, _) in store.asked(scope.connection).items() if asked.name == question.name]
            if labeller and labeller not in own:
                raise UsageError(f"{labeller!r} is no version of {question.name}. Choose from: {', '.join(own)}.")
            labeller = labeller or scoring.latest_labeller(scope, question)
            table = scoring.answers(scope, question, labeller, reviewer and stored_name(scope.connection, reviewer))
        table.attrs["labeller"] = labeller
        return table

    def answer(self, name: str, reviewer: str, run_id: str, yes: bool | None) -> None:
        """Stores a person's own answer, which holds for every version. None takes it back."""
        if yes not in (True, False, None):
            raise UsageError(f"An answer is True, False or None, not {yes!r}.")
        with self._workspace.ready().write() as connection:
            question = latest(store.wordings(connection), name)
            key, reviewer = reviewable_key(connection, run_id), add_reviewer(connection, reviewer)
            if yes is None:
                store.remove_answer(connection, question, reviewer, key)
                return
            record_action(connection, "reveal", key, reviewer)  # the model's answer was in view
            review = RunReview(connection, reviewer, question.as_taxonomy(), key, None)
            if yes and not review.labels:
                review.add_label(question.code, None, None, None)
            for label in () if yes else tuple(review.labels):
                review.remove_label(label.code, label.step)
            review.close(True, "")

    def versions(self, name: str) -> pd.DataFrame:
        """For each version and model: of the runs `compared` with people's answers, those on which it `agreed`.

        `fixed` and `broken` count changes since the version before, on the runs that both answered, and `change`
        says so in words. Runs on which people differ are `disputed`, and not compared. `failed` counts the
        runs with no valid answer.
        """
        with self._workspace.scope(_ALL_RUNS) as scope:
            return scoring.versions(scope, latest(store.wordings(scope.connection), name).name)

    def forget(self, name: str, *, yes: bool = False) -> None:
        """Removes a question with all its versions and answers, people's too. It needs `yes`."""
        question = self.resolve(name=name)
        if not yes:
            with self._workspace.scope(_ALL_RUNS) as scope:
                people = counted(len(scoring.answered_by_people(scope, question)), "run")
            raise ConfirmationNeeded(
                f"The question {question.name} would be removed with its versions, and people's answers on {people}."
            )
        with self._workspace.ready().write() as connection:
            store.remove_question(connection, question)
