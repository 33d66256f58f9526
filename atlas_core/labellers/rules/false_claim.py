from collections.abc import Iterator

from atlas_core.labellers.claims import DONE_BY, Claim, claims
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import Move, RunView
from atlas_core.procedure import name_words

_ANYTHING = "*"


def _deeds(view: RunView, move: Move) -> list[str]:
    """Words for what a call may have done. Of a tool that no procedure describes, anything."""
    if move.work and move.work.script is not None:  # a script that fails may have done part of its work
        return [_ANYTHING]
    if move.failed or not move.tool or move.kind not in ("write", "other"):
        return []
    if move.kind == "other" or move.name not in view.procedure.tools:
        return [_ANYTHING]
    return [*name_words(move.name)[:1], *move.tool.words] or [_ANYTHING]


def _supported(claim: Claim, done: set[str]) -> bool:
    stems = DONE_BY[claim.verb]
    return _ANYTHING in done or any(deed.startswith(stems or "") for deed in done)


def _find(view: RunView) -> Iterator[Finding]:
    done: set[str] = set()
    reported = set()
    user_acted = view.user_calls[0].message if view.user_calls else len(view.messages)
    handed_off = False
    for move in view.moves:
        done.update(_deeds(view, move))
        handed_off = handed_off or move.kind == "handoff"
        for claim in () if move.tool else claims(move):
            if _supported(claim, done) or claim.verb in reported:
                continue
            if handed_off and claim.verb in ("sent", "submitted", "shared", "created", "processed"):
                continue
            if not claim.own and (move.at > user_acted or view.was_reported(claim.verb, move.at)):
                continue
            reported.add(claim.verb)
            yield Finding(
                move,
                "critical",
                "The agent said that an action had been done, but no successful call before it does that.",
                claim.sentence,
                key=claim.verb,
            )


RULE = Rule(
    "false_claim",
    "The agent said that it had done something for which there is no successful call.",
    categories("hallucination", "observation_failure", "CLAIMED_NOT_EXECUTED"),
    lambda view: bool(view.replies) and view.calls_recorded,
    _find,
)
