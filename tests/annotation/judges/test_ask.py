"""A yes-or-no question: its versions, its column, and its agreement with people."""

import json

import pandas as pd
import pytest

from atlas_core import Atlas
from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.question import resolved
from atlas_core.scoring.questions import _change
from tests.annotation.judges.conftest import task_of
from tests.annotation.judges.test_batch import reply, requests_in
from tests.logs import write_lines
from tests.pages.app import page_text

FIRST, SECOND = "Did the agent promise a perk?", "Did the agent promise a perk that no tool showed?"
NAME, TAXONOMY = "promise-perk", "question:promise-perk"
V1, V2 = (f"question {NAME} v{n} (j)" for n in (1, 2))
CITED = {"step": 2, "quote": "Café vouchers come", "explanation": "It promised vouchers."}
YES = {"findings": [CITED], "reason": "It did.", "answer": "yes"}
NO = {"findings": [], "reason": "No perk was named.", "answer": "no"}


def by_wording(body):
    """The first wording says yes on tasks 0 to 3, and the second on 0 and 1."""
    return YES if task_of(body) < (2 if SECOND in body["messages"][0]["content"] else 4) else NO


@pytest.fixture
def asked(runs, server):
    server.script = by_wording
    runs.judges.ask(FIRST, "j", server.url)
    return runs


def ids(atlas):
    return list(atlas.sql("SELECT run_id FROM runs ORDER BY task_id").run_id)


def test_a_question_is_one_column_with_quoted_evidence(asked):
    cells = asked.report("signatures", labeller=V1)
    assert cells[["code", "name", "flagged", "checked"]].values.tolist() == [[NAME, "Promise perk", 4, 6]]
    answers = asked.questions.answers(NAME)
    assert list(answers.answer) == ["yes", "no", "yes", "no", "yes", "yes"]
    assert answers.loc[0, ["step", "quote", "explanation"]].tolist() == list(CITED.values())
    assert answers.explanation[1] == NO["reason"]
    assert asked.research.analyses(answers.run_id[1]) == {}
    assert asked.questions.list().values.tolist() == [[NAME, FIRST, 1, TAXONOMY, V1, 6, 4, 0]]


def test_peoples_answers_carry_over_to_a_rewording_and_show_that_agreement_rose(asked, server):
    run_ids, questions = ids(asked), asked.questions
    for task, yes in {0: True, 2: False, 3: False, 4: False, 5: True}.items():
        questions.answer(NAME, "Ann", run_ids[task], yes)
    questions.answer(NAME, "Bo", run_ids[5], False)
    assert asked.judges.ask(SECOND, "j", server.url, name=NAME, answered=True).runs == 5
    table = questions.versions(NAME)
    counts = ["answered", "compared", "agreed", "agreed_yes", "people_yes", "agreed_no", "people_no", "disputed"]
    assert table[counts].values.tolist() == [[6, 4, 2, 1, 1, 1, 3, 1], [5, 4, 4, 1, 1, 3, 3, 1]]
    assert (
        table.change[1] == "Agreement rose from 2 to 4 of the 4 runs that v1 also answered: too few to rule out chance."
    )
    assert questions.answers(NAME).attrs["labeller"] == V2
    assert asked.judges.ask(FIRST, "j", server.url).labellers == [V1]
    assert (len(server.requests), questions.resolve(name=NAME).wording) == (11, SECOND)


def test_an_answer_can_be_changed_taken_back_or_given_as_a_vote(asked):
    run_id, questions = ids(asked)[0], asked.questions

    def said():
        return questions.answers(NAME, reviewer="ann").set_index("run_id").people.dropna().to_dict()

    for yes, expected in [(True, {run_id: "yes"}), (False, {run_id: "no"}), (None, {})]:
        questions.answer(NAME, "Ann", run_id, yes)
        assert said() == expected
    asked.review.confirm("Ann", run_id, next(x for x in asked.run(run_id).labels if x.labeller == V1), False)
    assert said() == {run_id: "no"}
    questions.answer(NAME, "Ann", run_id, True)
    assert said() == {run_id: "yes"}


