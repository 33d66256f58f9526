"""Every judge against a real model. It tests the protocol: so small a model's verdicts mean nothing."""

import os

import pytest

from atlas_core.annotation.judges.registry import JUDGES
from atlas_core.paths import DATA_DIR
from tests.logs import tau

pytestmark = pytest.mark.local_model
URL = os.environ.get("ATLAS_TEST_JUDGE_URL", "http://127.0.0.1:8080/v1")
LIMITS = {"sample": 1, "context": 8192, "reply_tokens": 200, "temperature": 0, "max_turns": 2, "timeout": 900}


@pytest.mark.parametrize("name", JUDGES)
def test_a_judge_speaks_with_llama_cpp(name, atlas, load, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if name.startswith("research"):
        atlas.import_runs(DATA_DIR / "research_examples")
    else:
        load([tau()], "m-airline.json")
    summary = atlas.judges.run(name, "smollm2", URL, **LIMITS)
    replies, failures = atlas.sql("FROM judge_replies"), atlas.report("judge-failures")
    print(summary, *replies.content, *replies.tool_calls, *failures.reason, sep="\n")
    assert (summary.stopped, summary.judged + summary.failed) == ("", 1)
    assert len(replies) == summary.requests > 0 and (replies.completion_tokens > 0).all()
    # It may misquote, contradict itself or ramble, but the server must take each request and keep to its schema.
    assert not summary.reasons.keys() & {"no reply", "too long", "unreadable"}
    statuses = set(atlas.sql("FROM checks").query("labeller in @summary.labellers").status)
    assert ("failed" in statuses) == bool(summary.failed) and statuses
    assert atlas.judges.run(name, "smollm2", URL, **LIMITS).requests == 0
