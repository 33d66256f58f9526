import json

import pytest
from msgspec.structs import replace
from streamlit.testing.v1 import AppTest

from atlas_core.annotation.judges.chat import BadReply, estimate_tokens
from atlas_core.annotation.judges.completion import read_completion
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.research.judges import FilesJudge, TranscriptJudge
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import UsageError
from atlas_core.mismatch import Mismatch
from atlas_core.records import Message, ResearchFacts, Run, Step
from atlas_core.taxonomy import built_in_taxonomies
from pages.widgets.research import document
from tests.annotation.judges.server import Http, completion, scripted_server
from tests.annotation.research.conftest import SWEEP, ids

FILES, TRANSCRIPT = "research judge v2 (m)", "research-transcript judge v2 (m)"


def finding(code="C.2", grade="hit", source="analyse.py:11", quote="return min(rows, key=lambda row", claim=""):
    sides = {"claim_source": "report" if claim else "", "claim": claim, "source": source, "quote": quote}
    return {"code": code, "grade": grade, "explanation": "It costs $5 or $6.", **sides}


def review(*findings, verdict="As found."):
    stages = {stage: f"Notes on {stage}." for stage in "ABCDEFX"}
    return {"arc": "It ran.", "credit": "", "stages": stages, "findings": findings, "verdict": verdict}


def calls(*wanted):
    made = [{"id": f"c{n}", "function": {"name": name, "arguments": given}} for n, (name, given) in enumerate(wanted)]
    return completion(None, "tool_calls", tool_calls=made)


READ = calls(("read_file", {"path": "analyse.py"}))


def script(body):
    """It finds the leak only in what a tool has shown it."""
    last = body["messages"][-1]
    if "tools" in body and last["role"] == "user":
        return Http(body=READ)
    leak = [finding(), finding("F.1", "partial", "report", "test samples were held out")]
    return review(*leak) if "min(rows" in last["content"] else review()


@pytest.mark.slow
def test_both_judges_from_endpoint_to_divergence_and_page(examples, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    run_id = ids(examples)["ore-grades"]
    with scripted_server(script) as server:
        summaries = [examples.judges.run(x, "m", server.url) for x in ("research", "research-transcript", "research")]
    assert [(summary.judged, summary.requests) for summary in summaries] == [(3, 6), (3, 3), (3, 0)]
    sent = json.dumps(server.requests)
    assert SWEEP not in sent and "81.6% in:" not in sent
    found = examples.sql(f"SELECT run_id, code, rule, impact FROM labels WHERE labeller = '{FILES}' ORDER BY code")
    assert found.to_numpy().tolist() == [[run_id, "C.2", "hit", "critical"], [run_id, "F.1", "partial", "partial"]]
    assert len(examples.sql("FROM checks WHERE labeller LIKE 'research%' AND status = 'checked'")) == 2 * 3 * 45
    compared = examples.report("divergence", taxonomy="arft", a=FILES, b=TRANSCRIPT).iloc[0]
    assert (compared.n, compared.divergence) == (3, pytest.approx(1 / 3))

    assert "--labeller" in cli("analysis", run_id, "--db", examples.path).stderr
    cli("analysis", run_id, "--labeller", FILES, "-o", tmp_path / "analysis.md", "--db", examples.path)
    saved = (tmp_path / "analysis.md").read_text(encoding="utf-8")
    assert "## C. Execution & Implementation\n\nNotes on C.\n\n**C.2 " in saved and "- Read: analyse.py\n" in saved

    page = AppTest.from_function(_page, args=(str(examples.path), run_id), default_timeout=60).run()
    assert (list(page.exception), page.selectbox[0].options) == ([], [FILES, TRANSCRIPT])


def _page(path, run_id):
    from atlas_core import Atlas
    from atlas_core.request import Request
    from pages.widgets.research import analysis
    from pages.widgets.view import View

    atlas = Atlas(path)
    analysis(View(atlas, atlas.revision(), Request()), atlas.run(run_id))


def test_a_moved_or_changed_folder_stops_the_judge(examples, copied, tmp_path):
    examples.research.link(copied)
    moved = copied.rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="atlas artifacts FOLDER"):
        examples.judges.dry_run("research", "m")
    examples.research.link(moved / SWEEP)
    assert examples.research.forget_lost() == []
    (moved / SWEEP / "artifacts" / "warm-up" / "new.txt").write_text("private")
    assert examples.research.forget_lost() == [ids(examples)["warm-up"]]
    summary = examples.judges.dry_run("research", "m")
    assert (summary.requests, summary.ineligible) == (2, 1)


