import html
import re

import msgspec
import pytest

from atlas_core.labellers import labelled
from atlas_core.records import Call, Evidence, Message, Run
from atlas_core.request import Request
from pages.widgets import transcript
from pages.widgets.log_text import printable
from pages.widgets.markup import Html
from pages.widgets.transcript import transcript_parts
from pages.widgets.view import View
from tests.pages.app import page_html, page_text

PATCH = """diff --git a/shop/tax.py b/shop/tax.py
--- a/shop/tax.py
+++ b/shop/tax.py
@@ -1,2 +1,2 @@ def rate():
 # <b>VAT</b>
-rate = 1
+rate = 2
"""
CODEX_PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n keep\n-old\n+new\n*** End Patch"


@pytest.fixture
def parts(bundled):
    def render(*messages, opened=None, query="", coding=False):
        run = labelled(Run("b", "m", "1", "error", messages=messages, coding=coding))
        view = View(bundled, "", Request())
        return transcript_parts(view, run, [], Html, opened, lambda words, step: Html(f"[{words} {step}]"), query)

    return render


def exchange(name, arguments, result="ok"):
    return Message("assistant", tool_calls=(Call(name, arguments),)), Message("tool", result)


def blocks(shown, css):
    return [html.unescape(text) for text in re.findall(f'<div class="code {css}">([^<]*)<', shown)]


def test_a_long_run_shows_the_part_around_its_step_with_ways_to_the_rest(parts):
    outline, shown = parts(*(Message("assistant", f"Reply {n}") for n in range(1000)), opened=500)
    assert (shown.count('id="step-'), outline.count("<li")) == (600, 1000)
    assert 'id="step-500"' in shown and "[Show earlier steps 199]" in shown and "[Show later steps 800]" in shown


def test_huge_results_are_whole_and_fewer_steps_are_shown(parts):
    _, shown = parts(*exchange("read", {}, "x" * 30_000) * 100)
    assert len(shown) < 2_100_000 and "Show later steps" in shown
    assert blocks(shown, "result")[0] == "x" * 30_000 and "Show all 30,000 characters" in shown


def test_loose_calls_and_results_are_shown_and_text_stays_text(parts):
    outline, shown = parts(
        Message("tool", "$5 and $10 **b** <img src=x>", tool_call_id="nobody"),
        Message("assistant", tool_calls=(Call('"><img>', "{not json", "c1"),)),
        query="<img",
    )
    assert "A result with no call" in shown and "(no result was recorded)" in shown and "{not json" in shown
    assert "$5 and $10 **b** <mark>&lt;img</mark> src=x&gt;" in shown and "<img" not in shown + outline


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("bash", {"command": 'echo "a"\nls'}, "<returncode>2</returncode>\n<output>\nout\n</output>"),
        ("Bash", {"command": 'echo "a"\nls'}, "\x1b[31mout\x1b[0m\r\n"),
        ("bash_command", {"keystrokes": 'echo "a"\nls\n'}, "out"),
        ("shell", {"command": ["bash", "-lc", 'echo "a"\nls']}, '{"output": "out\\n", "metadata": {"exit_code": 0}}'),
        ("command_execution", {"command": "/bin/bash -lc 'echo \"a\"\nls'"}, "out"),
        ("exec_command", {"cmd": 'echo "a"\nls'}, "Wall time: 1s\nProcess exited with code 0\nOutput:\nout"),
    ],
)
def test_a_command_is_shown_as_typed_and_its_output_bare(parts, name, arguments, result):
    _, shown = parts(*exchange(name, arguments, result))
    assert (blocks(shown, "command"), blocks(shown, "result")) == (['echo "a"\nls'], ["out"])
    assert shown.count("echo") == 1 and ("exit code 2" in shown) == (name == "bash")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "keep\nold", "new_string": "keep\nnew"}),
        ("str_replace_editor", {"command": "str_replace", "path": "a", "old_str": "keep\nold", "new_str": "keep\nnew"}),
        ("edit", {"search": "keep\nold", "replace": "keep\nnew"}),
        ("apply_patch", CODEX_PATCH),
        ("shell", {"command": ["apply_patch", CODEX_PATCH]}),
        ("bash", {"command": f"apply_patch <<'EOF'\n{CODEX_PATCH}\nEOF"}),
        ("file_change", {"changes": [{"path": "a.py", "diff": "@@ -1,2 +1,2 @@\n keep\n-old\n+new\n"}]}),
    ],
)
def test_an_edit_is_a_diff(parts, name, arguments):
    _, shown = parts(*exchange(name, arguments), coding=True)
    assert [blocks(shown, kind) for kind in ("kept", "removed", "added")] == [[" keep"], ["-old"], ["+new"]]
    assert shown.count("keep") == 1


def test_a_diff_says_where_each_change_starts_if_it_knows(parts):
    change = {"path": "a.py", "diff": "@@ -7 +9 @@ def f():\n-old\n+new\n@@ -40 +42 @@\n-a\n+b\n"}
    _, shown = parts(
        *exchange("file_change", {"changes": [change]}), *exchange("apply_patch", CODEX_PATCH), coding=True
    )
    assert blocks(shown, "hunk") == ["@@ line 9, def f():", "@@ line 42"]


