import pytest

from atlas_core.labellers.steps import derive_steps, message_decision
from atlas_core.procedure import DEFAULT_PROCEDURE
from atlas_core.records import Call, Message, Run

OK, BROKEN = Message("tool", "ok"), Message("tool", "Error", error=True)


def calling(*names):
    return Message("assistant", tool_calls=tuple(map(Call, names)))


def derived(*messages, outcome="success"):
    steps = derive_steps(Run("b", "m", "1", outcome, messages=messages), DEFAULT_PROCEDURE)
    return [(step.decision, step.outcome) for step in steps]


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("What is your order number?", "ASK"),
        ("Please restart the phone.", "ASK"),
        ("Let me know how you'd like to proceed.", "ASK"),
        ("The change costs $40. Shall I go ahead?", "CONFIRM"),
        ("Would you like me to cancel it?", "CONFIRM"),
        ("I can’t refund that. Shall I go ahead with a voucher?", "REFUSE"),
        ("I cannot find that order. Could you check the number?", "ASK"),
        ("It is cancelled. Is there anything else I can do?", "STOP"),
        ('I posted "Who is coming?" to the channel.', "STOP"),
        ("", "STOP"),
        ("Let me check that.", "ACT"),
        ("<function=get_order>{}", "ACT"),
    ],
)
def test_messages(text, decision):
    assert message_decision(text) == decision


def test_the_call_after_an_error_recovers():
    assert derived(calling("a"), BROKEN, calling("b"), OK, calling("c"), OK) == [
        ("ACT", "failure"),
        ("RECOVER", "success"),
        ("ACT", "success"),
    ]


def test_calls_sent_together_do_not_recover_from_one_another():
    assert derived(calling("a", "a"), BROKEN, OK) == [("ACT", "failure"), ("ACT", "success")]


def test_a_handoff_stops_and_a_failed_run_ends_partial():
    assert derived(calling("transfer_to_human"), OK, outcome="failure") == [("STOP", "partial")]
    assert derived(calling("a"), BROKEN, outcome="failure") == [("ACT", "failure")]


def test_the_source_wins():
    call = Message("assistant", tool_calls=(Call("a", decision="CONFIRM", outcome="partial"),))
    reply = Message("assistant", "Why?", decision="REFUSE", outcome="failure")
    assert derived(call, BROKEN, reply) == [("CONFIRM", "partial"), ("REFUSE", "failure")]
