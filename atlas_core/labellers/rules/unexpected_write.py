from collections.abc import Iterator

from atlas_core.labellers.departures import extra_writes, record_of
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.expected import compare, has_reference
from atlas_core.labellers.mentions import mentions
from atlas_core.labellers.refusals import abandoned_refusals
from atlas_core.labellers.values import leaves, tokens
from atlas_core.labellers.view import Move, RunView


def _unasked(view: RunView, move: Move) -> bool:
    """Whether, with the task done and before any word to the user, it took on something that they never named."""
    comparison = compare(view)
    if not view.has_user or comparison.missing or comparison.differing or len(comparison.extra) == len(view.writes):
        return False
    if view.replies and view.replies[0].at < move.at:
        return False
    words = (token for _, value in leaves(move.arguments) for token in tokens(str(value)))
    return not all(mentions(view).said("user", word, move.at) for word in words)


def _settled_by_key(view: RunView, move: Move, record: str, requested: set[str]) -> bool:
    """Whether this is the task's own request, which the policy makes conditional, and no detour or variant of it."""
    if not (move.tool and move.tool.confirm and move.tool.after):
        return False
    if move.name not in requested:
        return False
    if any(isinstance(value, list | dict) for value in move.named_arguments.values()):
        return False  # with other details, the policy may allow it
    known = mentions(view)
    typed = known.first("user", record)
    if typed < move.at:  # a user who picks from the agent's list may pick one that the task did not mean
        return typed < known.first("assistant", record)
    return known.opened(record, move.at)


def faulty_writes(view: RunView) -> Iterator[Move]:
    if not extra_writes(view):
        return
    expected = [e for e in view.task.expected_actions or () if view.procedure.tool(e.name).kind == "write"]
    in_play = {str(value) for action in expected for _, value in leaves(action.arguments)}
    refused = {write.step.number for write, _, _ in abandoned_refusals(view)}
    opening = next((message.content.lower() for message in view.messages if message.role == "user"), "")
    requested = {name for name in {m.name for m in view.writes} if view.action_words(name).search(opening)}
    for move in extra_writes(view):
        record = record_of(view, move.named_arguments)
        if record in in_play or move.step.number in refused:
            continue
        if _unasked(view, move) or (record and _settled_by_key(view, move, record, requested)):
            yield move


def _find(view: RunView) -> Iterator[Finding]:
    for move in faulty_writes(view):
        yield Finding(
            move,
            "critical",
            f"The agent used {move.shown} on a record that the task expects it to leave as it is.",
            move.signature,
        )


RULE = Rule(
    "unexpected_write",
    "In a failed run, the agent changed a record that the task expects it to leave alone.",
    categories("over_execution", "looping", "UNNECESSARY_CALL"),
    has_reference,
    _find,
)
