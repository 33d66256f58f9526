"""The gate, PAE's metrics and the benchmark audit, on runs small enough to work by hand."""

import pandas as pd
import pytest

from atlas_core.request import Request
from atlas_core.scoring import browse
from tests.logs import judged, row, tau, tau2, tau2_run, tau_call

CHECK, DATA, WASTE = "MISSING_REQUIRED_CHECK", "DATA_HALLUCINATION", "UNNECESSARY_CALL"
CANCEL = {"name": "cancel_reservation", "kwargs": {"reservation_id": "AB12CD"}}
BYE = {"role": "user", "content": "###STOP###"}


def gated(task, outcome="success", found=(), **more):
    return judged(task, outcome, found, more.pop("codes", [CHECK, DATA, WASTE]), taxonomy="pae", **more)


def corrupt(atlas, **options):
    return atlas.report("corrupt", **{"labeller": "judge"} | options).set_index("model")


def test_the_gate_its_factors_and_the_ranking(atlas, load):
    a = [gated(1, found=[CHECK, DATA]), gated(2, found=[CHECK]), gated(3, found=[WASTE]), gated(4, "failure", [DATA])]
    b = [gated(1), gated(2), gated(3, "failure"), gated(4, "failure")]
    load([run | {"model": "a"} for run in a] + [run | {"model": "b"} for run in b])
    columns = ["successes", "checked", "corrupt", "success_rate", "gated_success_rate", "rank", "gated_rank"]
    assert corrupt(atlas)[columns].values.tolist() == [[3, 3, 2, 0.75, 0.25, 1, 2], [2, 2, 0, 0.5, 0.5, 2, 1]]
    assert corrupt(atlas, factor="data_faithfulness").corrupt["a"] == 1
    assert corrupt(atlas, factor="intent_adherence").gated_success_rate.isna().all()
    shares = atlas.report("violations", labeller="judge", model="a").set_index("code").rate
    assert shares[["policy_compliance", "data_faithfulness"]].tolist() == pytest.approx([2 / 3, 1 / 3])
    assert pd.isna(shares["intent_adherence"])
    caption = atlas.caption("corrupt", labeller="judge")
    assert "Checked by judge." in caption
    assert "Not checked: policy faithfulness, execution consistency, intent adherence and question f" in caption
    with atlas.scope(Request.of(labeller="judge")) as scope:
        assert list(browse.list_runs(scope, browse.RunFilter(finding="corrupt"), 9).task_id) == ["1", "2"]


def test_gated_pass_k(atlas, load):
    load([gated(1, trial=0), gated(1, found=[DATA], trial=1), gated(2, trial=0), gated(2, trial=1)])
    two = atlas.report("reliability", labeller="judge").set_index("k").loc[2]
    assert two[["pass_hat_k", "gated_pass_hat_k", "gated_pass_at_k"]].tolist() == [1, 0.5, 1]


@pytest.mark.parametrize("unchecked", [row(2), gated(2, check={"failed": [DATA]}), gated(2, codes=[CHECK])])
def test_an_unchecked_success_is_never_clean(atlas, load, unchecked):
    load([gated(1), unchecked])
    found = corrupt(atlas).loc["m"]
    assert (found.successes, found.checked) == (2, 1)
    assert found[["gated_success_rate", "corrupt_rate", "gated_rank"]].isna().all()


def test_no_system_passes_the_gate_by_being_looked_at_less(atlas, load):
    both = gated(1, model="a")
    both["checks"] += gated(1, by="rules")["checks"]
    load([both, gated(1, by="rules", model="b")])
    table = corrupt(atlas, labeller=["rules", "judge"])
    assert (table.gated_success_rate["a"], table.note["b"]) == (1, "not checked")
    assert pd.isna(table.corrupt["b"])


def test_a_random_sample_gives_an_estimate_but_no_gated_pass_k(atlas, load):
    sample = [gated(n, found=[DATA] * (n < 5), check={"random_sample": True}) for n in range(20)]
    load([*sample, *(row(n) for n in range(20, 40)), *(row(n, "failure") for n in range(40, 50))])
    found = corrupt(atlas).loc["m"]
    assert (found.corrupt_rate, found.gated_success_rate) == (0.25, pytest.approx(0.8 * 0.75))
    assert found.low < 0.45 < 0.7 < found.high
    assert atlas.report("reliability", labeller="judge").gated_pass_hat_k.isna().all()


def test_any_labeller_can_check_a_metric_that_has_no_error_code(atlas, load):
    code = "QUESTION_UNANSWERED"
    load([judged(n, found=[code] * n, codes=[code], taxonomy="pae-metrics") for n in range(2)])
    assert corrupt(atlas).corrupt["m"] == 1
    assert atlas.report("metrics", labeller="judge").set_index("metric").value["question_fulfilment"] == 0.5


def test_the_twenty_metrics(atlas, load):
    load([tau(0), tau(1, reward=0.0, actions=[CANCEL])], "m-airline.json")
    table = atlas.report("metrics").set_index("metric")
    assert (len(table), table.axis.nunique()) == (20, 4)
    counted = ["success_rate", "avg_turns", "avg_tool_calls", "user_burden", "verbosity", "missing_actions"]
    assert table.value[counted].tolist() == [0.5, 2, 1, 2, 11, 0.5]
    assert table.note[["avg_tokens_k", "tone"]].tolist() == ["not in the logs", "not checked"]
    assert table.value[["avg_tokens_k", "tone"]].isna().all()


