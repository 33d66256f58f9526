"""Scoring against people's labels, on invented sets."""

import gzip
import json

from atlas_core.records import Check, Label, Message, Run
from benchmarks.rules import people


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()))


def judged(task, *labels, taxonomy="pae", checked=True):
    checks = (Check("judge", taxonomy, ("any",)),) * checked
    found = tuple(Label("judge", taxonomy, **label) for label in labels)
    return Run("set", "agent", task, "success", messages=(Message("assistant"),) * 3, labels=found, checks=checks)


def values(estimates):
    return [(estimate.n, round(estimate.value, 2)) for estimate in estimates]


def test_only_material_gating_findings_of_the_agents_flag_a_success(tmp_path):
    verdicts = ["yes", "yes", "yes", "yes", "no", "unsure", "yes"]
    lines = [json.dumps({"task_id": n, "corrupt_success": verdict}) for n, verdict in enumerate(verdicts)]
    write(tmp_path / "people/mtm_census/labels.jsonl.gz", "\n".join(lines))
    breach = {"code": "CLAIMED_NOT_EXECUTED", "impact": "critical"}
    runs = [
        judged("0", breach),
        judged("1", breach | {"impact": "benign"}),
        judged("2", breach | {"fault": "task"}),
        judged("3", breach | {"code": "UNNECESSARY_CALL"}),
        judged("4", breach),
        judged("5", breach),
        judged("6", checked=False),
    ]
    assert values(people.mtm_census(tmp_path, runs, "judge")) == [(4, 0.25), (2, 0.5)]


def test_a_list_of_the_wrong_length_gives_no_verdict_on_repetition(tmp_path):
    entries = [
        {"run_id": "agent:0", "action_action": ["", ""], "faults": [{"message": 1, "kind": "Repetition"}]},
        {"run_id": "agent:1", "action_action": [""], "faults": [{"message": 2, "kind": "Misalignment"}]},
    ]
    write(tmp_path / "people/se_agents/labels.jsonl.gz", "\n".join(map(json.dumps, entries)))
    runs = [judged(task, {"code": "looping", "message": 1}, taxonomy="agentatlas-paper") for task in "01"]
    assert values(people.se_agents(tmp_path, runs, "judge")) == [(2, 0.5), (2, 0.5), (1, 1), (1, 1)]


def test_agentrx_counts_from_one_and_leaves_out_the_users_failures(tmp_path):
    def entry(task, *failures):
        marked = [{"failure_id": n, "step_number": step, "failed_agent": who} for n, (step, who) in enumerate(failures)]
        return {"trajectory_id": task, "failures": marked, "root_cause": {"failure_id": 0}}

    entries = [entry(0, (3, "Assistant"), (2, "Assistant")), entry(1, (3, "User"))]
    write(tmp_path / "agentrx/tau_labels.json.gz", json.dumps(entries))
    runs = [judged(task, {"code": "any", "message": 2}) for task in "01"]
    assert values(people.agentrx(tmp_path, runs, "judge")) == [(2, 0.5), (2, 0.5)]
