import re
from collections import defaultdict
from collections.abc import Iterator

from atlas_core.labellers.coding.findings import has_shell
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.repeats import repeats
from atlas_core.labellers.view import Move, RunView

_LOOP = 3  # a second try may be a fair check
_TIMING = re.compile(r"\d+(?:\.\d+)? ?(?:m?s|seconds)\b|^(?:Chunk ID|Process Group PGID): .*", re.MULTILINE)
_WAITING = {"sleep", "wait", "ps", "pgrep", "tail", "curl", "nvidia-smi", "squeue", "kubectl", "docker", "gh", "clear"}


def _stretches(view: RunView) -> Iterator[list[Move]]:
    """Calls among which nothing new was tried. An edit that was already made once is nothing new."""
    stretch: list[Move] = []
    made: set[str] = set()
    for move in view.calls:
        work = move.work
        waits = bool(work and _WAITING.intersection(command.program for command in work.commands[:1]))
        acts = bool(work.purposes & {"change", "run"}) if work else move.kind in ("write", "other")
        spoken_to = bool(stretch) and view.context_of(move) != view.context_of(stretch[-1])
        if waits or spoken_to or (acts and not (work and move.signature in made)):
            yield stretch
            stretch = []
        made.add(move.signature)
        stretch += [] if waits else [move]
    yield stretch


def _find(view: RunView) -> Iterator[Finding]:
    retried = {repeat.move.step.number for repeat in repeats(view) if repeat.move.failed}  # `repeated_failure`
    for stretch in _stretches(view):
        steps: dict[tuple[str, str], list[int]] = defaultdict(list)
        for move in stretch if len(stretch) >= _LOOP else ():
            if not (move.work and move.work.commands and move.action.result) or move.step.number in retried:
                continue
            same = steps[move.work.script or "", _TIMING.sub("", move.work.output)]
            same.append(move.step.number)
            if len(same) == _LOOP:
                yield Finding(
                    move,
                    "benign" if view.outcome == "success" else "partial",
                    f"The agent ran the command of steps {same[0]} and {same[1]} a third time, with the same "
                    "output, having tried nothing new in between.",
                    move.work.script or "",
                )
                break


RULE = Rule(
    "command_loop",
    "The same command was run three times with the same output, and nothing new was tried in between.",
    categories("over_execution", "looping", "REDUNDANT_IDENTICAL_CALL"),
    has_shell,
    _find,
)
