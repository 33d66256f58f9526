"""Inspect's logs, Harbor's trials, and the export to ATIF."""

import json
import zipfile

import pytest
from msgspec.structs import replace

from atlas_core.files.output import Output
from atlas_core.importers import IMPORTERS
from atlas_core.importers.general.atif_export import atif_document, write_trials
from atlas_core.ingest.pipeline import read_runs
from atlas_core.records import Call, Message, Run
from tests.conftest import ROOT
from tests.importers.damage import assert_damage_is_named
from tests.importers.reading import calls, read
from tests.importers.samples import ADDED, ASK, CALL, KEY, inspect_log, inspect_sample, trajectory, trial_result
from tests.logs import write

AWKWARD = Run(
    benchmark="b",
    model="m",
    task_id="../a task",
    outcome="success",
    score=0.8,
    suite="s",
    trial=2,
    origin="synthetic",
    messages=(
        Message("tool", "no call"),
        Message("user", "Go.", tool_calls=(Call("tap"),)),
        Message("tool", "tapped"),
        Message("assistant", "", "Hm.", (Call("a", "{x", "1"), Call("b", {}, "1"), Call("c", decision="ASK"))),
        Message("assistant", "Waiting."),
        Message("tool", "late", tool_call_id="1", error=True),
    ),
)


@pytest.mark.parametrize("header", ["header.json", "_journal/start.json"])
def test_an_eval_archive_and_its_json_give_the_same_runs(tmp_path, header):
    samples = [inspect_sample("a/b", 1), inspect_sample("a/b", 2, "I"), inspect_sample(2, 1, "P")]
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        archive.writestr(header, json.dumps(inspect_log()))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
    packed, plain = list(read_runs([tmp_path / "log.eval"])), read(inspect_log(*samples)).runs
    assert [(r.run_id, r.provenance.fingerprint) for r in packed] == [
        (r.run_id, r.provenance.fingerprint) for r in plain
    ]
    assert [(r.trial, r.score, r.outcome) for r in packed] == [
        (0, 1, "success"),
        (1, 0, "failure"),
        (0, 0.5, "failure"),
    ]
    first = packed[0]
    assert (first.benchmark, first.model, first.agent, first.tokens, calls(first)) == ("sums", "m", "react", 9, ADDED)


def test_the_headline_score_decides_for_every_sample():
    both = inspect_sample(scores={"style": {"value": 0}, "grade": {"value": {"tone": 0, "right": 1}}})
    one = inspect_sample(2, scores={"style": {"value": 1}})
    reading = read(inspect_log(both, one, results={"scores": [{"scorer": "grade", "name": "right"}]}))
    assert [run.outcome for run in reading.runs] == ["success", "unscored"]
    assert any("`right`" in note.text for note in reading.notes)


def test_a_limit_is_an_ending_and_an_error_has_no_score_or_key():
    limited = inspect_sample(value="I", limit={"type": "message"})
    first, second = read(inspect_log(limited, inspect_sample(2, scores={}, error={"message": f"bad {KEY}"}))).runs
    assert (first.outcome, first.termination) == ("failure", "message_limit")
    assert (second.outcome, second.score, KEY in repr(second)) == ("error", None, False)


def test_a_retry_repeats_finished_samples_and_adds_the_broken_ones_anew():
    done = inspect_sample(1, uuid="u1")
    first = read(inspect_log(done, inspect_sample(2, uuid="u2", error={"message": "broke"}))).runs
    retry = read(inspect_log(done, inspect_sample(2, uuid="u3"))).runs
    assert [old.run_id == new.run_id for old, new in zip(first, retry, strict=True)] == [True, False]


def test_a_conversation_left_only_in_pooled_events_is_found():
    event = {"event": "model", "model": "openai/m", "input_refs": [[0, 1]], "output": {"choices": [{"message": CALL}]}}
    graded = [{"event": "span_begin", "type": "scorers"}, {**event, "output": {}}]
    sample = inspect_sample(messages=[ASK], events=[event, *graded], events_data={"messages": [ASK, ASK]})
    (run,) = read(inspect_log(sample)).runs
    assert (len(run.messages), calls(run)) == (2, [("add", {"x": 1}, None, False)])


