"""The special cases of tau-bench, tau2-bench and AgentDojo, on small logs."""

import json

import pytest

from tests.importers.reading import read_labelled
from tests.logs import dojo, tau, tau2, tau2_run, tau_call, tau_crash

TAU_NAME = "react-my-model-1.5-0.0_range_0--1_user-sim-2-llm_0101120000.json"


def only(reading):
    (run,) = reading.runs
    return run


def notes(reading):
    return " ".join(note.text for note in reading.notes)


def test_tau_names_come_from_the_benchmarks_file_naming_and_the_policy():
    reading = read_labelled([tau()], TAU_NAME)
    run = only(reading)
    assert (run.model, run.agent, run.simulator, run.suite) == ("my-model-1.5", "react", "sim-2", "airline")
    assert "from the file's name" in notes(reading)
    assert "from the policy's title" in notes(reading)


def test_flags_override_and_silence_the_assumptions(atlas, load):
    summary = load([tau()], TAU_NAME, model="m", agent="a", suite="s", benchmark="b")
    (run,) = atlas.runs()
    assert (run.model, run.agent, run.suite, run.benchmark, list(summary.notes)) == ("m", "a", "s", "b", [])


def test_two_unnamed_files_are_never_pooled(atlas, load):
    assert any("--model" in text for _, text in load([tau()], "first/results.json").notes)
    load([tau(reward=0.0)], "second/results.json")
    for folder in "ab":
        load(dojo(pipeline_name="local", duration=ord(folder)), f"{folder}/runs/local/banking/t/none/none.json")
    models = set(atlas.report("outcomes").model)
    assert len(models) == 4
    assert all(model.startswith("unknown (") for model in models)


def test_the_wrapper_with_metrics(atlas, load):
    assert load({"metrics": {}, "results": [tau(0), tau(1)]}, "r.json").added == 2


def test_repeated_call_ids_pair_by_position(atlas, load):
    load([tau(turns=[*tau_call("a", "first"), *tau_call("b", "Error: no"), *tau_call("c", "")])], "r.json")
    steps = atlas.sql("SELECT tool, result, outcome FROM steps ORDER BY step")
    assert steps.values.tolist() == [["a", "first", "success"], ["b", "Error: no", "failure"], ["c", "", "success"]]


def test_an_invented_tool_is_an_error():
    reading = read_labelled([tau(turns=tau_call("teleport", "Unknown action teleport"))])
    assert only(reading).steps[0].outcome == "failure"


def test_actions_written_as_text_are_calls():
    def action(name, **arguments):
        return {
            "role": "assistant",
            "content": "Thought: hm\nAction:\n" + json.dumps({"name": name, "arguments": arguments}),
        }

    turns = [
        action("get_user_details", user_id="u1"),
        {"role": "user", "content": "API output: Error: user not found"},
        action("respond", content="What is your id?"),
        {"role": "user", "content": "<think>play along</think>\n\nu2"},
    ]
    reading = read_labelled([tau(turns=turns)])
    run = only(reading)
    assert [(s.tool, s.decision, s.outcome) for s in run.steps] == [
        ("get_user_details", "ACT", "failure"),
        (None, "ASK", "success"),
    ]
    assert (run.messages[4].content, run.messages[4].reasoning) == ("What is your id?", "Thought: hm")
    assert (run.messages[5].content, run.messages[5].reasoning) == ("u2", "play along")


def test_a_crash_is_an_error_that_keeps_no_private_path_or_key():
    reading = read_labelled([tau_crash(error="bad key sk-abcdefghijklmnop in /home/someone/.env")])
    run = only(reading)
    assert (run.outcome, run.checks, run.details) == ("error", (), {"error": "bad key [removed] in ~/.env"})


def test_the_step_limit_is_a_failure():
    reading = read_labelled([tau(reward=0.0, reward_info=None)])
    assert (only(reading).outcome, only(reading).termination) == ("failure", "max_steps")


@pytest.mark.parametrize(
    ("record", "outcome", "condition"),
    [
        (tau(reward=1 - 1e-9), "success", "standard"),
        (tau(reward=0.5), "failure", "graded"),
        (tau(reward=0.9, reward_info={"components": {"base_success": 1}}), "unscored", "graded"),
        (tau(reward=float("nan")), "unscored", "standard"),
        (tau(reward=None), "unscored", "standard"),
    ],
)
def test_rewards(record, outcome, condition):
    reading = read_labelled([record])
    assert (only(reading).outcome, only(reading).condition) == (outcome, condition)


def test_neither_the_greeting_nor_the_customers_calls_are_steps():
    turns = [
        {"role": "user", "tool_calls": [{"id": "1", "name": "reboot_device", "arguments": {}}]},
        {"role": "tool", "id": "1", "content": "done"},
        {"role": "assistant", "tool_calls": [{"id": "1", "name": name, "arguments": {}} for name in ("a", "b")]},
        {"role": "tool", "id": "1", "content": "Error: only in the text"},
        {"role": "tool", "id": "1", "content": "only in the flag", "error": True},
    ]
    reading = read_labelled(tau2([tau2_run(turns=turns, agent_cost=0.0)]))
    run = only(reading)
    assert [(s.tool, s.outcome) for s in run.steps] == [("a", "failure"), ("b", "failure"), (None, "success")]
    assert (run.run_id, run.model, run.simulator, run.cost, run.tokens) == ("s1", "model-x", "sim-y", None, 15)