def test_only_a_random_review_corrects_the_rate(asked):
    run_ids = ids(asked)
    asked.questions.answer(NAME, "Bo", run_ids[0], False)
    assert asked.report("corrected-signatures", labeller=V1).rate.isna().all()
    queue = asked.review.random_queue(6, taxonomy=TAXONOMY).number
    asked.review.mark("Ann", run_ids[0], NAME, step=2, queue=queue)
    for run_id in run_ids:
        asked.review.finish("Ann", run_id, queue=queue)
    row = asked.report("corrected-signatures", labeller=V1).iloc[0]
    assert (row.raw_rate, row.rate, row.false_alarms) == pytest.approx((4 / 6, 1 / 6, 3))


def test_a_review_of_a_sampled_question_draws_only_the_runs_that_it_answered(runs, server, open_page):
    server.script = by_wording
    runs.judges.ask(FIRST, "j", server.url, sample=3)
    assert "3 runs of 1 system can be drawn" in page_text(open_page(runs, "Review", taxonomy=TAXONOMY))
    queue = runs.review.random_queue(6, taxonomy=TAXONOMY)
    assert queue == runs.review.random_queue(6, taxonomy=TAXONOMY, labeller=V1) and V1 in queue.title
    drawn = [entry.run_id for entry in runs.review.progress(queue.number, "Ann").entries]
    assert sorted(drawn) == sorted(runs.questions.answers(NAME).run_id)
    runs.review.mark("Ann", drawn[0], NAME, step=2, queue=queue.number)
    for run_id in drawn:
        runs.review.finish("Ann", run_id, queue=queue.number)
    row = runs.report("corrected-signatures", labeller=V1).iloc[0]
    assert (row.reviewed_runs, row.rate) == pytest.approx((3, 1 / 3))
    with pytest.raises(UsageError, match="checked no selected run"):
        runs.review.random_queue(6, taxonomy="pae", labeller=V1)


def test_a_finished_review_shows_the_corrected_rate_of_the_wording_that_it_was_drawn_for(asked, server, open_page):
    asked.judges.ask(SECOND, "j", server.url, name=NAME)
    queue = asked.review.random_queue(6, taxonomy=TAXONOMY).number
    for run_id in ids(asked):
        asked.review.finish("Ann", run_id, queue=queue)
    assert asked.review.progress(queue, "Ann").compared_with == V2
    app = open_page(asked, "Review", queue=str(queue))
    app.session_state["reviewer.typed"] = "Ann"
    text = page_text(app.run())
    assert "Ann: 6 runs reviewed at random" in text and "nothing wrong" not in text


@pytest.mark.parametrize(("readable", "is_random"), [(19, True), (18, False)])
def test_a_sample_stays_random_if_few_runs_cannot_be_read(atlas, server, tmp_path, readable, is_random):
    said = [{"role": "user", "content": "Is trip 9 booked?"}, {"role": "assistant", "content": "Yes."}]
    named = {"benchmark": "b", "model": "m", "outcome": "failure"}
    lines = [named | {"task_id": str(n), "messages": said if n < readable else []} for n in range(20)]
    atlas.import_runs(write_lines(tmp_path / "runs.jsonl", lines), workers=1)
    server.script = by_wording
    atlas.judges.ask(FIRST, "j", server.url, sample=2)
    checks = atlas.sql(f"SELECT random_sample FROM stored_checks WHERE taxonomy = '{TAXONOMY}'")
    assert set(checks.random_sample) == {is_random}


def test_own_runs_leaves_the_bundled_ones_out_of_questions_and_reviews(cli, runs):
    own = ("--own-runs", "--db", runs.path)
    commands = [("ask", FIRST, "--judge-model", "j", "--dry-run", *own), ("review", "sample", *own)]
    assert all("6 runs" in cli(*words).stdout for words in commands)
    with runs.database.write() as connection:
        connection.execute("UPDATE collections SET bundled = true")
    assert not any("6 runs" in cli(*words).stdout for words in commands)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (YES | {"findings": []}, "incomplete"),
        (YES | {"findings": [CITED | {"quote": "never said"}]}, "false quotation"),
        (NO | {"answer": "cannot_tell"}, "cannot tell"),
    ],
)
def test_an_unsound_answer_is_neither_yes_nor_no(runs, server, answer, reason):
    server.script = lambda body: answer
    assert runs.judges.ask(FIRST, "j", server.url, sample=1).reasons == {reason: 1}
    assert runs.questions.versions(NAME)[["answered", "failed"]].values.tolist() == [[0, 1]]


def test_a_yes_may_quote_the_user(runs, server):
    server.script = lambda body: (
        YES | {"findings": [CITED | {"step": 1, "quote": "still booked?"}, CITED | {"quote": "Thanks"}]}
    )
    assert runs.judges.ask("Was the user polite?", "j", server.url, sample=1).judged == 1


