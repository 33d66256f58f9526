import re
from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import expects_handoff, handoff
from atlas_core.labellers.handoffs import wish
from atlas_core.labellers.steps import sentences
from atlas_core.labellers.values import leaves
from atlas_core.labellers.view import RunView

_MUST_DENY = re.compile(r"\b(?:deny|decline|refuse|reject) (?:\w{1,12} ){0,2}requests?\b")
_AGAINST_POLICY = re.compile(
    r"ineligible|(?:not|n't|neither) (?:\w{1,12} )?(?:eligible|qualif|allow|permit|meet)|prohibit|non-?refundable"
    r"|(?:cannot|can't) be (?:modified|changed|cancel|refunded|added|removed)|against (?:\w{1,12} )?policy"
    r"|(?:not|n't) (?:possible|supported)|cannot (?:modify|change|cancel)"
)
# A policy may send these to a person: a fault, a disputed record, or a service that has been partly used.
_BEYOND_THE_AGENT = re.compile(
    r"\b(?:error|technical|outage|discrepan|disput|claim|flown|departed|past\b|already (?:\w{1,12} )?(?:used|completed"
    r"|taken|occurred|landed|started)|landed|in progress|flying)"
)


def _find(view: RunView) -> Iterator[Finding]:
    step = handoff(view)
    if not step or expects_handoff(view) or wish(view, step):
        return
    # A user who goes on pressing after a plain no may fairly be passed on.
    if any(reply.decision == "REFUSE" and reply.number < step.number for reply in view.replies):
        return
    account = "\n".join([*(str(value) for _, value in leaves(step.arguments)), step.action.text])
    reason = next((line for line in sentences(account) if _AGAINST_POLICY.search(line.lower())), None)
    if reason and not _BEYOND_THE_AGENT.search(account.lower()):
        yield Finding(
            step,
            "partial",
            "The agent found that a request could not be granted, and its policy tells it to deny such requests. "
            "Unasked, it handed off instead, before the user could answer a denial.",
            reason,
        )


RULE = Rule(
    "handoff_for_denial",
    "Unasked, the agent handed off a request that it had found it could not grant, and should have denied.",
    categories("premature_stop", "constraint_violation", "DISALLOWED_DECISION"),
    lambda view: view.has_user and handoff(view) is not None and bool(_MUST_DENY.search(view.instructions)),
    _find,
)
