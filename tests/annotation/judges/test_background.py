"""Jobs in the background, and where their key may go."""

import subprocess
import sys
import threading
import time

import pytest

from atlas_core import Atlas
from atlas_core.api.background import URL_VARIABLE, Background
from atlas_core.errors import StoreError, UsageError
from tests.annotation.judges.conftest import AWARE, FAULT, KEY, task_of
from tests.annotation.judges.server import Http, scripted_server
from tests.annotation.judges.test_ask import FIRST, NAME, by_wording
from tests.logs import tau
from tests.pages.app import page_text

TYPED = "typed-key-9876543210"
ARGUMENTS = {"judge": "aware", "judge_model": "j", "concurrency": 1}


def start(atlas, url, key="", **more):
    return atlas.background.start("judge", "aware", atlas.judges.run, ARGUMENTS | more, url, key)


def ended(job):
    while job.running:
        time.sleep(0.01)
    return job.summary


@pytest.mark.parametrize(
    ("named", "typed", "sent"),
    [("{url}", "", KEY), ("{url}", TYPED, TYPED), ("{url}", " ", None), ("{url}/other", "", None), ("", "", None)],
)
def test_the_environments_key_goes_only_to_the_named_endpoint(runs, server, monkeypatch, named, typed, sent):
    monkeypatch.setenv(URL_VARIABLE, named.format(url=server.url))
    assert ended(start(runs, server.url, typed, sample=1)).judged == 1
    assert [headers["Authorization"] for headers in server.headers] == [sent and f"Bearer {sent}"]


@pytest.mark.parametrize("url", ["http://127.0.0.1:1/v1/x", "http://127.0.0.1:1", "http://127.0.0.1:11/v1", ""])
def test_a_similar_address_is_not_the_named_one(runs, server, monkeypatch, url):
    monkeypatch.setenv(URL_VARIABLE, "http://127.0.0.1:1/v1")
    assert not runs.background.sends_own_key(url, "")


def test_the_dashboards_flag_names_the_endpoint(runs, server, cli, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, "")
    monkeypatch.setattr("atlas_core.cli.dashboard.run_dashboard", lambda *_: None)
    cli("dashboard", "--judge-url", server.url)
    assert runs.background.sends_own_key(server.url, "")


def test_a_key_follows_no_redirect(runs, server, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, server.url)
    with scripted_server(lambda body: AWARE) as other:
        server.script = lambda body: Http(307, headers={"Location": f"{other.url}/chat/completions"})
        assert "HTTP 307" in ended(start(runs, server.url)).stopped
    assert other.requests == []


def test_a_typed_key_is_not_stored_even_if_the_endpoint_echoes_it(runs, server):
    server.script = lambda body: Http(400, {"error": {"message": server.headers[-1]["Authorization"]}})
    assert ended(start(runs, server.url, TYPED, sample=1)).failed == 1
    stored = [runs.sql(f"FROM {name}").to_csv() for name in ("background_jobs", "judge_replies", "judge_failures")]
    assert "Bearer [key]" in repr(stored) and TYPED not in repr(stored)


def test_a_job_cannot_start_twice_and_a_stopped_one_resumes(runs, server):
    asked, answering = threading.Event(), threading.Event()
    server.script = lambda body: asked.set() or (answering.wait(60) and AWARE)
    job, other = start(runs, server.url), Atlas(runs.path)
    asked.wait(60)
    with pytest.raises(UsageError, match="running already"):
        start(other, server.url)
    other.background.jobs("judge")[0].stop.set()
    answering.set()
    assert (ended(job).judged, job.finished) == (1, False)
    assert ended(start(other, server.url)).reused == 1
    assert [job.finished for job in runs.background.jobs("judge")] == [True] and len(server.requests) == 6


