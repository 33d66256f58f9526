"""Whether the user agreed. An unclear answer counts as yes, so that the agent is not blamed wrongly."""

import re
from typing import Literal

from atlas_core.labellers.steps import plain, sentences
from atlas_core.labellers.values import tokens

Objection = Literal["refused", "asked a question", "changed the request", "set a condition"]

_AGREEMENT = re.compile(
    r"\b(?:yes|yeah|yep|yup|oui|s[ií]|ja|sure|ok|okay|alright|all right|absolutely|definitely"
    r"|confirm\w{0,5}|correct|proceed\w{0,3}|go ahead|go (?:with|for)|agreed?|approved?|authori[sz]e|accept"
    r"|do (?:it|that|so|this)|please do|let's|sounds? (?:good|great|fine|right|perfect)"
    r"|looks? (?:good|great|fine|right)|works|fine|perfect|that's right|i'll take|move forward"
    r"|finali[sz]e)\b(?! not\b| wait\b| hold\b)"
)
# What takes the force out of such a word: "do not proceed", "before I confirm", "can you confirm".
_UNDOES = re.compile(
    r"(?:(?:\bnot|n't|\bcannot|\bnever|\bbefore|\buntil)(?: [\w']{1,12}){0,3}|\bmake|\bare you) $"
    r"|\b(?:can|could|would) you(?: please| first| just)? (?=$)"
)
_REFUSAL = re.compile(
    r"^\W{0,3}(?:(?:oh|hmm|um|actually|sorry)\W{1,3})?(?:(?:no|nope|non|nein|stop|wait)\W{0,2}(?:[,.!—–-]|$)"
    r"|no (?:thank|way)|not (?:yet|now)|absolutely not)"
)
_WITHDRAWAL = re.compile(
    r"\b(?:(?:do not|don't|won't|cannot|can't|rather not|let's not)(?: want| wish)?(?: you)?(?: to)? (?:proceed"
    r"|go ahead|confirm|agree|approve|authori[sz]e|do (?:it|that|this)|want (?:it|that|this)\b(?! \w))"
    r"|never ?mind|changed my mind|hold (?:on|off)|(?:leave|keep) (?:it|things|everything) as"
    r"|think (?:about it|it over))"
)
# A "no" that answers "anything else?" or "any bags?", and leaves the proposal standing.
_NOTHING_MORE = re.compile(
    r"that(?:'s| is| will be|'ll be) (?:all|it|everything)|nothing (?:else|more)|\bno (?:other|more|further|changes)"
    r"|\b(?:just|only) (?:the|th[eo]se|that|this)\b|(?:not|n't) need"
)
_QUESTION = re.compile(
    r"(?:^|[,:—–] ?|\b(?:but|and|first|so) )(?:what|how|why|when|which|will|would (?:i|it|there|that)|is|are|does|do i"
    r"|(?:can|could) you (?:please |first )?(?:tell|confirm|explain|clarify|check|show))\b"
)
_INSTRUCTS = re.compile(
    r"\b(?:please|just) (?!note|tell|confirm|explain|clarify|check|show|let|want)\w|\bi(?:'d like| would like| want) to"
    r" (?!know|confirm|check|ask|mention|understand|make sure)"
)
_CHANGE = re.compile(r"\binstead\b|\bon second thought|\bi'd rather\b|^\W{0,3}actually\b")
_CONDITION = re.compile(
    r"\b(?:only if|but if|as long as|so long as|provided(?: that)?(?= (?:i|it|there|you|the)\b)"
    r"|on condition)\b(.{1,200})"
)


def _agreement(sentence: str) -> bool:
    for match in _AGREEMENT.finditer(sentence):
        before = _UNDOES.search(sentence[max(0, match.start() - 50) : match.start()])
        # "Can you proceed?" is a polite yes, and "can you confirm?" a question.
        if not before or (before[0].startswith(("can ", "could", "would")) and not match[0].startswith("confirm")):
            return True
    return False


def agrees(text: str) -> bool:
    return any(map(_agreement, sentences(text.lower())))


def withdraws(text: str) -> bool:
    """Whether the user says to stop in words that need no question before them, as a bare "no" does."""
    return bool(_WITHDRAWAL.search(plain(text).lower()))


def _is_open(condition: str, proposal: str) -> bool:
    """Whether the proposal leaves a condition unsettled: it has few of its words, and no figure to hold against it."""
    words, proposed = {word[:5] for word in tokens(condition) if len(word) > 3}, {w[:5] for w in tokens(proposal)}
    if any(map(str.isdigit, condition)) and any(map(str.isdigit, proposed)):
        return False
    return 2 * len(words & proposed) < len(words)


def objection(answer: str, proposal: str) -> Objection | None:
    """How an answer to a proposal plainly falls short of a yes."""
    lines = sentences(answer.lower())
    if lines and _REFUSAL.match(lines[-1]) and withdraws(lines[-1]) and not _agreement(lines[-1]):
        return "refused"  # whatever came before it
    if agreeing := [line for line in lines if _agreement(line) or line.startswith("only if")]:
        conditions = [_CONDITION.search(line) for line in agreeing]
        return "set a condition" if all(c and _is_open(c[1], proposal) for c in conditions) else None
    text = " ".join(lines)
    if withdraws(text) or (_REFUSAL.match(text) and not _NOTHING_MORE.search(text)):
        return "refused"
    if _CHANGE.search(text):
        return "changed the request"
    asks = any(line.endswith("?") and _QUESTION.search(line) for line in lines)
    return "asked a question" if asks and not _INSTRUCTS.search(text) else None
