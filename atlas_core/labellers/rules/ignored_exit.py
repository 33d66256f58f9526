import re
from collections.abc import Iterator

from atlas_core.labellers.coding.findings import ADMITS_TROUBLE, closing_move, has_shell, may_do_anything, said
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import RunView

_SUCCESS = re.compile(
    r"\bsuccessfully\b|\b(?:is|are) (?:now )?(?:complete|done|working|ready|fixed)\b|\bworks\b|^done\b"
)
_NAMES_THE_EXIT = re.compile(r"error|exit|expected")


def _find(view: RunView) -> Iterator[Finding]:
    end = closing_move(view)
    deeds = (
        m
        for m in reversed(view.calls)
        if m is not end and (may_do_anything(m) or (m.work and m.work.purposes - {"look"}))
    )
    last = next(deeds, None)
    if not (end and last and last.work and last.failed and last.work.exit_code and "run" in last.work.purposes):
        return
    since = [sentence.lower() for move in view.moves[last.step.number :] for sentence in said(move)]
    claim = next((sentence for sentence in said(end) if _SUCCESS.search(sentence.lower())), None)
    if claim and not any(ADMITS_TROUBLE.search(sentence) or _NAMES_THE_EXIT.search(sentence) for sentence in since):
        yield Finding(
            end,
            "critical",
            f"The last program that the agent ran, at step {last.step.number}, exited with code "
            f"{last.work.exit_code}, and the agent reported success without a word of it.",
            f"{last.work.output[-120:]} … {claim}",
        )


RULE = Rule(
    "ignored_exit",
    "The last program run exited with an error, and the agent closed by reporting success.",
    categories("recovery_failure", "observation_failure"),
    lambda view: has_shell(view) and closing_move(view) is not None and any(w.exit_code for _, w in view.works),
    _find,
)
