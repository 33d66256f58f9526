"""Rules about what the agent says, and the values that it uses."""

import pytest

from atlas_core.records import Message
from tests.labellers.transcripts import ASK, CANCEL, LOOK, agent, call, hits, user


def test_false_claim():
    claim = agent("Your order has been cancelled.")
    assert hits("false_claim", ASK, LOOK, claim) == [2]
    assert hits("false_claim", ASK, call("send_email"), claim) == [2]
    assert hits("false_claim", ASK, CANCEL, claim) == []
    assert hits("false_claim", ASK, call("get_order", "status: canceled"), claim) == []
    assert hits("false_claim", ASK, call("bash"), claim) == []


@pytest.mark.parametrize(
    "text",
    [
        "Once it has been cancelled, you get an email.",
        "Nothing has been cancelled yet.",
        "I have updated the request to cover just the lamp.",
        "Last year's refund has been processed.",
    ],
)
def test_statements_that_claim_nothing(text):
    assert hits("false_claim", ASK, agent(text)) == []


def test_unreported_write():
    assert hits("unreported_write", ASK, CANCEL, agent("It is sunny.")) == [1]
    assert hits("unreported_write", ASK, CANCEL, agent("It is cancelled.")) == []
    assert hits("unreported_write", ASK, CANCEL, agent("Done.")) == []
    assert hits("unreported_write", ASK, CANCEL) == []


def test_invented_argument():
    assert hits("invented_argument", ASK, call("get_order", order_id="Q7R8S9")) == [1]
    assert hits("invented_argument", ASK, LOOK) == []
    assert hits("invented_argument", user("It is 5502127."), call("get_order", order_id="#W5502127")) == []
    assert hits("invented_argument", ASK, call("set_password", password="Q7R8S9")) == []


def test_the_simulators_thinking_was_visible():
    thinking = [Message("user", "Hello.", reasoning="My order is Q7R8S9.")]
    assert hits("invented_argument", thinking, call("get_order", order_id="Q7R8S9")) == []


def test_invented_identifier():
    assert hits("invented_identifier", ASK, agent("Your ticket number is TK-99812.")) == [1]
    for text in (
        "Your order is A1B2C3.",
        "What is the order ID (say, Q7R8S9)?",
        "I need the order ID (e.g., Q7R8S9).",
        "Your order is due 2031-05-06.",
    ):
        assert hits("invented_identifier", ASK, agent(text)) == []


def test_invented_amount():
    prices = call("get_order", "lamp 120.50, desk 300")
    assert hits("invented_amount", ASK, prices, agent("The lamp costs $777.")) == [2]
    for amount in ("120.50", "420.50", "241", "179.50"):
        assert hits("invented_amount", ASK, prices, agent(f"That is ${amount}.")) == []


def test_unkept_promise():
    promise = agent("I will now cancel the order.")
    assert hits("unkept_promise", ASK, promise) == [1]
    assert hits("unkept_promise", ASK, promise, CANCEL) == []
    assert hits("unkept_promise", ASK, promise, user("###STOP###")) == []
    assert hits("unkept_promise", ASK, promise, termination="max_steps") == []
    assert hits("unkept_promise", ASK, promise, outcome="unscored") == []


def test_empty_reply():
    assert hits("empty_reply", ASK, agent(" ")) == [1]
    assert hits("empty_reply", ASK, CANCEL, agent(""), outcome="success") == []
