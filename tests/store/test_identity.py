"""Which incoming runs are new, and what an export keeps."""

import json
from pathlib import Path

from msgspec.structs import replace

from atlas_core import Atlas
from tests.logs import dojo, judged, row, tau, tau2, tau2_run, tau_crash

HELLO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Which order?"}]


def models(atlas):
    return sorted(atlas.sql("SELECT model FROM runs").model)


def test_importing_again_adds_nothing_from_any_path(atlas, load):
    load([tau(0), tau(1)], "a-airline.json")
    before = list(atlas.runs())
    assert load([tau(0), tau(1)], "a-airline.json").changes == {"unchanged": 2}
    assert load([tau(0), tau(1)], "copies/results.json").changes == {"unchanged": 2}
    assert list(atlas.runs()) == before


def test_a_file_that_gained_runs_adds_only_those(load):
    load([tau(0)], "a-airline.json")
    assert load([tau(0), tau(1)], "a-airline.json").changes == {"unchanged": 1, "added": 1}


def test_trials_that_read_alike_stay_apart(atlas, load):
    assert load([tau(trial=0), tau(trial=1)], "a-airline.json").added == 2
    assert load([row(1), row(1)]).added == 2
    assert load([row(1), row(1)]).added == 0


def test_the_same_task_and_trial_in_another_evaluation_is_another_trial(atlas, load):
    load([tau(user_cost=0.1)], "one/a-airline.json")
    load([tau(user_cost=0.2)], "two/a-airline.json")
    assert list(atlas.report("reliability").k) == [1, 2]
    assert atlas.sql("SELECT count(DISTINCT run_id) AS n FROM runs").n[0] == 2


def test_two_models_that_crash_alike_each_keep_their_error(atlas, load):
    load([tau_crash()], "a-airline.json")
    load([tau_crash()], "b-airline.json")
    load([tau_crash(), tau(5)], "c.json", model="c")
    assert models(atlas) == ["a", "b", "c", "c"]


def test_a_flag_corrects_a_name_and_the_correction_lasts(atlas, load):
    load([tau(0)], "a-airline.json")
    (before,) = atlas.runs()
    assert load([tau(0)], "a-airline.json", model="right", yes=True).changes == {"updated": 1}
    assert load([tau(0)], "a-airline.json").changes == {"unchanged": 1}
    (after,) = atlas.runs()
    assert (after.model, after.run_id) == ("right", before.run_id)


def test_a_log_that_grew_updates_its_run_and_makes_other_checks_stale(atlas, load):
    short = judged(1, "unscored", found=["planning"], run_id="r", messages=HELLO)
    load([short])
    longer = row(1, "failure", run_id="r", messages=[*HELLO, {"role": "assistant", "content": "Bye."}])
    assert load([longer]).changes == {"updated": 1}
    assert load([short]).changes == {"unchanged": 1}
    (run,) = atlas.runs()
    assert (len(run.steps), run.outcome) == (2, "failure")
    assert {check.labeller for check in run.checks if check.stale} == {"judge"}
    assert "judge" in {label.labeller for label in run.labels}
    assert atlas.report("signatures", labeller="judge").rate.isna().all()


def test_a_retry_after_an_error_is_another_run(atlas, load):
    load(dojo(turns=[], error="500", utility=False), "a.json")
    load(dojo(), "b.json")
    assert sorted(atlas.sql("SELECT outcome FROM runs").outcome) == ["error", "success"]


def test_a_reused_id_with_other_content_loses_neither_run(atlas, load):
    load([row(1, run_id="1", model="a")])
    load([row(1, run_id="1", model="b")])
    assert models(atlas) == ["a", "b"]


def test_a_run_can_be_in_several_collections_but_only_of_its_own_origin(atlas, load, tmp_path):
    load([row(1)], collection="x")
    load([row(1)], collection="y")
    assert next(atlas.runs(collection="y")).collections == ("x", "y")
    (tmp_path / "s.jsonl").write_text(json.dumps(row(2, origin="synthetic")))
    assert "cannot join" in atlas.import_runs(tmp_path / "s.jsonl", collection="x").refused[0][1]


def test_export_and_import_lose_nothing(atlas, load, tmp_path):
    taxonomy = 'name = "mine"\nsource = "me"\n[[categories]]\ncode = "odd"\nname = "Odd"\ndefinition = "Odd."'
    (tmp_path / "mine.toml").write_text(taxonomy)
    load([tau(0, reward=0.0, outputs=["42"]), tau_crash(1)], "a-airline.json", collection="c")
    load([tau(0, user_cost=1)], "b-airline.json")
    load(tau2([tau2_run(duration=2.0)], temperature=0.0), "two.json")
    load(dojo(attack="direct"), "dojo.json")
    atlas.add_taxonomy(tmp_path / "mine.toml")
    load([judged(1, found=["odd"], codes=["odd"], taxonomy="mine", messages=HELLO, details={"n": [1, 2.5, None]})])
    assert atlas.export(tmp_path / "one.jsonl") == 6
    second = Atlas(tmp_path / "second.duckdb")
    assert second.import_runs(tmp_path / "one.jsonl").added == 6
    second.export(tmp_path / "two.jsonl")
    assert list(second.runs()) == [replace(run, source=Path(run.source).name) for run in atlas.runs()]
    assert (tmp_path / "two.jsonl").read_bytes() == (tmp_path / "one.jsonl").read_bytes()
    assert atlas.import_runs(tmp_path / "one.jsonl").changes == {"unchanged": 6}
    assert second.import_runs(tmp_path / "a-airline.json", collection="c").changes == {"unchanged": 2}


