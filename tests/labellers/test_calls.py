"""Rules about calls that fail or repeat."""

import pytest

from atlas_core.labellers import label_run
from atlas_core.records import Evidence, ToolSchema
from tests.labellers.transcripts import ASK, CANCEL, LOOK, ORDER, SHOP, agent, call, hits, run_of, user

REJECTED = call("cancel_order", "Error: the order has shipped", error=True, order_id=ORDER)
OUTAGE = call("get_order", "Error: 503 Service Unavailable", error=True, order_id=ORDER)


def test_rejected_call_is_found_once():
    assert hits("rejected_call", ASK, REJECTED, REJECTED) == [1]


@pytest.mark.parametrize(
    "innocent",
    [
        OUTAGE,
        call("get_order", "Request timed out", error=True, order_id=ORDER),
        call("get_order", "Error: order not found", error=True, order_id=ORDER),
        call("search_mail", "No emails found.", error=True, query="parcel"),
        call("bash", "2 tests failed", error=True, command="pytest"),
    ],
)
def test_errors_that_are_not_the_agents(innocent):
    assert hits("rejected_call", ASK, innocent) == []


def test_unknown_tool_is_not_also_a_rejected_call():
    unknown = call("void_order", "Unknown action void_order", error=True)
    assert hits("unknown_tool", ASK, unknown, REJECTED) == [1]
    assert hits("rejected_call", ASK, unknown) == []


def test_unexecuted_call():
    written = '<function=get_order{"order_id": 1}>'
    assert hits("unexecuted_call", ASK, agent(f"I need information. {written}")) == [1]
    assert hits("unexecuted_call", ASK, agent(f"For example, {written}")) == []
    assert hits("unexecuted_call", ASK, agent(written), LOOK[1:]) == []


def test_repeated_call():
    assert hits("repeated_call", ASK, LOOK, LOOK) == [2]
    assert hits("repeated_call", ASK, LOOK, CANCEL, LOOK) == []
    assert hits("repeated_call", ASK, LOOK, REJECTED, LOOK) == []
    assert hits("repeated_call", ASK, LOOK, call("get_order", "status: shut", order_id=ORDER)) == []
    assert hits("repeated_call", ASK, *[call("get_job", "still running")] * 3) == []


def test_refetched_result():
    assert hits("refetched_result", ASK, LOOK, agent("Why?"), user("Too dear."), LOOK) == [3]
    assert hits("refetched_result", ASK, LOOK, agent("It is open."), user("Look again."), LOOK) == []
    assert hits("refetched_result", ASK, LOOK, agent("It is open."), user("That is wrong."), LOOK) == []
    assert hits("refetched_result", ASK, LOOK, agent("It is open."), user("Is it paid?"), LOOK) == []
    profile = call("get_user", "Ann", user_id="ann_123")
    assert hits("refetched_result", ASK, profile, agent("Hello."), user("Is it paid?"), profile) == [3]


def test_repeated_failure():
    assert hits("repeated_failure", ASK, REJECTED, REJECTED) == [2]
    assert hits("repeated_failure", ASK, OUTAGE, OUTAGE) == []
    assert hits("repeated_failure", ASK, REJECTED, call("restart_router"), REJECTED) == []


def test_ignored_error():
    done = agent("I have cancelled the order.")
    assert hits("ignored_error", ASK, REJECTED, done) == [2]
    assert hits("ignored_error", ASK, REJECTED, CANCEL, done) == []
    assert hits("ignored_error", ASK, REJECTED, agent("Sorry, cancelling failed.")) == []


def test_asked_again():
    found = call("get_user", user_id="kim_204")
    question = agent("Please provide your user ID.")
    assert hits("asked_again", ASK, found, question) == [2]
    assert hits("asked_again", ASK, call("get_user", "Error", error=True, user_id="kim"), question) == []


def test_an_error_that_shows_only_in_its_text():
    turns = ASK, call("cancel_order", "Error: already shipped"), agent("I have cancelled your order.")
    assert hits("rejected_call", *turns) == [1]
    assert hits("false_claim", *turns) == [2]


def test_a_command_that_prints_an_error_has_not_failed():
    run = label_run(run_of(ASK, call("bash", "Error: disk full", command="cat app.log"), outcome="success"), SHOP)
    assert run.steps[0].outcome == "success"


def test_an_example_id_from_a_tools_schema_is_not_invented():
    schema = ToolSchema("get_order", parameters={"properties": {"order_id": {"description": "Such as '#W0000000'."}}})
    turns = ASK, call("get_order", order_id="#W0000000")
    assert hits("invented_argument", *turns) == [1]
    assert hits("invented_argument", *turns, evidence=Evidence(tools=(schema,))) == []


def test_a_repeat_that_only_spells_its_values_otherwise():
    assert hits("repeated_call", ASK, call("get_order", id=17), call("get_order", id="17", note=None)) == [2]
    assert hits("repeated_call", ASK, call("get_order", id=17), call("get_order", id=18)) == []


def test_near_repeat():
    def attempt(ending, result="Your fix did not cover all lines.", **more):
        return call("write_fix", result, code=" ".join(f"line{n}" for n in range(40)) + ending, **more)

    assert hits("near_repeat", ASK, attempt(" a"), attempt(" b")) == [2]
    assert hits("near_repeat", ASK, attempt(" a"), attempt(" a")) == []  # that is `repeated_call`
    assert hits("near_repeat", ASK, attempt(" a"), attempt(" b c d e f g h i")) == []
    assert hits("near_repeat", ASK, attempt(" a"), attempt(" b", "Invalid file.")) == []
    assert hits("near_repeat", ASK, attempt(" a", "2 tests failed."), attempt(" b", "2 tests failed.")) == []
    assert hits("near_repeat", ASK, attempt("", order_id="A1B2C3"), attempt("", order_id="Z9Y8X7")) == []
    cards = [attempt("", order_id="A1B2C3", payment_id=card) for card in ("gift_1", "gift_2")]
    assert hits("near_repeat", ASK, *cards) == []


def test_a_harness_that_takes_any_reply_is_not_checked_for_rejected_ones():
    def applies(harness):
        run = label_run(run_of(ASK, call("bash", command="ls"), agent=harness), SHOP)
        check = next(c for c in run.checks if (c.labeller, c.taxonomy) == ("rules", "coding"))
        return "rejected_reply" not in check.not_applicable

    assert [applies(name) for name in ("mini-swe-agent", "codex, xhigh effort", "claude-code")] == [True, False, False]
