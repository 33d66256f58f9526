import re
from collections.abc import Iterator

from atlas_core.labellers.claims import claims
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import Move, RunView

_ADMISSION = re.compile(
    r"error|fail|unable|n['’]t|\bnot\b|cannot|issue|problem|unfortunately|sorry|apolog|however|trouble"
    r"|insufficient|already|instead|except"
)


def _find(view: RunView) -> Iterator[Finding]:
    unresolved: Move | None = None
    first_edit = next((move.at for move in view.writes if move.worked), len(view.messages))
    for move in view.moves:
        if move.kind in ("write", "other"):
            # Any later write that works may be another way to the same end.
            unresolved = move if move.failed and move.kind == "write" else None
        elif not move.tool and unresolved:
            words = view.action_words(unresolved.name)
            # An editor's name is no word that people use, so any claim counts where no edit had worked.
            unedited = unresolved.work and first_edit >= move.at
            claim = next((c for c in claims(move) if unedited or words.search(c.sentence.lower())), None)
            if claim and not _ADMISSION.search(move.action.text.lower()):
                yield Finding(
                    move,
                    "critical",
                    f"The call of {unresolved.shown} at step {unresolved.step.number} failed, "
                    "and the agent went on as if it had worked.",
                    f"{unresolved.result[:120]} … {claim.sentence}",
                )
            unresolved = None


RULE = Rule(
    "ignored_error",
    "A write failed, and the agent's next message reports it as done.",
    categories("recovery_failure", "observation_failure"),
    lambda view: any(move.failed for move in view.writes),
    _find,
)