_ENDS_AT_THE_THIRD_REQUEST = """
import os, sys
from atlas_core import Atlas
atlas = Atlas(sys.argv[1])
atlas.background.start("judge", "aware", atlas.judges.run, {arguments}, sys.argv[2])
input()
{ending}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "summary", "requests"), [("os._exit(0)", False, 7), ("sys.exit()", True, 6)])
def test_after_a_restart_only_the_rest_is_paid_for(runs, server, ending, summary, requests):
    """A crash loses the reply under way. An orderly exit waits for it, and sends no more."""

    def script(body):
        if len(server.requests) == 3:
            process.stdin.write(b"\n")
            process.stdin.close()
            time.sleep(1) if summary else process.wait()
        return AWARE

    server.script, program = script, _ENDS_AT_THE_THIRD_REQUEST.format(arguments=ARGUMENTS, ending=ending)
    process = subprocess.Popen([sys.executable, "-c", program, runs.path, server.url], stdin=subprocess.PIPE)
    process.wait()
    (job,) = runs.background.jobs("judge")
    assert (job.running, job.finished, bool(job.summary), len(server.requests)) == (False, False, summary, 3)
    resumed = runs.background.start(job.kind, job.name, runs.judges.run, job.arguments, server.url)
    assert (ended(resumed).judged, len(server.requests)) == (6, requests)


def test_a_sample_of_each_system(atlas, load, server):
    for model, tasks in (("big", 8), ("small", 3)):
        load([tau(task, by=model) for task in range(tasks)], f"{model}-airline.json")
    atlas.judges.run("aware", "j", server.url, sample=2, per_system=True)
    chances = "SELECT DISTINCT run_key, model, chance FROM stored_checks JOIN stored_runs USING (run_key) WHERE chance"
    assert sorted(atlas.sql(chances).chance) == pytest.approx([2 / 8, 2 / 8, 2 / 3, 2 / 3])


def test_a_link_sets_no_endpoint_and_a_key_does_not_follow_to_the_next(runs, server, open_page):
    app = open_page(runs, "Judge", judge_url=server.url, key=TYPED, **{"endpoint.url": server.url})
    assert app.text_input("endpoint.url").value == app.text_input("endpoint.key").value == ""
    app.text_input("endpoint.key").set_value(TYPED)
    assert "the key that you typed" in page_text(app.text_input("endpoint.url").set_value(server.url).run())
    assert "with no key" in page_text(app.text_input("endpoint.url").set_value(f"{server.url}/other").run())
    assert server.requests == []


def test_read_only_mode_shows_answers_and_offers_no_model(runs, server, open_page, monkeypatch):
    server.script = by_wording
    runs.judges.ask(FIRST, "j", server.url)
    monkeypatch.setenv("ATLAS_READ_ONLY", "1")
    for page, words in (("Judge", "only reads"), ("Ask", "Café vouchers come")):
        app = open_page(runs, page)
        assert words in page_text(app)
        assert not {"Endpoint", "Key", "Confirm"} & {each.label for each in (*app.text_input, *app.button)}
    with pytest.raises(StoreError, match="read-only"):
        start(Atlas(runs.path), server.url)


@pytest.mark.slow
def test_a_job_that_ends_while_its_page_is_drawn_shows_its_answers(runs, server, open_page, monkeypatch):
    server.script = by_wording
    runs.judges.ask(FIRST, "j", server.url, sample=1)
    app, jobs = open_page(runs, "Ask", question=NAME), Background.jobs

    def after_a_job(background, kind):
        monkeypatch.setattr(Background, "jobs", jobs)
        arguments = {"judge": "ask", "judge_model": "j", "question": FIRST, "name": NAME}
        ended(background.start(kind, "ask", runs.judges.run, arguments, server.url))
        return jobs(background, kind)

    monkeypatch.setattr(Background, "jobs", after_a_job)
    text = page_text(app.run())
    assert "Finished: 6 of 6" in text and "4 of 6" in text


@pytest.mark.slow
def test_a_trial_shows_only_its_own_taxonomy_and_a_failed_check_is_no_answer(runs, server, open_page):
    runs.judges.run("aware", "j", server.url)
    server.script = lambda body: "No JSON." if task_of(body) == 0 else AWARE | {"findings": [], "verdict": "clean"}
    ended(start(runs, server.url, taxonomy="pae"))
    text = page_text(open_page(runs, "Judge", judge_model="j", taxonomy="pae"))
    assert "None found." in text and FAULT["explanation"] not in text
    assert "answer 5 runs already. The stored replies on 1 run are not valid" in text
