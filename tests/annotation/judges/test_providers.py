"""The ways of real providers, as the scripted server plays them."""

import json
import threading
from contextlib import closing

import pytest

from atlas_core.annotation.judges.chat import Prompt, Reply
from atlas_core.annotation.judges.completion import read_completion
from atlas_core.annotation.judges.endpoint import Endpoint, NoReply, Unreachable
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import UsageError
from tests.annotation.judges import server as providers
from tests.annotation.judges.conftest import AWARE, KEY, RUNS, task_of
from tests.annotation.judges.server import Http, completion
from tests.annotation.judges.test_batch import reply, requests_in
from tests.annotation.judges.test_engine import statuses
from tests.logs import tau, write, write_lines

HELLO = Prompt.of("Be brief.", "Hello.")
CLEAN = AWARE | {"findings": [], "verdict": "clean"}


def faulty(body):
    return AWARE


def sent(server, script, *prompts, **settings):
    """The endpoint, after it has answered each prompt."""
    server.script = script
    with closing(Endpoint(server.url, retries=0)) as endpoint:
        for prompt in prompts:
            endpoint.send(Settings("j", **settings).body(prompt)).validated()
    return endpoint


def limits(server):
    return [name for body in server.requests for name in body if name.startswith("max_")]


def test_reasoning_counts_against_the_budget_and_the_cost(runs, server):
    server.script = providers.xai(faulty, reasoning=15_000)
    summary = runs.judges.run("aware", "j", server.url, budget=40_000, reply_tokens=1000)
    assert (summary.requests, summary.completion_tokens, "budget" in summary.stopped) == (2, 30_100, True)
    assert summary.cost(0, 100) == pytest.approx(3.01)


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"completion_tokens": 9, "total_tokens": 135}, (32, 103)),
        ({"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 94}}, (32, 103)),
        (
            {"completion_tokens": 99, "total_tokens": 131, "completion_tokens_details": {"reasoning_tokens": 94}},
            (32, 99),
        ),
        ({"completion_tokens": 9, "total_tokens": 41, "prompt_tokens_details": {"cached_tokens": 900}}, (932, 9)),
    ],
)
def test_each_token_is_counted_once(usage, counts):
    found = read_completion(json.dumps(completion("Hi.") | {"usage": {"prompt_tokens": 32} | usage}))
    assert (found.prompt_tokens, found.completion_tokens) == counts


@pytest.mark.parametrize(
    ("text", "read", "fingerprint", "cut"),
    [
        ("word " * 5000, 5010, "", False),
        ("word " * 5000, 2050, "", True),
        ("word " * 4500, 4096, "", True),
        ("a1 " * 2100, 4096, "", False),
        ("a1 " * 2100, 4096, "fp_ollama", True),
        ("=" * 30_000, 500, "", False),
        ("word " * 5000, 1, "", False),
    ],
    ids=["whole", "halved", "a tenth lost", "full by chance", "full at Ollama", "compresses well", "a placeholder"],
)
def test_a_cut_prompt_is_told_by_its_count(text, read, fingerprint, cut):
    found = read_completion(json.dumps(completion("Hi.", tokens=(read, 1)) | {"system_fingerprint": fingerprint}))
    assert Prompt.of("", text).was_cut_for(found) is cut


def test_a_cut_prompt_fails_its_check_and_is_asked_again(judge, runs, server):
    server.script = providers.ollama(lambda body: CLEAN, context=256)
    said = judge("aware", "--sample", 2).stderr
    assert "2 prompt cut short" in said and "--context" in said and set(statuses(runs).values()) == {"failed"}
    server.script = providers.ollama(faulty, context=32_768)
    assert judge("aware", "--sample", 2).exit_code == 0 and set(statuses(runs).values()) == {"checked"}


@pytest.mark.slow
def test_a_verdict_that_was_stored_from_a_cut_prompt_is_withdrawn(runs, server):
    server.script = lambda body: CLEAN
    runs.judges.run("aware", "j", server.url, sample=2)
    server.script = providers.ollama(lambda body: CLEAN, context=256)
    runs.judges.run("aware", "j", server.url, sample=2, temperature=0)
    assert list(statuses(runs).values()) == ["checked"] * 2  # these rest on whole prompts
    with runs.database.write() as connection:
        connection.execute("UPDATE judge_replies SET prompt_tokens = 256")
    assert runs.judges.dry_run("aware", "j", sample=2).requests == 2 and len(statuses(runs)) == 2
    runs.judges.run("aware", "j", server.url, sample=2)
    assert list(statuses(runs).values()) == ["failed"] * 2


@pytest.mark.parametrize("provider", [providers.azure, providers.openrouter])
def test_a_filtered_input_is_that_runs_failure_only(runs, server, provider):
    server.script = provider(faulty, stops=lambda body: task_of(body) != 3)
    for _ in range(2):
        summary = runs.judges.run("aware", "j", server.url.replace("/v1", "/openai/v1"))
        assert (summary.judged, summary.reasons, summary.stopped) == (1, {"refused": RUNS - 1}, "")
    assert len(server.requests) == RUNS and "content filter" in runs.report("judge-failures").reason[0]


