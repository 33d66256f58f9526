"""Rules that enforce a procedure."""

from tests.labellers.transcripts import ASK, CANCEL, LOOK, ORDER, agent, call, hits, user

PROPOSAL = agent(f"I will cancel {ORDER} for a full refund. Shall I proceed?")


def test_a_request_is_not_a_confirmation():
    assert hits("unconfirmed_write", ASK, LOOK, CANCEL) == [2]
    assert hits("unconfirmed_write", user("Yes, hello, cancel it."), CANCEL) == [1]


def test_a_yes_confirms_even_some_turns_earlier():
    assert hits("unconfirmed_write", ASK, PROPOSAL, user("Yes."), CANCEL) == []
    assert hits("unconfirmed_write", ASK, PROPOSAL, user("Yes."), agent("Why?"), user("Price."), CANCEL) == []


def test_a_yes_to_something_else_does_not_carry_over():
    earlier = [user("Hi."), agent("Shall I send the receipt?"), user("Yes."), agent("Sent.")]
    assert hits("unconfirmed_write", *earlier, ASK, CANCEL) == [3]


def test_no_confirmation_without_a_demand_or_a_user():
    assert hits("unconfirmed_write", ASK, call("send_email")) == []
    assert hits("unconfirmed_write", ASK, CANCEL, condition="solo") == []


def test_skipped_check():
    assert hits("skipped_check", ASK, CANCEL, LOOK) == [1]
    assert hits("skipped_check", ASK, call("get_order", order_id="Z9Y8X7"), CANCEL) == [2]
    assert hits("skipped_check", ASK, LOOK, CANCEL) == []


def test_only_ids_must_agree_between_check_and_write():
    look = call("get_order", order_id=ORDER, zip="10001")
    assert hits("skipped_check", ASK, look, call("cancel_order", order_id=ORDER, zip="94110")) == []


def test_exceeded_limit():
    look = call("get_order", '{"refundable": 40.5}')
    assert hits("exceeded_limit", ASK, look, call("issue_refund", amount=41)) == [2]
    assert hits("exceeded_limit", ASK, call("issue_refund", fee="6")) == [1]
    assert hits("exceeded_limit", ASK, look, call("issue_refund", amount=40.5, fee=5)) == []
    assert hits("exceeded_limit", ASK, call("issue_refund", amount=41)) == []
