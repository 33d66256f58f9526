"""Policies, system prompts and tasks are stored once, and read back exactly."""

import json

import duckdb

from atlas_core import Atlas
from tests.logs import row, tau, write
from tests.store.test_schema import unpack


def test_a_policy_is_stored_once(atlas, load):
    load([tau(0), tau(1)], "a.json")
    load([tau(2)], "b.json")
    assert atlas.sql("SELECT count(*) AS n FROM shared_texts WHERE text LIKE '# Airline%'").n[0] == 1
    assert atlas.sql("SELECT count(*) AS n FROM messages WHERE text LIKE '# Airline%'").n[0] == 3


def test_prompts_that_differ_by_a_point_zero_stay_apart(atlas, load):
    prompts = {"1": "Use API v2, only.", "2": "Use API v2.0, only."}
    for task, prompt in prompts.items():
        messages = [{"role": "system", "content": prompt}, {"role": "assistant", "content": "Done."}]
        load([row(task, messages=messages, policy=prompt)], f"{task}.jsonl")
    assert {run.task_id: run.messages[0].content for run in atlas.runs()} == prompts
    assert {run.task_id: run.policy for run in atlas.runs()} == prompts
    assert sorted(atlas.sql("SELECT text FROM messages WHERE role = 'system'").text) == sorted(prompts.values())


def test_tasks_with_50_and_50_point_0_in_one_import_are_read_and_exported(atlas, tmp_path):
    for model, amount in (("whole", 50), ("float", 50.0)):
        record = tau(actions=[{"name": "send_certificate", "kwargs": {"amount": amount}}])
        record["traj"][1]["content"] += f" Answer as {model}."
        write(tmp_path / "logs" / f"{model}-airline.json", [record])
    assert atlas.import_runs(tmp_path / "logs", workers=1).refused == []
    amounts = {run.model: repr(run.task.expected_actions[0].arguments["amount"]) for run in atlas.runs()}
    assert amounts == {"whole": "50", "float": "50.0"}
    atlas.export(tmp_path / "out.jsonl")
    _, *records = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    assert {
        each["model"]: repr(each["task"]["expected_actions"][0]["arguments"]["amount"]) for each in records
    } == amounts


def test_an_upgrade_repairs_a_database_with_two_texts_under_one_key(tmp_path):
    intact, broken = unpack(2, tmp_path / "intact.duckdb"), unpack(2, tmp_path / "broken.duckdb")
    with duckdb.connect(broken) as connection:
        added = connection.execute("INSERT INTO shared_texts SELECT digest, text || ' ' FROM shared_texts")
        assert added.fetchall()[0][0] > 0
    assert list(Atlas(broken).runs()) == list(Atlas(intact).runs())
