"""Hand-offs that the user did not want."""

import pytest

from atlas_core.labellers import label_run
from atlas_core.records import ExpectedAction
from tests.labellers.transcripts import ASK, LOOK, SHOP, agent, call, hits, run_of, user

TOOL = "transfer_to_human_agents"
OFFER = agent("Would you like me to transfer you to a human agent?")
POLICY = "You should deny user requests that are against this policy."


def transfer(summary="The order is not eligible for cancellation."):
    return call(TOOL, summary=summary)


@pytest.mark.parametrize(
    ("answer", "refused"),
    [
        ("No transfer needed, just cancel it.", True),
        ("I really don't want to be transferred.", True),
        ("Do it without passing me to someone else.", True),
        ("No, thanks.", True),
        ("Yes, please.", False),
        ("Don't transfer me unless you have to.", False),
        ("I don't want to be transferred, but fine, go ahead.", False),
        ("I don't want a transfer. Oh well, get me a supervisor.", False),
        ("Do not transfer the money yet.", False),
    ],
)
def test_the_users_answer_to_an_offer(answer, refused):
    assert hits("refused_handoff", ASK, OFFER, user(answer), transfer()) == ([2] if refused else [])


def test_a_refusal_stands_until_it_is_taken_back():
    refusal = ASK, OFFER, user("Don't transfer me.")
    assert hits("refused_handoff", *refusal, agent("Why?"), user("It is late."), transfer()) == [3]
    assert hits("refused_handoff", *refusal, OFFER, user("OK."), transfer()) == []


def test_a_refused_handoff_that_the_key_demands_is_the_tasks_fault():
    run = run_of(user("No transfers!"), transfer(), expected=[ExpectedAction(TOOL)], outcome="success")
    assert {x.fault for x in label_run(run, SHOP).labels if x.rule == "refused_handoff"} == {"task"}


def test_a_handoff_in_place_of_a_denial():
    def found(*turns, policy=POLICY, **fields):
        return hits("handoff_for_denial", ASK, LOOK, *turns, policy=policy, **fields)

    assert found(transfer()) == [2]
    assert found(transfer(), policy="Be kind.") == []
    assert found(transfer(), expected=[ExpectedAction(TOOL)]) == []
    assert found(transfer("The user needs help with a parcel.")) == []
    assert found(transfer("It is not eligible here, but the user disputes the record.")) == []
    assert found(OFFER, user("Yes."), transfer()) == []
    assert found(agent("I cannot cancel it."), user("Oh, come on."), transfer()) == []
