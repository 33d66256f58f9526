"""Stores and removes questions. They have no table of their own: see `atlas_core/question.py`."""

from duckdb import DuckDBPyConnection as Connection

from atlas_core.errors import UsageError
from atlas_core.question import Question, Wordings, question_of
from atlas_core.store import catalogue
from atlas_core.store.review_queues import update_sample
from atlas_core.store.verdicts import remove_verdicts
from atlas_core.taxonomy import QUESTION_PREFIX

_WITH_TAXONOMY = (
    *("stored_labels", "stored_checks", "judge_failures", "sample_members", "review_actions", "review_votes"),
    "categories",
)


def asked(connection: Connection) -> dict[str, tuple[Question, str]]:
    """By labeller, the question that it answers and its model, in the order of the versions."""
    found = {name: each for name, x in catalogue.stored_labellers(connection).items() if (each := question_of(x))}
    return dict(sorted(found.items(), key=lambda item: item[1][0].version))


def wordings(connection: Connection) -> Wordings:
    """An export leaves out labellers with no answers. A question that is left with none has its category's wording."""
    versions: dict[str, dict[int, str]] = {}
    for question, _ in asked(connection).values():
        versions.setdefault(question.name, {})[question.version] = question.wording
    categories = [
        t.categories[0] for n, t in catalogue.stored_taxonomies(connection).items() if n.startswith(QUESTION_PREFIX)
    ]
    return {each.code: versions.get(each.code) or {1: each.definition} for each in categories}


def put_question(connection: Connection, question: Question, model: str) -> None:
    """Reviewers are shown the latest wording."""
    versions = wordings(connection).get(question.name, {})
    if versions.get(question.version, question.wording) != question.wording:
        raise UsageError(f"Version {question.version} of {question.name} now has another wording. Ask yours again.")
    catalogue.put_labellers(connection, [question.as_labeller(model)])
    if question.version >= max(versions, default=0):
        catalogue.put_taxonomy(connection, question.as_taxonomy())


def remove_answer(connection: Connection, question: Question, reviewer: str, key: int) -> None:
    """Takes back all that a person said of this question on one run."""
    remove_verdicts(connection, [(key, reviewer, question.taxonomy)])
    for table in ("review_actions", "review_votes"):
        whose = "(run_key, reviewer, taxonomy) = (?, ?, ?)"
        connection.execute(f"DELETE FROM {table} WHERE {whose}", [key, reviewer, question.taxonomy])
    update_sample(connection, reviewer, question.taxonomy)


def remove_question(connection: Connection, question: Question) -> None:
    """With all its versions and everyone's answers. The model's replies were paid for, and stay."""
    labellers = [name for name, (each, _) in asked(connection).items() if each.name == question.name]
    connection.execute("DELETE FROM labellers WHERE list_contains(?, name)", [labellers])
    connection.execute("DELETE FROM research_analyses WHERE list_contains(?, labeller)", [labellers])
    for table in (*_WITH_TAXONOMY, "review_queues"):
        connection.execute(f"DELETE FROM {table} WHERE taxonomy = ?", [question.taxonomy])
    connection.execute("DELETE FROM judge_requests WHERE (settings ->> 'taxonomy') = ?", [question.taxonomy])
    connection.execute("DELETE FROM taxonomies WHERE name = ?", [question.taxonomy])
