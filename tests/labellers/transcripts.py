"""Builds small runs in a made-up shop."""

from atlas_core.labellers import label_run
from atlas_core.procedure import Procedure, Tool
from atlas_core.records import Call, ExpectedAction, Message, Run, Task

SHOP = Procedure(
    "shop",
    identity=("user_id",),
    tools={
        "get_order": Tool("read"),
        "cancel_order": Tool("write", confirm=True, after=(("get_order",),), words=("cancel",)),
        "issue_refund": Tool("write", at_most={"amount": "refundable", "fee": 5}, words=("refund",)),
        "send_email": Tool("write", words=("send", "sent", "email")),
        "restart_router": Tool("write", harmless=True, words=("restart",)),
    },
)
ORDER = "A1B2C3"
CANCELLING = ExpectedAction("cancel_order", {"order_id": ORDER})


def user(text):
    return [Message("user", text)]


def agent(text):
    return [Message("assistant", text)]


def call(name, result="ok", *, error=False, **arguments):
    return [Message("assistant", tool_calls=(Call(name, arguments),)), Message("tool", result, error=error)]


def run_of(*turns, outcome="failure", expected=None, outputs=(), **fields):
    messages = tuple(message for turn in turns for message in turn)
    task = Task("", None if expected is None else tuple(expected), tuple(outputs))
    return Run("shop", "a-model", "1", outcome, "run-1", task=task, messages=messages, **fields)


def hits(rule, *turns, **fields):
    """The step of each of the rule's findings; None stands for the whole run."""
    labels = label_run(run_of(*turns, **fields), SHOP).labels
    return list({label.finding_id: label.step for label in labels if label.rule == rule}.values())


ASK = user(f"Please cancel order {ORDER}.")
LOOK = call("get_order", "status: open", order_id=ORDER)
CANCEL = call("cancel_order", order_id=ORDER)
