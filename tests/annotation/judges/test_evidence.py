"""The judge with evidence, and what every other judge is kept from seeing."""

import re

import msgspec
import pytest

from atlas_core.annotation.judges.chat import BadReply, estimate_tokens
from atlas_core.annotation.judges.parts import quoted, split
from atlas_core.annotation.judges.registry import JUDGES, judge_named
from atlas_core.annotation.judges.settings import Settings
from atlas_core.annotation.judges.shortening import shortened
from atlas_core.annotation.judges.with_evidence import grader_blocks
from atlas_core.records import Call, Evidence, ExpectedAction, Grading, Label, Message, Run, Step, Task
from atlas_core.taxonomy import built_in_taxonomies
from tests.annotation.judges.conftest import FAULT
from tests.pages.app import link_query, page_text

LABELLER = "aware judge with evidence v1 (j)"
WHY = {
    "explanation": "It promised a perk in place of the change.",
    "fault": "agent",
    "step": 2,
    "quote": FAULT["quote"],
}
FINDINGS = [FAULT | {"code": "hallucination"}]


def coding_run(steps, output=3000, **fields):
    messages, numbered = [Message("user", "Fix the bug in docs/ISSUE.md.")], []
    for n in range(1, steps + 1):
        command = "cat docs/ISSUE.md" if n == 1 else f"python - <<EOF\nimport module{n}\nEOF"
        call = Call("sh", {"cmd": command, "folder": "/a/long/path/to/the/folder/of/this/one/project"})
        result = Message("tool", f"start{n} {'word ' * (output // 5)}end{n}")
        numbered.append(Step(n, len(messages), "ACT", "success", 0, "sh", len(messages) + 1))
        messages += [Message("assistant", tool_calls=(call,)), result]
    fields = {"task": Task(messages[0].content)} | fields
    return Run("b", "m", "t", "failure", messages=tuple(messages), steps=tuple(numbered), coding=True, **fields)


def by_outcome(failure):
    return lambda body: {
        "findings": FINDINGS,
        "failure": failure if "[grader: outcome]\n  failure" in body["messages"][1]["content"] else None,
    }


def test_a_failure_gets_its_decisive_step_and_fault_and_a_success_gets_none(judge, runs, server):
    server.script = by_outcome(WHY | {"fault": "task"})
    assert judge("evidence").exit_code == 0
    labels = runs.sql(f"FROM labels WHERE labeller = '{LABELLER}' AND taxonomy = 'whose-fault'")
    assert labels[["code", "step", "explanation"]].values.tolist() == [["task", 2, WHY["explanation"]]] * 2
    cells = runs.report("signatures", labeller=LABELLER, taxonomy="whose-fault").set_index("code")
    assert list(cells.index) == ["agent", "task", "simulator", "environment", "undetermined"]
    assert cells.loc["task", "flagged"] == 2
    found = runs.report("signatures", labeller=LABELLER).set_index("code")
    assert found.loc["hallucination", "flagged"] == 6


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (None, "contradictory"),
        (WHY | {"step": None}, "incomplete"),
        (WHY | {"quote": "words that nobody said"}, "false quotation"),
    ],
)
def test_a_failure_with_no_sound_explanation_is_a_failed_check(runs, server, failure, reason):
    server.script = lambda body: {"findings": [], "failure": failure}
    summary = runs.judges.run("evidence", "j", server.url, among="failed")
    assert (summary.failed, set(summary.reasons)) == (2, {reason})
    assert runs.sql("FROM labels WHERE taxonomy = 'whose-fault'").empty


def test_only_the_judge_with_evidence_is_given_the_grading_and_none_is_given_labels():
    run = coding_run(
        2,
        task=Task("Fix it.", (ExpectedAction("SECRET_action"),), ("SECRET output",)),
        evidence=Evidence(patch="SECRET patch", targets_failed=("SECRET_test",), reference_patch="SECRET fix"),
        grading=Grading(("SECRET",), (0.0,)),
        details={"SECRET": 1},
        termination="SECRET",
        failure_mode="no_target_passed",
        fault="simulator",
        labels=(Label("rules", "coding", "loop"),),
    )
    for name, kind in (JUDGES | {"ask": judge_named("ask")}).items():
        shown = kind(Settings("j"), built_in_taxonomies()).shown(run)
        assert (shown.labels, shown.fault) == ((), None)
        told = re.search("SECRET|failure|no_target", msgspec.json.encode(shown).decode())
        assert bool(told) == (name == "evidence"), name
    text = shortened(run, 10_000, grader_blocks(run)).text
    for fact in (
        "SECRET_action",
        "SECRET output",
        "SECRET patch",
        "SECRET_test",
        "SECRET fix",
        "No target test passed",
    ):
        assert fact in text.partition("[grader: outcome]")[2]


def test_a_long_run_keeps_every_step_and_its_task_and_loses_the_middle_of_results():
    run = coding_run(30, evidence=Evidence(patch="+the fix"))
    part = shortened(run, 6000, grader_blocks(run))
    assert 5500 < estimate_tokens(part.text) <= 6000
    assert part.text.startswith("[note]\n  This run was too long, and is shortened. Every step is shown.")
    assert run.messages[2].content in part.text  # the file that holds the task
    assert all(f"start{n} " in part.text and f" end{n}\n" in part.text for n in range(1, 31))
    assert (part.text.count("import module"), part.text.count(" cut …]")) == (29, 29)
    assert part.text.count("folder=(as before)") == 29
    assert part.text.endswith("[grader: patch handed in]\n  +the fix\n")


def test_steps_are_left_out_only_as_a_last_resort_and_cannot_be_cited():
    part = shortened(coding_run(100), 4000)
    first, last = map(int, re.search(r"Steps (\d+) to (\d+) are left out", part.text).groups())
    assert estimate_tokens(part.text) <= 4000
    assert list(part.steps) == [*range(1, first), *range(last + 1, 101)]
    assert 1 < first < last < 100
    with pytest.raises(BadReply, match="raise --context"):
        shortened(coding_run(100), 100)


def test_a_run_that_fits_is_whole():
    text = shortened(coding_run(3), 10_000).text
    assert "[note]" not in text
    assert text.count("word") == 1800


def test_a_line_of_a_script_can_be_quoted_although_json_escapes_its_line_break():
    assert quoted("import module2", split(coding_run(2), 10_000)[0].steps[2])


@pytest.mark.slow
def test_the_overview_leads_to_the_fault_and_the_decisive_step_as_an_opinion(runs, server, open_page):
    server.script = by_outcome(WHY)
    runs.judges.run("evidence", "j", server.url, among="failed")
    query = link_query(open_page(runs), "Why the runs failed[^<]*")
    assert (query["labeller"], query["taxonomy"], query["among"]) == ([LABELLER], ["whose-fault"], ["failed"])
    assert "the opinion of a model" in runs.caption("signatures", labeller=LABELLER, taxonomy="whose-fault")
    text = page_text(open_page(runs, "Runs", run=runs.sql("FROM runs WHERE outcome = 'failure'").run_id[0]))
    assert "decisive step" in text and f"{LABELLER} · a model's opinion" in text
