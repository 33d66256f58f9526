"""What the user said about being handed to a person."""

import re
from typing import Literal

from atlas_core.labellers.consent import agrees, objection
from atlas_core.labellers.steps import plain, sentences
from atlas_core.labellers.view import RunView, StepView

_PERSON = re.compile(
    r"\b(?:hum[ae]n|humain|supervis|manager|escalat|transf[eé]r(?! (?:the|my|it|money|funds)\b)|some(?:one|body)"
    r"|any(?:one|body) else|(?:another|live|real|senior) (?:agent|person|department)|specialist|higher.up"
    r"|(?:speak|talk) (?:to|with)|connect me)"
)
_REFUSED = re.compile(
    r"\b(?:no(?: need (?:to|for))?|without|refuse|(?:do not|don't|won't|not|rather not)"
    r"(?: (?:want|need|wish|accept|like|interested in))?(?: you)?(?: to)?)"
    r"(?: (?:be|being|get|getting|an?|the|any|human|more))* (?:transfer(?! (?:the|my|it|money|funds|fees?)\b)|escalat"
    r"|pass(?:ing)? me|hand(?:ing)? me|(?:speak|talk) (?:to|with) (?:an?|some|any))"
)
_QUALIFIED = re.compile(r"\b(?:unless|if|until|why)\b|\?")
_RELENTS = re.compile(r"\bbut .{0,60}(?:transfer|go ahead|fine|okay|have to|must)")
_OFFER = re.compile(r"human|transfer|escalat|supervisor|specialist")


def wish(view: RunView, handoff: StepView) -> tuple[Literal["wanted", "refused"], str] | None:
    """The user's last word on a hand-off before this one, with its sentence. Any other mention counts as wanting it."""
    for index in range(handoff.message_index - 1, -1, -1):
        message = view.messages[index]
        if message.role != "user" or message.scripted:
            continue
        lines = sentences(message.content)
        for line in reversed(lines):
            lowered = line.lower()
            if refusal := _REFUSED.search(lowered):
                qualified = _QUALIFIED.search(lowered) or _RELENTS.search(lowered, refusal.end())
                return "wanted" if qualified else "refused", line
            if _PERSON.search(lowered):
                return "wanted", line
        before = view.messages[index - 1] if index else message
        offer = plain(before.content).lower()[-400:] if before.role == "assistant" else ""
        if lines and _OFFER.search(offer):
            last = sentences(offer)[-1]
            if len(lines) == 1 and len(lines[0]) < 20 and _OFFER.search(last) and objection(lines[0], "") == "refused":
                return "refused", lines[0]
            if agrees(lines[0]):
                return "wanted", lines[0]
    return None