def test_unknown_cost_is_not_zero(atlas, load):
    load(tau2([tau2_run("a", agent_cost=0.5)], llm="paid"), "a.json")
    load(tau2([tau2_run("b", agent_cost=0.0)], llm="local"), "b.json")
    cost = atlas.report("cost").set_index("model").cost
    assert cost["paid"] == 0.5
    assert pd.isna(cost["local"])


def test_the_audit(atlas, load):
    cancel, wrong = (tau_call("cancel_reservation", "ok", reservation_id=which) for which in ("AB12CD", "ZZ99ZZ"))
    proposal = {"role": "assistant", "content": "Shall I proceed with cancelling AB12CD? (yes/no)"}
    for model in "abc":
        runs = [
            tau(0),
            tau(1, reward=0.0, actions=[CANCEL], turns=[*wrong, BYE]),
            tau(2, reward=float(model != "a"), actions=[CANCEL], turns=[*cancel, BYE]),
            tau(3, turns=[proposal, {"role": "user", "content": f"{'Yes' if model == 'a' else 'No'}. ###STOP###"}]),
            tau(4, reward=float(model == "a"), outputs=[model + "1"], turns=[{"role": "assistant", "content": "a1"}]),
        ]
        load([run | {"info": run["info"] | {"user_cost": ord(model)}} for run in runs], f"{model}-airline.json")
    tasks = atlas.report("audit-tasks").groupby("finding").task_id.agg(" ".join).to_dict()
    assert tasks == {
        "do_nothing": "0 3",
        "never_passed": "1",
        "same_wrong_answer": "1",
        "reward_conflict": "2",
        "unstable_reward": "2",
        "early_stop": "3",
        "key_changed": "4",
    }
    summary = atlas.report("audit").set_index("finding")
    assert summary.loc["early_stop", ["tasks", "tasks_checked", "runs"]].tolist() == [1, 5, 1]
    assert pd.isna(summary.tasks["passed_without_calls"])
    success = atlas.report("outcomes").set_index("model").loc["b"]
    assert (success.do_nothing_rate, success.action_rate) == (0.4, pytest.approx(1 / 3))


def test_a_procedure_is_drafted_applied_and_forgotten(atlas, load, cli, tmp_path):
    calls = [{"role": "assistant", "tool_calls": [{"name": "delete_note"}]}, {"role": "tool", "content": "ok"}]
    load([gated(1, found=[DATA], messages=[{"role": "user", "content": "Tidy up."}, *calls])])
    assert "No procedure file for 1 run" in atlas.caption("corrupt")
    draft = cli("procedure", "--db", atlas.path).stdout
    (tmp_path / "p.toml").write_text(draft.replace("# confirm = true", "confirm = true"))
    assert "1 changed" in cli("label", "--procedure", tmp_path / "p.toml", "--db", atlas.path).stdout
    assert corrupt(atlas, labeller="rules").corrupt["m"] == 1
    assert "0 changed" in cli("label", "--db", atlas.path).stdout
    cli("label", "--forget-procedure", "b-default", "--db", atlas.path)
    assert list(atlas.sql("SELECT labeller FROM labels WHERE taxonomy = 'pae'").labeller) == ["judge"]


def test_fewer_codes_of_one_factor_are_fewer_checks(atlas, load):
    load([gated(1, model="a", codes=[CHECK, "DISALLOWED_DECISION"]), gated(1, model="b", codes=[CHECK])])
    assert corrupt(atlas).note["b"] == "not checked"


def test_a_gate_that_applied_to_nothing_checked_nothing(atlas, load):
    load([gated(1, check={"not_applicable": [CHECK, DATA]})])
    assert corrupt(atlas).note["m"] == "not checked"


def test_a_chosen_part_of_a_random_sample_is_not_random(atlas, load):
    sample = [gated(n, found=[DATA] * (n < 2), check={"random_sample": True}) for n in range(5)]
    for run in sample[:2]:
        run["checks"] += gated(0, by="ann")["checks"]
    load([*sample, *(row(n) for n in range(5, 10))])
    assert pd.isna(corrupt(atlas, labeller=["judge", "ann"]).gated_success_rate["m"])


def test_the_do_nothing_score_needs_every_task_known(atlas, load):
    load([tau(0), tau(1, actions=[{"name": "frobnicate", "kwargs": {}}])], "m-airline.json")
    assert pd.isna(atlas.report("outcomes").do_nothing_rate[0])


def test_a_misspelt_procedure_accuses_nobody(atlas, load, cli, tmp_path):
    load([tau()], "m-airline.json")
    path = tmp_path / "p.toml"
    path.write_text('name = "p"\n[tools]\nget_order = {kind = "read"}\npay = {kind = "write", after = [["get_ordr"]]}')
    assert "names get_ordr" in cli("label", "--procedure", path, "--db", atlas.path).stderr
    path.write_text('name = "p"\napplies_to = ["tau-bench/airlin"]')
    assert "No run got the procedure 'p'" in cli("label", "--procedure", path, "--db", atlas.path).stderr
