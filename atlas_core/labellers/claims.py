"""Finds where the agent says that an action has been done."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from atlas_core.labellers.prefiltered_regex import PrefilteredRegex
from atlas_core.labellers.view import StepView

_GENERAL_VERBS = (
    "added changed charged created credited downgraded enabled issued modified paid posted processed "
    "refunded removed rescheduled scheduled sent shared submitted updated upgraded"
)
# What was claimed -> how the name or the `words` of a tool that does it may begin. Empty: any write may.
TOOL_STEMS: dict[str, tuple[str, ...]] = {
    "cancelled": ("cancel", "delet", "remov"),
    "canceled": ("cancel", "delet", "remov"),
    "deleted": ("delet", "remov", "cancel"),
    "booked": ("book", "reserv", "creat", "schedul"),
    "reserved": ("book", "reserv", "creat"),
    "dispatched": ("dispatch", "ship", "send"),
    "exchanged": ("exchang", "modif"),
    "invited": ("invit", "add", "creat", "send"),
    "emailed": ("send", "email", "shar", "creat"),
    **dict.fromkeys(_GENERAL_VERBS.split(), ()),
}
_ADVERBS = r"(?:(?:now|also|just|already|successfully|gone ahead and|all|both) ){0,3}"
_CLAIM = PrefilteredRegex(
    rf"\b(?:(?P<own>i have|i've|we have|we've|i successfully)"
    rf"|(?:has|have) {_ADVERBS}been|(?:was|were) successfully) "
    rf"{_ADVERBS}(?P<verb>{'|'.join(TOOL_STEMS)})\b",
    literals="been |i have |we have |'ve |successfully ",
)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|once|when|after|until|unless|whether|before|no|not|none|nothing|neither|never|would|should"
    r"|could|may|might|must|will|that|which|ensure|mentioned|said|says|assuming)\b|n't"
)
# "I have updated the summary below" is about the reply, not about the world.
_ABOUT_THE_REPLY = re.compile(
    r"\b(?:summary|below|above|calculation|breakdown|note|notes|list|search|plan|answer|response"
    r"|information|preferences?)\b"
)
# While a change is still being agreed, these verbs describe the proposal.
_EDITS = ("added", "changed", "modified", "removed", "updated")
_A_DRAFT = re.compile(r"\b(?:request|proposal|draft|quote|the list|selection)\b")
# "The refund has been processed" is as often read from a record's history.
_PAYMENTS = ("charged", "issued", "paid", "processed", "refunded")
_JUST_NOW = re.compile(r"\b(?:successfully|now)\b")


@dataclass(frozen=True)
class Claim:
    verb: str
    sentence: str
    own: bool  # "I have sent", as against "has been sent", which may just describe a record


def claims(step: StepView) -> Iterator[Claim]:
    if not step.tool and not _CLAIM.may_match(step.lowered):
        return
    for sentence in step.sentences:
        lowered = sentence.lower()
        match = _CLAIM.search(lowered)
        if not match or "?" in lowered or _NOT_ASSERTED.search(lowered, 0, match.start()):
            continue
        if match["verb"] in _EDITS and (step.decision == "CONFIRM" or _A_DRAFT.search(lowered)):
            continue
        if match["verb"] in _PAYMENTS and not match["own"] and not _JUST_NOW.search(lowered):
            continue
        if not _ABOUT_THE_REPLY.search(lowered[match.end() : match.end() + 30]):
            yield Claim(match["verb"], sentence, bool(match["own"]))