def exported(atlas):
    return [json.loads(line) for line in atlas.export_lines()][1:]


def test_an_edited_export_is_not_taken_for_the_original(atlas, load):
    load([tau()], "a-airline.json")
    (record,) = exported(atlas)
    assert load([record | {"model": "b"}]).added == 1


def test_labels_added_to_an_export_join_their_run_and_a_persons_are_never_removed(atlas, load):
    load([tau()], "a-airline.json")
    (record,) = exported(atlas)
    header = {"atlas_format": 1, "labellers": [{"name": "ann", "kind": "person"}]}

    def with_labels(by, found):
        verdict = judged(0, found=found, by=by)
        return record | {"checks": verdict["checks"], "labels": [x | {"step": 1} for x in verdict["labels"]]}

    for by in ("ann", "judge"):
        assert load([header, with_labels(by, ["planning"])]).changes == {"updated": 1}
        load([header, with_labels(by, [])])
    labels = atlas.sql("SELECT labeller, step, message, call FROM labels")
    assert labels.values.tolist() == [["ann", 1, 2, 0]]


def test_a_flag_takes_no_run_from_another_file(atlas, load):
    for model, failed in (("first", 0), ("second", 1)):
        load([row(n, "failure" if n == failed else "success", model="agent") for n in range(5)], model=model)
    assert atlas.report("outcomes")[["model", "runs"]].values.tolist() == [["first", 5], ["second", 5]]


def test_a_flag_corrects_a_file_that_has_grown_meanwhile(atlas, load):
    load([row(1), row(2)])
    assert load([row(1), row(2), row(3)], model="right", yes=True).changes == {"updated": 2, "added": 1}


def test_neither_order_nor_a_subset_nor_writing_1_for_1_0_adds_a_run(atlas, load):
    rows = [row(1, outcome, model, score=1.0) for model in "ab" for outcome in ("success", "failure")]
    load(rows)
    for again in (rows[::-1], rows[3:], [record | {"score": 1} for record in rows]):
        assert load(again).added == 0
    assert load(json.loads(json.dumps(exported(atlas)).replace("1.0,", "1,"))).added == 0


def test_a_longer_run_under_another_condition_is_another_run(load):
    load([row(1, "failure", run_id="r", condition="short", messages=HELLO[:1])])
    assert load([row(1, run_id="r", condition="long", messages=HELLO)]).added == 1


def test_a_transcript_completes_its_row(load):
    load([row(1, trial=0), row(2, "failure", trial=0)])
    changes = load([row(n, trial=0, messages=HELLO) for n in (1, 2)]).changes
    assert changes == {"completed": 1, "added": 1}


def test_a_poorer_copy_changes_nothing_and_a_richer_one_fills_in(atlas, load):
    task = {"id": "1", "user_scenario": {"instructions": "Call."}, "evaluation_criteria": {"actions": []}}
    whole = tau2([tau2_run()], tasks=[task])
    load(whole["simulations"], "bare.json")
    assert load(whole, "whole.json").changes == {"updated": 1}
    (before,) = atlas.runs()
    assert (before.model, before.measures.needs_action) == ("model-x", False)
    assert load(whole["simulations"], "bare.json").changes == {"unchanged": 1}


def test_a_persons_second_pass_adds_to_the_first(atlas, load, tmp_path):
    header = {"atlas_format": 1, "labellers": [{"name": "ann", "kind": "person"}]}
    for code in ("planning", "hallucination"):
        load([header, judged(1, found=[code], codes=[code], by="ann")])
    assert atlas.report("signatures", labeller="ann").rate.sum() == 2
    atlas.export(tmp_path / "out.jsonl")
    assert Atlas(tmp_path / "second.duckdb").import_runs(tmp_path / "out.jsonl").added == 1


def test_details_lose_only_secrets(atlas, load):
    kept = {"secretary": "Ann", "baseline": "sk-learn-baseline-v2", "password_reset_mail": "Hello", "max_tokens": 5}
    load([row(1, details=kept | {"settings": {"api_key": "abc"}})])
    assert next(atlas.runs()).details == kept | {"settings": {"api_key": "[removed]"}}


def test_a_task_stays_flawed_under_a_corrected_name(atlas, load):
    load([row(1), row(2, "failure")])
    atlas.mark_flawed("b", "default", "2")
    load([row(1), row(2, "failure")], suite="right", yes=True)
    assert atlas.report("outcomes", suite="right").runs[0] == 1


def test_a_users_id_that_looks_like_a_sessions_replaces_nothing(atlas, load):
    load([row(1, run_id="session-1")], "first.jsonl")
    load([row(2, "failure", run_id="session-1")], "second.jsonl")
    assert sorted(atlas.sql("FROM runs").task_id) == ["1", "2"]