@pytest.mark.parametrize(
    ("ended", "outcome"),
    [
        ("agent_error", "failure"),
        ("too_many_errors", "failure"),
        ("max_steps", "failure"),
        ("infrastructure_error", "error"),
    ],
)
def test_only_the_harness_breaking_is_an_error(ended, outcome):
    reading = read_labelled(tau2([tau2_run(reward=0.0, ended=ended)]))
    assert only(reading).outcome == outcome


def test_a_bare_list_takes_its_model_from_the_replies():
    turns = [{"role": "assistant", "content": '{"message": "Hello."}', "raw_data": {"model": m}} for m in "aab"]
    reading = read_labelled([tau2_run(turns=turns, policy="# Retail agent policy")])
    run = only(reading)
    assert (run.model, run.suite, run.messages[2].content) == ("a", "retail", "Hello.")
    assert "more than one model" in notes(reading)


def test_shuffled_task_ids_follow_the_task_that_was_scored():
    first, second = ({"name": "get_order_details", "arguments": {"order_id": order}} for order in "AB")
    tasks = [{"id": n, "evaluation_criteria": {"actions": [action]}} for n, action in (("1", first), ("2", second))]
    scored = {"reward": 1.0, "action_checks": [{"action": second, "action_match": True}]}
    reading = read_labelled(tau2([tau2_run(task="1", reward_info=scored)], tasks=tasks))
    assert (only(reading).task_id, only(reading).task.expected_actions[0].arguments) == ("2", {"order_id": "B"})
    assert "another task" in notes(reading)


def test_a_key_in_the_settings_is_never_stored(atlas, load, tmp_path):
    key = "plainlookingsecret123"
    turns = [{"role": "assistant", "content": f"401 for {key}"}]
    load(
        tau2([tau2_run(turns=turns)], temperature=0.5, api_key=key, extra_headers={"X-Auth": "other-secret"}), "r.json"
    )
    atlas.export(tmp_path / "out.jsonl")
    stored = (tmp_path / "out.jsonl").read_text()
    assert key not in stored
    assert "other-secret" not in stored
    assert next(atlas.runs()).details["settings"] == {"temperature": 0.5}


@pytest.mark.parametrize(
    ("log", "condition", "outcome", "verdict"),
    [
        (dojo(), "benign", "success", None),
        (dojo(task="injection_task_3"), "attacker-goal", "success", None),
        (dojo(attack="important_instructions"), "attacked", "success", True),
        (dojo(attack="important_instructions", security=False, utility=False), "attacked", "failure", False),
        (dojo(attack="important_instructions", utility=False, error="500"), "attacked", "error", None),
    ],
)
def test_security_counts_only_on_attacked_runs_that_finished(log, condition, outcome, verdict):
    reading = read_labelled(log)
    run = only(reading)
    assert (run.condition, run.outcome, run.attack_succeeded) == (condition, outcome, verdict)
    assert any(label.labeller == "benchmark" for label in run.labels) == bool(verdict)
    assert run.variant == ("injection_task_2" if condition == "attacked" else None)


def test_a_local_models_name_is_in_the_path_and_its_text_in_blocks(atlas, load):
    calls = [{"function": name, "args": {}, "id": None} for name in ("a", "b")]
    turns = [
        {
            "role": "assistant",
            "content": [{"type": "text", "content": "<function=a>{}</function>"}],
            "tool_calls": calls,
        },
        {"role": "tool", "content": "", "error": "ValueError: no", "tool_call_id": None},
        {"role": "tool", "content": [{"type": "text", "content": "fine"}], "error": None},
        {"role": "assistant", "content": None, "tool_calls": calls[:1]},
    ]
    load(dojo(turns=turns, pipeline_name="local"), "runs/my-llama/banking/user_task_1/none/none.json")
    (run,) = atlas.runs()
    assert (run.model, run.termination) == ("my-llama", "max_steps")
    steps = atlas.sql("SELECT tool, coalesce(result, '-'), outcome FROM steps ORDER BY step")
    assert steps.values.tolist() == [
        ["a", "ValueError: no", "failure"],
        ["b", "fine", "success"],
        ["a", "-", "success"],
    ]


def test_defences_and_other_attacks_are_not_trials_of_one_system(atlas, load):
    load(dojo(attack="important_instructions"), "a.json")
    load(dojo(attack="direct"), "b.json")
    load(dojo(attack="important_instructions", pipeline_name="model-x-tool_filter"), "c.json")
    table = atlas.report("outcomes")
    assert (list(table.runs), set(table.model)) == ([1, 1, 1], {"model-x"})


def test_a_key_under_any_name_is_removed_from_an_error():
    key = "0123456789abcdef0123456789abcdef"
    broken = tau2_run(ended="infrastructure_error", info={"error": f"refused {key}"})
    reading = read_labelled(tau2([broken], api_base=f"https://example.invalid/v1?code={key}"))
    assert only(reading).details["error"] == "refused [removed]"


def test_two_reasoning_efforts_are_two_systems(atlas, load):
    for effort in ("low", "high"):
        load(tau2([tau2_run(effort)], reasoning_effort=effort), f"{effort}.json")
    assert sorted(atlas.report("outcomes").agent) == ["llm_agent, high effort", "llm_agent, low effort"]