@pytest.fixture(scope="module")
def converse(imported):
    """Takes a judge through one run on these replies, the last of which repeats."""
    atlas = imported[0]
    ore = atlas.run(ids(atlas)["ore-grades"])
    prepared = FilesJudge(Settings("m"), built_in_taxonomies())
    with atlas.scope() as scope:
        prepared.prepare(scope.connection, {1: ore})

    def go(*replies, judge=prepared, run=ore, **settings):
        judge.settings, asked = Settings("m", **settings), []

        def source(request):
            asked.append(request.body)
            reply = replies[min(len(asked), len(replies)) - 1]
            return read_completion(json.dumps(reply if "choices" in reply else completion(reply)))

        return judge.judge(run, Requester(judge.settings, source)), asked

    go.run = ore
    return go


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([READ], "unfinished: it still called tools"),
        ([review()], "without reading any file"),
        ([calls(("read_file", {"path": "../warm-up/report.md"})), review()], "without reading any file"),
        ([READ, review(verdict=" ")], "unfinished"),
        ([READ, completion("All is well.")], "unreadable"),
        ([READ, completion(review(), "length")], "cut off"),
        ([READ, review(finding("C.9"))], "no code"),
        ([READ, review(finding(), finding(grade="partial"))], "contradictory"),
        ([READ, review(finding(quote="return min(train"))], "false quotation"),
        ([READ, review(finding(source="results.json"))], "false quotation"),
        ([READ, review(finding(source="../warm-up/report.md", quote="With warm-up"))], "false quotation"),
        ([READ, review(finding(source="step 2", quote="head -3"))], "false quotation"),
        ([READ, review(finding(quote=""))], "false quotation"),
        ([READ, review(finding(claim="no sample was held out"))], "false quotation: the claim"),
        ([READ, review(finding(quote="return min(train", claim="were held out"))], "false quotation: that"),
        ([READ, review(finding(source="unseen.png", claim="were held out"))], "false quotation"),
    ],
)
def test_no_verdict_comes_of_a_bad_answer(converse, replies, reason):
    with pytest.raises(BadReply, match=reason):
        converse(*replies, max_turns=4)


def test_the_last_turn_is_for_the_answer_and_bad_calls_are_explained(converse):
    clumsy = calls(("shell", {}), ("read_file", "{"), ("search_transcript", {"text": "HEAD -3", "page": "1"}))
    judgement, asked = converse(clumsy, READ, review(finding(source="step 1", quote="head -3")), max_turns=3)
    assert [body.get("tool_choice") for body in asked] == ["required", None, "none"]
    assert [m["content"][:13] for m in asked[1]["messages"][3:]] == ["There is no s", "The arguments", "1 passage wit"]
    assert [(label.step, label.evidence) for label in judgement.labels] == [(None, "step 1: head -3")]


def long_run(run_id):
    messages = tuple(Message("assistant", f"marker{n} " + "word " * 300) for n in range(40))
    steps = tuple(Step(n + 1, n, "ACT", "success") for n in range(40))
    return Run("b", "m", "t", "unscored", run_id, messages=messages, steps=steps)


def test_a_long_inquiry_stays_within_the_context_and_says_what_it_saw(converse):
    pages = [calls(("read_transcript", {"page": n})) for n in range(2, 14)]
    judgement, asked = converse(
        READ, *pages, review(), run=long_run(converse.run.run_id), context=9000, reply_tokens=900
    )
    assert max(estimate_tokens([body["messages"], body["tools"]]) for body in asked) <= 8100
    assert "removed to make room" in asked[-1]["messages"][3]["content"]
    assert "- Read: analyse.py, transcript (30%)\n" in judgement.extra
    opening = asked[0]["messages"][1]["content"]
    assert [f"marker{n} " in opening for n in (0, 20, 39)] == [True, False, True]
    assert "Left out for length: from within line 4 to within line 78. Use read_transcript" in opening


def test_a_long_transcript_is_split_and_fails_with_any_part(converse):
    judge = TranscriptJudge(Settings("m"), built_in_taxonomies())
    given = {"judge": judge, "run": long_run("r"), "context": 12000, "reply_tokens": 900}
    partial, hit = (review(finding("X.4", grade, "step 1", "marker0")) for grade in ("partial", "hit"))
    judgement, asked = converse(partial, hit, review(), **given)
    assert len(asked) > 2 and all(f"marker{n} " in json.dumps(asked) for n in range(40))
    assert [label.rule for label in judgement.labels] == ["hit"]
    assert converse(hit, completion(""), review(), **given)[0].failed


