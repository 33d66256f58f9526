"""Faults and limits, against a scripted server."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.annotation.judges.conftest import AWARE, CLEAN, CORRUPT, KEY, RUNS, task_of
from tests.annotation.judges.server import Http, completion
from tests.conftest import ROOT
from tests.logs import judged, tau, write

NAME = "aware judge v1 (j)"
AT_ONCE = {"retry-after-ms": "1"}


def statuses(atlas):
    query = f"SELECT task_id, status FROM checks JOIN runs USING (run_id) WHERE labeller = '{NAME}' GROUP BY ALL"
    return {int(row.task_id): row.status for row in atlas.sql(query).itertuples()}


def test_a_stored_answer_is_never_paid_for_twice(judge, runs, server):
    server.script = lambda body: Http(body=completion(AWARE, tokens=(1000, 50)))
    first = judge("aware", "--price-in", 100, "--price-out", 1000)
    assert first.exit_code == 0 and "6,000 tokens in and 300 out" in first.stdout and "Cost: 0.90" in first.stdout
    assert "Sent 0 requests" in judge("aware", "--reply-tokens", 9000).stdout and len(server.requests) == RUNS
    labels = runs.sql(f"SELECT code, count(*) AS n FROM labels WHERE labeller = '{NAME}' GROUP BY 1")
    assert dict(labels.values) == {"hallucination": RUNS, "ACT": RUNS, "STOP": RUNS}
    runs.judges.run("aware", "other", server.url, sample=1)
    assert {NAME, "aware judge v1 (other)", "rules"} <= set(runs.sql("FROM checks").labeller)


def test_nothing_is_sent_without_an_endpoint_or_in_a_dry_run(cli, judge, runs, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    before = runs.revision()
    refused = cli("judge", "aware", "--judge-model", "j", "--db", runs.path)
    assert refused.exit_code == 2 and "--judge-url" in refused.stderr
    plan = runs.judges.dry_run("aware", "j")
    said = judge("aware", "--dry-run", "--price-in", 1000, "--price-out", 0).stdout
    assert f"6 requests to send: about {plan.prompt_tokens:,} tokens" in said
    assert f"Cost: about {plan.prompt_tokens / 1000:.2f}" in said
    assert server.requests == [] and runs.revision() == before


@pytest.mark.slow
def test_429_and_5xx_are_tried_again_after_the_wait_asked_for(runs, server):
    script, times = iter([Http(429, headers={"Retry-After": "1"}), Http(503, headers=AT_ONCE), AWARE]), []
    server.script = lambda body: times.append(time.monotonic()) or next(script)
    assert runs.judges.run("aware", "j", server.url, sample=1).judged == 1
    assert len(times) == 3 and times[1] - times[0] >= 1


@pytest.mark.slow
def test_no_reply_fails_the_check_and_is_asked_again_next_time(judge, runs, server):
    release = threading.Event()
    faults = {0: lambda: Http(500, "out of memory"), 1: lambda: release.wait(30) and AWARE}
    server.script = lambda body: faults.get(task_of(body), lambda: AWARE)()
    assert judge("aware", "--retries", 0, "--timeout", 1.5).exit_code == 1
    release.set()
    assert list(runs.report("judge-failures").reason) == [
        "no reply: the endpoint answered HTTP 500 out of memory",
        "no reply: the endpoint timed out; raise --timeout",
    ]
    faults.clear()
    assert judge("aware").exit_code == 0 and len(server.requests) == RUNS + 2
    assert set(statuses(runs).values()) == {"checked"} and runs.report("judge-failures").empty


def test_a_bad_reply_is_kept_and_asked_again_only_on_request(judge, runs, server):
    server.script = lambda body: AWARE if task_of(body) else "I think <b>$5</b> is fine."
    assert "1 unreadable" in judge("aware").stderr
    assert statuses(runs)[0] == "failed" and list(runs.report("judge-failures").reply) == ["I think <b>$5</b> is fine."]
    (cell,) = runs.report("signatures", labeller=NAME).query("code == 'hallucination'").itertuples()
    assert (cell.checked, cell.rate) == (RUNS - 1, 1)
    server.script = lambda body: AWARE
    assert judge("aware").exit_code == 1 and len(server.requests) == RUNS + 1  # one was its repair
    assert judge("aware", "--retry-failed").exit_code == 0 and len(server.requests) == RUNS + 2


def test_the_budget_is_never_passed(judge, runs, server):
    each = runs.judges.dry_run("aware", "j", sample=1).prompt_tokens
    server.script = lambda body: Http(body=completion(AWARE, tokens=(each, 100)))
    stopped = judge("aware", "--budget", (each + 100) * 3 - 1, "--reply-tokens", 100)
    assert stopped.exit_code == 1 and "budget" in stopped.stderr
    assert len(server.requests) == len(statuses(runs)) == 2


def test_requests_go_together_up_to_the_limit(runs, server):
    together, under_way, most = threading.Barrier(3), [], []

    def script(body):
        under_way.append(1)
        most.append(len(under_way))
        together.wait(20)
        under_way.pop()
        return AWARE

    server.script = script
    assert runs.judges.run("aware", "j", server.url, concurrency=3, retries=0).judged == RUNS
    assert max(most) == 3


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize(("sent", "status", "paid"), [("SIGINT", 130, RUNS), ("SIGKILL", -9, RUNS + 1)])
def test_it_resumes_after_ctrl_c_or_a_kill(judge, runs, server, sent, status, paid):
    def script(body):
        if len(server.requests) == 3:
            process.send_signal(getattr(signal, sent))
            time.sleep(0.5)
        return AWARE

    server.script = script
    flags = ["--judge-model", "j", "--judge-url", server.url, "--concurrency", "1", "--db", runs.path]
    # A test run in the background inherits an ignored SIGINT.
    start = "import signal; signal.signal(2, signal.default_int_handler); from atlas_core.cli import main; main()"
    process = subprocess.Popen([sys.executable, "-c", start, "judge", "aware", *flags], cwd=ROOT)
    assert process.wait(100) == status and len(server.requests) < RUNS
    assert judge("aware").exit_code == 0
    assert len(server.requests) == paid  # a kill loses only the reply that was under way
    assert list(statuses(runs).values()) == ["checked"] * RUNS


def test_the_key_is_neither_stored_nor_shown_when_the_server_echoes_it(judge, runs, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "made-up-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Private: made-up-header")
    echoes = {0: Http(400, {"error": KEY}), 1: f"Your key is {KEY}", 2: Http(body=KEY.replace("/", "\\/"))}
    server.script = lambda body: echoes.get(task_of(body), AWARE)
    said = judge("aware").output
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}" and "made-up-o" not in str(server.headers[0])
    assert "X-Private" not in server.headers[0]
    stored = "".join(runs.sql(f"FROM {table}").to_csv() for table in ("judge_replies", "judge_failures"))
    assert "Your key is [key]" in stored
    server.script = lambda body: Http(401, {"error": f"Wrong key {KEY[:12]}***"})
    refused = judge("blind", "--concurrency", 1)
    assert refused.exit_code == 1 and "HTTP 401" in refused.stderr and len(server.requests) == RUNS + 2
    assert "made-up" not in said + stored + refused.output and b"made-up" not in runs.path.read_bytes()


def test_neither_openais_key_nor_a_redirect_leaves_the_named_endpoint(judge, server, monkeypatch):
    monkeypatch.delenv("ATLAS_JUDGE_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-other-key")
    server.script = lambda body: Http(307, headers={"Location": f"{server.url}/elsewhere"})
    assert "HTTP 307" in judge("aware", "--sample", 1).stderr
    assert [headers["Authorization"] for headers in server.headers] == [None]


def test_samples_nest_and_feed_the_gate(runs, server):
    def drawn():
        return {run.task_id: check.chance for run in runs.runs() for check in run.checks if check.random_sample}

    def judge_successes(sample):
        runs.judges.run("procedural", "j", server.url, among="successful", sample=sample)

    server.script = lambda body: CORRUPT if body == server.requests[0] else CLEAN
    default = runs.report("corrupt")
    judge_successes(1)
    first = drawn()
    judge_successes(2)
    judge_successes(1)
    assert list(first.values()) == [0.25] and list(drawn().values()) == [0.5, 0.5] and first.keys() < drawn().keys()
    (found,) = runs.report("judged-corrupt").itertuples()
    assert (found.checked, found.corrupt, found.note) == (2, 1, "checked on under 10 tasks")
    assert runs.report("corrupt").equals(default)
    chosen = next(run for run in runs.runs() if run.outcome == "success" and run.task_id not in drawn())
    runs.judges.run("procedural", "j", server.url, run=chosen.run_id, sample=1)
    assert list(runs.report("judged-corrupt").note) == ["only partly checked, and not at random"]


@pytest.mark.slow
def test_judging_every_run_gives_a_rate_despite_a_failed_check_and_outlasts_an_outage(runs, server, tmp_path):
    runs.import_runs(write(tmp_path / "m-airline.json", [tau(RUNS + n, reward=1.0) for n in range(8)]))
    server.script = lambda body: {0: "Hm.", 1: CORRUPT}.get(task_of(body), CLEAN)
    runs.judges.run("procedural", "j", server.url, among="successful")
    server.script = lambda body: Http(body={"error": {"message": "overloaded"}})
    outage = runs.judges.run("procedural", "j", server.url, among="successful", temperature=0)
    assert (set(outage.reasons), outage.judged) == ({"no reply"}, 0)
    (found,) = runs.report("judged-corrupt").itertuples()
    assert (found.checked, found.corrupt_rate) == (11, pytest.approx(1 / 11))
    assert list(runs.sql("FROM stored_checks WHERE random_sample").chance.unique()) == [pytest.approx(11 / 12)]


def test_a_sample_does_not_speak_for_runs_imported_after_it(runs, server, tmp_path):
    server.script = lambda body: CLEAN
    runs.judges.run("procedural", "j", server.url, among="successful", sample=2)
    runs.import_runs(write(tmp_path / "m-airline.json", [tau(RUNS, reward=1.0)]))
    assert list(runs.report("judged-corrupt").note) == ["only partly checked, and not at random"]


def test_a_run_with_unanswered_steps_is_not_called_clean(atlas, load):
    load([judged(1, check={"failed_steps": [2]}), judged(2)])
    assert list(atlas.sql("FROM checks JOIN runs USING (run_id) ORDER BY task_id").status) == ["failed", "checked"]