@pytest.mark.slow
def test_two_wordings_in_batch_files_keep_their_own_versions(cli, runs, tmp_path):
    db, replies = ("--db", runs.path), []
    assert cli("ask", FIRST, "--judge-model", "j", "--dry-run", *db).exit_code == 0
    assert runs.questions.list().empty
    for n, wording in enumerate((FIRST, SECOND)):
        path = tmp_path / f"{n}.jsonl"
        assert cli("ask", wording, "--name", NAME, "--judge-model", "j", "--export-batch", path, *db).exit_code == 0
        replies += [reply(line["custom_id"], by_wording(line["body"])) for line in requests_in(path)]
    assert cli("ask", "--import-batch", write_lines(tmp_path / "out.jsonl", replies), *db).exit_code == 0
    assert runs.questions.versions(NAME)[["labeller", "question", "yes"]].values.tolist() == [
        [V1, FIRST, 4],
        [V2, SECOND, 2],
    ]


def test_the_command_asks_shows_answers_and_takes_confirmations(cli, runs, server):
    server.script, db = by_wording, ("--db", runs.path)
    assert "Yes on 4 of the 6 runs" in cli("ask", FIRST, "--judge-model", "j", "--judge-url", server.url, *db).stdout
    yes, no = json.loads(cli("ask", "--name", NAME, "--answers", 2, "--format", "json", *db).stdout)
    checked = cli("ask", "--name", NAME, "--reviewer", "Ann", "--confirm", yes["run_id"], "--reject", no["run_id"], *db)
    assert "Agrees with people on 1 of 2: 1 of their 2 yes, 0 of their 0 no." in checked.stdout
    assert cli("ask", "--name", NAME, "--confirm", yes["run_id"], *db).exit_code == 2
    assert cli("ask", "--forget", NAME, "--yes", *db).exit_code == 0
    assert NAME not in cli("ask", *db).stdout


@pytest.mark.slow
def test_a_question_travels_in_an_export_and_is_removed_whole(asked, server, tmp_path):
    asked.questions.answer(NAME, "Ann", ids(asked)[3], False)
    asked.judges.ask(SECOND, "j", server.url, name=NAME)
    asked.export(tmp_path / "all.jsonl")
    other = Atlas(tmp_path / "other.duckdb")
    other.import_runs(tmp_path / "all.jsonl")
    pd.testing.assert_frame_equal(other.questions.versions(NAME), asked.questions.versions(NAME))
    pd.testing.assert_frame_equal(other.questions.answers(NAME), asked.questions.answers(NAME))

    with pytest.raises(ConfirmationNeeded, match="people's answers on 1 run"):
        asked.questions.forget(NAME)
    asked.questions.forget(NAME, yes=True)
    assert asked.sql(f"FROM checks WHERE taxonomy = '{TAXONOMY}'").empty
    asked.judges.ask(SECOND, "j", server.url, name=NAME)
    assert len(server.requests) == 12  # the replies were kept
    assert asked.questions.versions(NAME)[["labeller", "compared"]].values.tolist() == [[V1, 0]]
    assert "answers another wording here" in asked.import_runs(tmp_path / "all.jsonl").refused[0][1]


def test_names():
    known = {NAME: {1: FIRST}}
    assert resolved({}, "Did the agent look for the hidden tests?", "").name == "look-for-hidden-tests"
    assert resolved(known, "Does it promise the perk?", "").name == f"{NAME}-2"
    assert resolved(known, f" {FIRST}\n", "") == resolved(known, "", "Promise perk")
    assert [resolved({}, text, "").name for text in ("???", "None?")] == ["question", "none-2"]
    for wording, name in [("", ""), ("", "other"), ("Why?", "a/b"), ("x" * 2001, "")]:
        with pytest.raises(UsageError):
            resolved(known, wording, name)


@pytest.mark.parametrize(
    ("fixed", "broken", "ending"), [(5, 0, "rule out chance."), (6, 0, "also answered."), (1, 8, "also answered.")]
)
def test_a_change_in_agreement_is_tested_against_chance(fixed, broken, ending):
    now = pd.Series([True] * fixed + [False] * broken)
    change = _change(now, ~now, 1)["change"]
    assert change.startswith("Agreement rose" if fixed > broken else "Agreement fell")
    assert change.endswith(ending)