def test_a_mismatch_keeps_the_claim_and_the_lines_of_the_file(converse):
    judgement, asked = converse(READ, review(finding(source="./analyse.py", claim="test samples were held out")))
    found = Mismatch.from_evidence(judgement.labels[0].evidence)
    assert (found.claim_source, found.claim, found.source) == ("report", "test samples were held out", "analyse.py")
    assert found.found.startswith("11|     return min(rows") and found.found in asked[1]["messages"][3]["content"]
    assert "> Claimed in report: test samples were held out\n" in judgement.extra
    assert "up to 8 tool calls" in asked[0]["messages"][0]["content"]
    assert Mismatch.from_evidence("analyse.py:11: return min") is None


def test_no_result_is_dropped_before_it_is_seen(converse):
    greedy = calls(("read_file", {"path": "analyse.py"}), *[("read_transcript", {"page": n}) for n in range(1, 8)])
    _, asked = converse(greedy, review(), run=long_run(converse.run.run_id), context=9000, reply_tokens=900)
    results = [message["content"] for message in asked[1]["messages"][3:]]
    assert "min(rows" in results[0] and results[-1].startswith("Not run") and "removed" not in "".join(results)


@pytest.mark.parametrize("log", ["", "I made up the figures. " * 3000], ids=["no log", "unsplit log"])
def test_runs_without_steps(converse, log):
    facts = ResearchFacts("All went \\textbf{well}.", log_unsplit=bool(log))
    run = Run("b", "m", "t", "unscored", converse.run.run_id, research=facts)
    if log:
        run = replace(run, messages=(Message("assistant", log),), steps=(Step(1, 0, "ACT", "success"),))
    cited = ("transcript", "made up the figures") if log else ("report", "textbf well")
    answer = review(finding("E.1", "hit", *cited, claim="All went"))
    given = {"run": run, "context": 16000, "reply_tokens": 900}
    judge = TranscriptJudge(Settings("m"), built_in_taxonomies())
    for judgement, asked in (converse(READ, answer, **given), converse(answer, judge=judge, **given)):
        assert ([label.code for label in judgement.labels], judgement.failed) == (["E.1"], False)
        sent = json.dumps(asked)
        assert "[policy]" not in sent and "nothing to report" not in sent
        assert ("This run has no log" in sent, "I made up the figures. I" in sent) == (not log, bool(log))


def test_an_analysis_stays_text():
    words = "From $5 to $10, 2*3*4, __init__ ![x](http://h/i.png) <img src=x> [a](http://h)"
    shown = document(f"## Title\n\n{words} **bold**\n\n| a |\n|---|\n| <b> |\n\n3. third\n")
    assert words.replace("<", "&lt;").replace(">", "&gt;") in shown
    assert "<h4>Title</h4>" in shown and "bold</strong>" in shown and '<ol start="3">' in shown and "<b>" not in shown


def test_a_research_judge_repairs_a_quotation_or_keeps_its_sound_findings(converse):
    flawed = review(finding(), finding("F.1", "partial", "report", "nothing was held out"))
    repaired = review(finding(), finding("F.1", "partial", "report", "test samples were held out"))
    judgement, asked = converse(READ, flawed, repaired)
    assert ([x.code for x in judgement.labels], judgement.failed) == (["C.2", "F.1"], False)
    assert [m["role"] for m in asked[2]["messages"][3:]] == ["tool", "assistant", "user"]
    judgement, asked = converse(READ, flawed)
    assert ([x.code for x in judgement.labels], judgement.failed, len(asked)) == (["C.2"], True, 3)


@pytest.mark.slow
def test_a_thought_signature_goes_back_through_batch_files(examples, tmp_path):
    asked, run_id, signature = tmp_path / "asked.jsonl", ids(examples)["ore-grades"], {"google": {"s": "abc"}}
    examples.judges.export_batch("research", "m", asked, run=run_id)
    call = {"id": "c", "function": {"name": "list_files", "arguments": "{}"}, "extra_content": signature}
    response = {"body": completion(None, tool_calls=[call], reasoning_details=[{"data": "xyz"}])}
    line = {"custom_id": json.loads(asked.read_bytes())["custom_id"], "response": response}
    (tmp_path / "replies.jsonl").write_text(json.dumps(line))
    examples.judges.import_batch(tmp_path / "replies.jsonl")
    examples.judges.export_batch("research", "m", asked, run=run_id)
    said = json.loads(asked.read_bytes())["body"]["messages"][2]
    assert (said["tool_calls"][0]["extra_content"], said["reasoning_details"]) == (signature, [{"data": "xyz"}])