@pytest.mark.parametrize(
    ("reward", "exception", "outcome"),
    [
        (1, None, "success"),
        (1, "AgentTimeoutError", "success"),
        (0, "AgentTimeoutError", "failure"),
        (0, "ApiRateLimitError", "error"),
        (None, "VerifierTimeoutError", "error"),
        (None, None, "unscored"),
    ],
)
def test_a_trial_gives_one_run_with_its_outcome(tmp_path, reward, exception, outcome):
    write(tmp_path / "result.json", {"n_total_trials": 1, "stats": {}})
    write(tmp_path / "t/result.json", trial_result(reward, exception))
    (bare,) = read_runs([tmp_path])
    write(tmp_path / "t/agent/trajectory.json", trajectory())
    (run,) = read_runs([tmp_path])
    assert (run.benchmark, run.task_id, run.outcome, calls(run)) == ("bench", "sums", outcome, ADDED)
    assert (bare.run_id, bare.outcome, KEY in repr(run)) == (run.run_id, outcome, False)


def test_a_reward_that_comes_later_updates_the_run(atlas, tmp_path):
    trial = tmp_path / "job/sums__Abc1234"
    write(trial / "agent/trajectory.json", trajectory())
    write(trial / "config.json", {"trial_name": trial.name, "task": {"path": "tasks/sums", "source": "bench"}})
    atlas.import_runs(trial)
    write(trial / "result.json", trial_result())
    assert atlas.import_runs(trial).changes == {"updated": 1}


def test_a_trial_of_several_steps_is_one_run(tmp_path):
    write(tmp_path / "result.json", {**trial_result(), "step_results": [{"step_name": "b"}, {"step_name": "a"}]})
    for name in "ab":
        write(tmp_path / f"steps/{name}/agent/trajectory.json", trajectory(name))
    (run,) = read_runs([tmp_path])
    assert [m.content for m in run.messages if m.role == "user"] == ["b", "a"]


def test_files_that_continue_each_other_give_one_run(tmp_path):
    copied = [{**step, "is_copied_context": True} for step in trajectory()["steps"]]
    write(tmp_path / "a.json", trajectory(continued_trajectory_ref="b.json"))
    write(tmp_path / "b.json", trajectory(steps=copied + trajectory()["steps"][1:], continued_trajectory_ref="a.json"))
    (run,) = read_runs([tmp_path])
    assert calls(run) == ADDED * 2


def test_an_embedded_subagents_calls_count():
    (run,) = read(trajectory(subagent_trajectories=[trajectory(trajectory_id="sub")])).runs
    assert (calls(run), sum(m.role == "user" for m in run.messages)) == (ADDED * 2, 1)
    assert [m.subagent for m in run.messages if m.tool_calls] == [None, "sub"]


def test_an_export_keeps_the_rules_of_atif():
    steps = atif_document(AWKWARD)["steps"]
    assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))
    (acting,) = (step for step in steps if "tool_calls" in step)
    ids = [call["tool_call_id"] for call in acting["tool_calls"]]
    assert (acting["source"], len(set(ids))) == ("agent", 3)
    assert all(isinstance(call["arguments"], dict) for call in acting["tool_calls"])
    assert acting["observation"]["results"][0]["source_call_id"] == ids[0]


@pytest.mark.parametrize("change", [{}, {"messages": ()}, {"outcome": "error", "score": None}, {"score": None}])
def test_an_export_comes_back_the_same(tmp_path, change):
    run = replace(AWKWARD, **change)
    with Output() as output:
        assert write_trials([run, run], tmp_path / "out", output) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert [replace(back, run_id="", source="", provenance=None) for back in read_runs([tmp_path])] == [run, run]


@pytest.mark.parametrize(
    "value",
    [inspect_log(inspect_sample()), trajectory(), [trajectory()], trial_result(0, "Error"), atif_document(AWKWARD)],
    ids=["inspect", "atif", "atif-list", "result", "export"],
)
def test_damage_is_named(value):
    assert_damage_is_named("log.json", value)


def test_the_manual_lists_every_format():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    assert [name for name in [importer.name for importer in IMPORTERS] if f"| `{name}`" not in page] == []
