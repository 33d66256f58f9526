"""The logs that research agents keep as text."""

from pathlib import PurePath

from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.importers.research.transcripts.logs import split_log

TIMED = """[2025-01-01T10:00:00] OpenAI Codex v0.5.0
model: small-1
[2025-01-01T10:00:00] User instructions:
Sow.
[2025-01-01T10:00:01] exec bash -lc ls in /w
[2025-01-01T10:00:02] bash -lc ls succeeded in 9ms:
codex
[2025-01-01T10:00:00] codex
[2025-01-01T10:00:02] tokens used: 5
[2025-01-01T10:00:03] apply_patch auto_approved=true:
A run.py
[2025-01-01T10:00:03] apply_patch(auto_approved=true) exited 1 in 0ms:
No.
[2025-01-01T10:00:04] codex
Done.
"""
AIDER = "# aider chat started at 2025\n\n> Model: small-1 with diff edit format  \n\n#### Sow.  \n\n"
AIDER += "#### Plan\nrun.py\n```\nx\n```\nSo.\n\n"
AIDER += "> Applied edit to run.py  \n\n#### Again.  \n\ny\n\n> The LLM did not conform to the edit format.  \n"


def read(log):
    return split_log(log, PurePath("log"), "", [])


def test_codex_with_times_keeps_a_listed_name_and_a_quoted_log_in_the_output():
    run = read(TIMED)
    assert (run.agent, run.model, run.messages[-1].content) == ("codex", "small-1", "Done.")
    assert [call.arguments for m in run.messages for call in m.tool_calls] == [
        {"command": "bash -lc ls"},
        {"patch": "A run.py"},
    ]
    results = [(m.content, m.error) for m in run.messages if m.role == "tool"]
    assert results == [("codex\n[2025-01-01T10:00:00] codex", False), ("No.", True)]


def test_codex_without_times_keeps_a_listed_name_and_has_no_prompt_if_its_start_is_lost():
    run = read("+ a diff\nexec\nbash -lc ls\n succeeded in 9ms:\ncodex\nidea.md\ncodex\nAll done.\n")
    assert [(m.role, m.content) for m in run.messages] == [
        ("tool", "+ a diff"),
        ("assistant", ""),
        ("tool", "codex\nidea.md"),
        ("assistant", "All done."),
    ]


def test_aider():
    run = read(AIDER)
    assert (run.agent, run.model) == ("aider", "small-1")
    replies = [(m.content, m.tool_calls[0].arguments) for m in run.messages if m.role == "assistant"]
    assert replies == [
        ("#### Plan\nSo.", {"files": ["run.py"], "edits": "run.py\n```\nx\n```"}),
        ("", {"files": [], "edits": "y"}),
    ]
    assert [m.error for m in run.messages if m.role == "tool"] == [False, True]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.sampled_from([TIMED, AIDER]), st.integers(0, 500))
def test_a_log_cut_anywhere_reads_as_the_start_of_the_whole(log, end):
    cut, whole = read(log[:end]), read(log).messages
    kept = cut.messages[:-2] if cut else ()
    assert kept == whole[: len(kept)]
