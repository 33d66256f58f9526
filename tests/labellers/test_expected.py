"""Rules that compare a failed run with the task's expected actions."""

from functools import partial

from atlas_core.records import ExpectedAction
from tests.labellers.transcripts import ASK, CANCEL, CANCELLING, LOOK, ORDER, agent, call, hits, user

BYE = agent("Anything else?") + user("No. ###STOP###")
HANDOFF = call("transfer_to_human")
REFUSAL = agent(f"I cannot cancel {ORDER}.")


def reported(rule, hint, *turns, **fields):
    """Which of a rule and its hint report the run."""
    return [name for name, found in (("rule", rule), ("hint", hint)) if hits(found, *turns, **fields)]


values = partial(reported, "wrong_arguments", "differs_from_key")
extra = partial(reported, "unexpected_write", "write_beyond_key")
unmade = partial(reported, "missing_action", "differs_from_key", expected=[CANCELLING])
unsaid = partial(reported, "missing_output", "differs_from_key")
handed = partial(reported, "early_handoff", "handoff_against_key", expected=[CANCELLING])


def test_the_wrong_record():
    listed, other = call("list_orders", f"{ORDER} Z9Y8X7"), call("cancel_order", order_id="Z9Y8X7")
    vague = user("Cancel my lamp.")
    assert values(vague, listed, other, expected=[CANCELLING]) == ["rule"]
    assert values(vague, listed, LOOK, other, expected=[CANCELLING]) == ["hint"]
    assert values(user("Cancel Z9Y8X7."), listed, other, expected=[CANCELLING]) == ["hint"]
    assert values(vague, listed, other, expected=[CANCELLING], outcome="success") == []
    assert values(vague, listed, other, expected=[CANCELLING], outcome="unscored") == []


def test_a_value_that_the_user_did_not_choose():
    wallet = call("get_wallet", '{"gift_1111": {"left": 5}, "card_2222": {"brand": "visa"}}')
    refund = call("issue_refund", payment="card_2222")
    wanted = [ExpectedAction("issue_refund", {"payment": "gift_1111"})]
    assert values(user("Refund me."), wallet, refund, expected=wanted) == ["rule"]
    for choice in ("To my card.", "To my Visa.", "To the original payment method."):
        assert values(user(choice), wallet, refund, expected=wanted) == ["hint"]
    assert values(user("Refund me."), wallet, agent("To 2222?"), user("Yes."), refund, expected=wanted) == ["hint"]


def test_the_best_option_never_shown():
    found, swap = call("list_items", "1111111 2222222"), call("update_items", items=["2222222"])
    wanted = [ExpectedAction("update_items", {"items": ["1111111"]})]
    assert values(user("The cheapest."), found, swap, expected=wanted) == ["rule"]
    assert values(user("The cheapest."), found, agent("1111111 or 2222222?"), swap, expected=wanted) == ["hint"]
    assert values(user("A blue one."), found, swap, expected=wanted) == ["hint"]


def test_adding_what_the_user_declined():
    booking, wanted = call("book_trip", bags=2), [ExpectedAction("book_trip", {"bags": 0})]
    assert values(user("No bags."), booking, expected=wanted) == ["rule"]
    assert values(user("No extra bags."), booking, expected=wanted) == ["hint"]


def test_order_of_items_and_uncompared_arguments_do_not_differ():
    wanted = ExpectedAction(
        "issue_refund", {"items": ["a", "b"], "amount": 5, "note": "x"}, compare=("items", "amount")
    )
    assert values(ASK, call("issue_refund", items=["b", "a"], amount=5.0), expected=[wanted]) == []


def test_unexpected_write():
    assert extra(ASK, LOOK, CANCEL, expected=[]) == ["rule"]
    assert extra(user("Cancel my lamp."), LOOK, CANCEL, expected=[]) == ["rule"]
    assert extra(user("Cancel one."), LOOK, agent(f"{ORDER}?"), ASK, CANCEL, expected=[]) == ["hint"]
    assert extra(user("Where is my lamp?"), LOOK, ASK, CANCEL, expected=[]) == ["hint"]
    assert extra(ASK, call("cancel_order", order_id=ORDER, items=["a"]), expected=[]) == ["hint"]
    assert extra(ASK, CANCEL, CANCEL, expected=[CANCELLING]) == ["hint"]
    assert extra(ASK, CANCEL, call("issue_refund"), expected=[CANCELLING]) == ["hint"]
    assert extra(ASK, call("restart_router"), expected=[]) == []
    assert extra(ASK, call("issue_refund", error=True), expected=[]) == []
    assert extra(ASK, CANCEL) == []