def test_what_is_neither_command_nor_edit_is_still_shown(parts):
    _, shown = parts(*exchange("bash", {"command": "ls", "workdir": "/app"}), *exchange("Task", {"prompt": "a\nb"}))
    assert "workdir: /app" in shown and blocks(shown, "argument") == ["a\nb"]


def test_subagents_and_rejected_replies_are_named(parts):
    outline, shown = parts(
        Message("assistant", "Looking.", subagent="a1"),
        Message("assistant", "two blocks", error=True),
        Message("user", "One block, please.", scripted=True),
    )
    first, second, complaint = shown.split('class="turn')[1:]
    assert "Subagent a1" in first and "Subagent" not in second and "rejected" not in first
    assert "Reply rejected by the harness" in second and "Rejected reply" in outline and ">Harness<" in complaint


def test_matches_are_marked_as_search_finds_them_and_only_in_the_log(parts):
    lines = [*["filler"] * 50, "a STEP  Cafe\u0301 b", *["filler"] * 50]
    outline, shown = parts(Message("assistant", "Hi"), *exchange("read", {}, "\n".join(lines)), query="step café")
    assert re.findall("<mark>(.*?)</mark>", shown) == ["STEP  Cafe\u0301"]
    assert re.findall(r'data-step="(\d)" class="[^"]*matches', outline) == ["2"]
    assert "<mark>" not in parts(Message("assistant", "Hi"), query="step")[1]


def test_a_match_in_what_the_page_leaves_out_is_shown_as_logged(parts):
    messages = exchange("apply_patch", CODEX_PATCH)
    assert "As logged" not in parts(*messages, query="keep")[1]
    assert "*** <mark>Update File</mark>: a.py" in parts(*messages, query="update file")[1]


def test_terminal_codes_are_not_shown():
    assert printable("\x1b]0;title\x07\x1b[?2004h\x1b[1;32ma\x1b(B\x1b[m\r\n1%\r2%\x03") == "a\n1%\n2%␃"


def graded(patch=PATCH, **more):
    evidence = Evidence(patch, True, ("t.py::ok",), ("t.py::bad",), (), tuple(f"u.py::n{n}" for n in range(9)), "E 1")
    return msgspec.to_builtins(Run("swe", "m", "1", "failure", "r", evidence=evidence, coding=True, **more))


def test_a_run_opens_on_its_verdict_also_without_a_transcript(atlas, load, open_page):
    load([graded()])
    app = open_page(atlas, "Runs", run="r")
    for words in ("Missed targets, broke others", "1 of 2 target tests failed", "9 of 9 other tests broke", "E 1"):
        assert words in page_text(app)
    assert "Final patch 1 file +1 −1" in page_text(app) and "<b>VAT" not in page_html(app)
    assert (blocks(page_html(app), "removed"), blocks(page_html(app), "added")) == (["-rate = 1"], ["+rate = 2"])


def test_tests_that_all_failed_may_never_have_started(atlas, load, open_page):
    all_failed = graded() | {"run_id": "s", "task_id": "2"}
    all_failed["evidence"] = all_failed["evidence"] | {"targets_passed": []}
    load([graded(), all_failed])
    assert ["never have started" in page_text(open_page(atlas, "Runs", run=run)) for run in "rs"] == [False, True]


def test_the_outline_leaves_out_a_leading_change_of_folder(parts):
    outline, shown = parts(*exchange("bash", {"command": "cd /testbed && git log"}))
    assert "<span>git log</span>" in outline and "cd /testbed" in shown


def test_the_list_of_unscored_runs_has_no_grid_and_no_empty_column(atlas, load, open_page):
    load([msgspec.to_builtins(Run("lab", "m", "1", "unscored", "r"))])
    app = open_page(atlas, "Runs")
    assert re.findall("<th>(.*?)</th>", page_html(app))[:-1] == ["1 run", "Slice", "System", "Task", "Outcome"]
    assert "Tasks across" not in page_text(app)


def test_reruns_are_told_apart_by_their_jobs(atlas, load, open_page):
    load([graded() | {"run_id": name, "job": {"name": f"launch-{name}"}} for name in "rs"])
    for page, parameters in (("Runs", {}), ("Compare", {"left": "r", "right": "s"})):
        shown = page_text(open_page(atlas, page, **parameters))
        assert "launch-r" in shown and "launch-s" in shown
    assert "job launch-s" in page_text(open_page(atlas, "Runs", run="s"))


def test_a_patch_that_is_no_diff_is_shown_as_it_is(atlas, load, open_page):
    load([graded("I changed the rate.")])
    assert "not a diff I changed the rate." in page_text(open_page(atlas, "Runs", run="r"))


@pytest.mark.parametrize(("query", "most"), [("", 600), ("reply", 2000)])
def test_the_turns_of_a_long_run_that_are_not_shown_are_not_rendered(parts, monkeypatch, query, most):
    rendered = []
    monkeypatch.setattr(transcript, "step_turn", lambda run, calls, step, *_: rendered.append(step.number) or Html())
    parts(*(Message("assistant", f"Reply {n}") for n in range(3000)), opened=1500, query=query)
    assert 1500 in rendered and len(rendered) <= most