@pytest.mark.slow
def test_rejected_runs_do_not_stall_a_resume(runs, server, tmp_path):
    runs.import_runs(write(tmp_path / "m-airline.json", [tau(RUNS + n) for n in range(4)]))
    runs.judges.export_batch("aware", "j", tmp_path / "asked.jsonl")
    last = requests_in(tmp_path / "asked.jsonl")[-1]["body"]
    server.script = lambda body: AWARE if body == last else Http(403, "<html>Blocked. Ray token 1</html>")
    assert "8 requests in a row" in runs.judges.run("aware", "j", server.url, concurrency=1).stopped
    resumed = runs.judges.run("aware", "j", server.url, concurrency=1)
    assert (resumed.judged, resumed.failed, resumed.stopped) == (1, 9, "")


def test_a_batch_keeps_a_filtered_input_and_asks_again_for_a_cut_one(runs, tmp_path):
    asked = tmp_path / "asked.jsonl"
    runs.judges.export_batch("aware", "j", asked, sample=2)
    filtered, cut = (line["custom_id"] for line in requests_in(asked))
    lines = [reply(filtered, ""), reply(cut, CLEAN)]
    lines[0]["response"] = {"status_code": 400, "body": {"error": {"code": "content_filter"}}}
    lines[1]["response"]["body"]["usage"]["prompt_tokens"] = 256
    summary = runs.judges.import_batch(write_lines(tmp_path / "replies.jsonl", lines))
    assert summary.reasons == {"refused": 1, "prompt cut short": 1}
    runs.judges.export_batch("aware", "j", asked, sample=2)
    assert [line["custom_id"] for line in requests_in(asked)] == [cut]


def test_only_a_refusal_of_access_ends_the_job(server):
    with pytest.raises(Unreachable):
        sent(server, lambda body: Http(403, {"error": "This key has no permission."}), HELLO)
    with pytest.raises(NoReply):
        sent(server, lambda body: Http(403, "Forbidden"), HELLO)


NEW, OLD = "max_completion_tokens", "max_tokens"


@pytest.mark.parametrize(
    ("script", "fields"),
    [
        (providers.mistral(faulty), [NEW, OLD, OLD, OLD]),
        (providers.ollama(faulty, 4096), [NEW, OLD, OLD]),
        (providers.openai(faulty), [NEW, NEW, NEW]),
        (lambda body: Http(body=completion("Long.", tokens=(None, 9000))), [NEW, OLD, OLD]),
        (providers.openai(providers.xai(faulty, 9000)), [NEW, OLD, NEW, NEW]),
    ],
)
def test_the_limit_goes_in_the_field_that_the_endpoint_takes(server, script, fields):
    sent(server, script, HELLO, HELLO, HELLO)
    assert limits(server) == fields


def test_what_an_endpoint_refuses_is_changed_and_said(server):
    tools = Prompt(HELLO.messages, tools=[{"type": "function", "function": {"name": "look"}}])
    endpoint = sent(server, providers.openai(faulty), tools, tools, HELLO, reasoning_effort="high")
    assert [body["reasoning_effort"] for body in server.requests] == ["high", "none", "none", "high"]
    assert "without reasoning" in endpoint.dialect.notes[0]
    refusal = Http(400, {"error": "This response_format type is unavailable"})
    endpoint = sent(server, lambda body: refusal if "response_format" in body else "Hi.", Prompt.of("", "", Reply))
    assert "schema" in endpoint.dialect.notes[0]


def test_an_endpoint_that_ignores_the_schema(runs, server):
    server.script = providers.anthropic(faulty)
    assert runs.judges.run("aware", "j", server.url, sample=1).judged == 1


def test_a_providers_own_fields_go_back_even_from_a_stored_reply(server):
    signature = {"extra_content": {"google": {"thought_signature": "abc"}}}
    call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    own = {"reasoning_details": [{"data": "xyz"}], "reasoning_content": "Hm."}

    def next_message(calls):
        body = completion("", tool_calls=calls, annotations=[], audio=None, **own)
        return Reply.from_row(read_completion(json.dumps(body)).row()).message()

    signed = next_message([call | signature | {"index": 0}])
    assert signed == {"role": "assistant", "content": "", "tool_calls": [call | signature], **own}
    assert "reasoning_content" not in next_message(None)
    sent(server, providers.gemini(faulty), Prompt([signed]), Prompt([next_message([call])]), Prompt([signed]))
    assert len(server.requests) == 4 and server.requests[-1]["messages"] == [signed]


def test_an_effort_and_extra_fields_shape_the_request(judge, server):
    assert judge("aware", "--sample", 1, "--reasoning-effort", "low", "--extra-body", '{"top_k": 5}').exit_code == 0
    assert (server.requests[0]["reasoning_effort"], server.requests[0]["top_k"]) == ("low", 5)
    assert [judge("aware", "--extra-body", bad).exit_code for bad in ("{", "[1]")] == [2, 2]
    with pytest.raises(UsageError, match="--reply-tokens"):
        Settings("j", extra_body={"max_tokens": 5})


def test_a_key_can_be_given_and_another_thread_can_stop_the_job(runs, server):
    stop = threading.Event()
    server.script = lambda body: stop.set() or "Your key is made-up-typed-key"
    summary = runs.judges.run("aware", "j", server.url, concurrency=1, key="made-up-typed-key", stop=stop)
    assert (summary.requests, summary.stopped) == (1, "interrupted")
    assert list(runs.sql("FROM judge_replies").content) == ["Your key is [key]"]
    stop.clear()
    runs.judges.run("aware", "j", server.url, concurrency=1, key="", stop=stop)
    assert [headers["Authorization"] for headers in server.headers] == ["Bearer made-up-typed-key", None]
    assert KEY not in str(server.headers[1])