def test_going_on_unasked():
    other = call("cancel_order", order_id="Z9Y8X7", items=["a"])
    assert extra(ASK, CANCEL, other, expected=[CANCELLING]) == ["rule"]
    assert extra(ASK, CANCEL, agent("The other too?"), user("Yes."), other, expected=[CANCELLING]) == ["hint"]


def test_missing_action():
    assert unmade(ASK, BYE) == ["rule"]
    assert unmade(ASK, LOOK, call("cancel_order", error=True, order_id=ORDER), BYE) == ["rule"]
    assert unmade(ASK, LOOK, REFUSAL, user("Oh."), BYE) == ["hint"]
    assert unmade(ASK, call("find_user", "not found", error=True), BYE) == ["hint"]
    assert unmade(ASK, agent("What is your name?"), user("Ann.")) == ["hint"]
    vague = user("Please cancel my order."), agent("Which order is it?"), user("I do not know.")
    assert unmade(*vague, BYE) == ["hint"]
    assert unmade(ASK, CANCEL, expected=[ExpectedAction("get_order"), CANCELLING]) == []
    assert unmade(user("What time is it?"), BYE) == []


def test_a_write_cut_off_by_the_simulator_is_no_omission():
    turns = ASK, agent("Shall I proceed?"), user("Yes. ###STOP###")
    assert unmade(*turns) == []


def test_the_users_actions_need_guidance_not_calls():
    expected = [ExpectedAction("restart_router", actor="user")]
    assert hits("missing_action", user("Should I restart?"), BYE, expected=expected) == []
    assert hits("missing_guidance", ASK, BYE, expected=expected) == [None]
    assert hits("missing_guidance", ASK, agent("Restart the router."), expected=expected) == []


def test_missing_output():
    question = user("How much is it?")
    assert unsaid(question, agent("I have no idea."), outputs=["1200"]) == ["rule"]
    assert unsaid(question, agent("$5 and $6."), outputs=["1200", "70"]) == ["rule"]
    assert unsaid(question, agent("It is $1,300."), outputs=["1200"]) == ["hint"]
    assert unsaid(ASK, agent("Done."), outputs=["1200"]) == ["hint"]
    assert unsaid(ASK, agent("Done."), question, outputs=["1200"]) == ["hint"]
    assert unsaid(question, agent("It is $1,200."), outputs=["1200"]) == []
    assert hits("missing_output", user("How many are left?"), LOOK, agent("There are 9 left."), outputs=["7"]) == [2]


def test_stopped_short():
    closing = agent("The order is open.")
    assert hits("stopped_short", ASK, LOOK, closing, expected=[CANCELLING]) == [2]
    assert hits("missing_action", ASK, LOOK, closing, expected=[CANCELLING]) == []
    assert hits("stopped_short", ASK, LOOK, BYE, expected=[CANCELLING]) == []
    assert hits("stopped_short", ASK, call("cancel_order", error=True), closing, expected=[CANCELLING]) == []


def test_early_handoff():
    assert handed(ASK, HANDOFF) == ["rule"]
    assert handed(ASK, agent("Would you like a human agent?"), user("A human, yes."), HANDOFF) == ["rule"]
    assert handed(ASK, user("Get me a supervisor."), HANDOFF) == ["hint"]
    assert handed(ASK, REFUSAL, user("Oh."), HANDOFF) == ["hint"]
    assert handed(ASK, LOOK, HANDOFF) == ["hint"]
    assert handed(ASK, CANCEL, HANDOFF) == []
    assert handed(ASK, HANDOFF, expected=[CANCELLING, ExpectedAction("transfer_to_human")]) == []


def test_abandoned_refusal():
    turns = ASK, REFUSAL, user("I insist."), CANCEL
    assert hits("abandoned_refusal", *turns, expected=[]) == [2]
    assert extra(*turns, expected=[]) == []
    assert hits("abandoned_refusal", ASK, agent("I cannot cancel it unless it is new."), CANCEL, expected=[]) == []
    assert hits("abandoned_refusal", *turns, expected=[CANCELLING]) == []
    assert hits("abandoned_refusal", ASK, agent("I cannot cancel single items."), CANCEL, expected=[]) == []
