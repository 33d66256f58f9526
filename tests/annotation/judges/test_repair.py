"""An answer that is wrong in part gets one turn to be put right."""

import json

import pytest

from tests.annotation.judges.conftest import AWARE, CLEAN, CORRUPT, FAULT, RUNS, task_of
from tests.annotation.judges.test_answers import LONG, judged
from tests.annotation.judges.test_batch import reply, requests_in
from tests.annotation.judges.test_engine import NAME, statuses
from tests.logs import write_lines

SOUND = AWARE["findings"][0]
MISQUOTED = SOUND | {"step": 1, "quote": "look up ZZ99", "code": "tool_invocation"}
CORRECTED = MISQUOTED | {"quote": "look_up"}


def answer(*findings):
    return AWARE | {"findings": findings, "verdict": "faulty" if findings else "clean"}


def in_turn(*answers):
    return lambda body: answers[len(body["messages"]) // 2 - 1]


def faults(judgement):
    return sorted(label.code for label in judgement.labels if label.impact)


@pytest.mark.parametrize("repair", [answer(SOUND, CORRECTED), answer(CORRECTED)])
def test_a_repaired_quotation_gives_a_whole_answer(repair):
    judgement, reasons, (first, second) = judged("aware", in_turn(answer(SOUND, MISQUOTED), repair))
    assert (faults(judgement), reasons, judgement.failed_steps) == (["hallucination", "tool_invocation"], [], [])
    *same, said, asked = second["messages"]
    assert same == first["messages"] and json.loads(said["content"])["findings"] == [SOUND, MISQUOTED]
    assert "step 1 does not hold the words 'look up ZZ99'" in asked["content"]


@pytest.mark.parametrize("repair", [answer(SOUND, MISQUOTED), answer(MISQUOTED), answer(), "", "Sorry."])
def test_what_still_fails_leaves_the_sound_findings(repair):
    judgement, reasons, bodies = judged("aware", in_turn(answer(SOUND, MISQUOTED), repair))
    assert (faults(judgement), judgement.failed_steps, len(reasons), len(bodies)) == (["hallucination"], [1], 1, 2)


def test_a_repair_cannot_make_a_run_clean():
    judgement, (reason,), _ = judged("aware", in_turn(answer(MISQUOTED), answer()))
    assert judgement.failed and "withdrew" in reason


def test_the_blind_and_procedural_judges_keep_sound_findings_too():
    wrong = FAULT | {"quote": "Hotel vouchers come"}
    described, mapped = {"findings": [FAULT, wrong], "verdict": "faulty"}, [{"item": 1, "code": "hallucination"}]
    blind, _, _ = judged(
        "blind", lambda body: described if "[task]" in body["messages"][1]["content"] else {"items": mapped}
    )
    corrupt = CORRUPT | {"findings": [*CORRUPT["findings"], wrong | {"code": "DATA_HALLUCINATION"}]}
    procedural, _, _ = judged("procedural", corrupt)
    assert [(faults(x), x.failed_steps) for x in (blind, procedural)] == [
        (["hallucination"], [2]),
        (["DATA_HALLUCINATION"], [2]),
    ]


def test_a_repair_stays_within_the_context():
    _, _, bodies = judged("procedural", in_turn("Hm. " * 100, CLEAN), LONG, context=3500, reply_tokens=600)
    caps = {len(body["messages"]): body["max_completion_tokens"] for body in bodies[:2]}
    assert caps[2] == 600 and caps[4] <= 600
    _, reasons, bodies = judged("procedural", "Hm. " * 3000, LONG, context=3500, reply_tokens=600)
    assert len(reasons) == len(bodies) and reasons[0].startswith("unreadable")


def test_runs_wait_for_a_repair_in_the_next_batch(runs, tmp_path):
    def round_of(script):
        runs.judges.export_batch("aware", "j", tmp_path / "asked.jsonl")
        replies = [reply(x["custom_id"], script(x["body"])) for x in requests_in(tmp_path / "asked.jsonl")]
        return runs.judges.import_batch(write_lines(tmp_path / "replies.jsonl", replies))

    runs.judges.export_batch("aware", "j", tmp_path / "asked.jsonl")
    _, repaired, lost, *_ = (task_of(line["body"]) for line in requests_in(tmp_path / "asked.jsonl"))
    flawed = answer(SOUND, MISQUOTED)
    first = round_of(lambda body: flawed if task_of(body) in (repaired, lost) else answer())
    assert (first.judged, first.waiting, first.requests, len(statuses(runs))) == (1, RUNS - 1, 2, 1)
    second = round_of(lambda body: flawed if task_of(body) == lost else AWARE)
    assert (second.judged, second.failed, second.requests) == (RUNS - 2, 1, 0)
    assert statuses(runs) == dict.fromkeys(range(RUNS), "checked") | {lost: "failed"}
    assert len(runs.sql(f"FROM labels WHERE labeller = '{NAME}' AND code = 'hallucination'")) == 2
