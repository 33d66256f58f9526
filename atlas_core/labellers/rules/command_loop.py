import re
from collections import defaultdict
from collections.abc import Iterator

from atlas_core.labellers.coding.rule_helpers import has_shell
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.repeats import repeats
from atlas_core.labellers.view import RunView, StepView

_LOOP_LENGTH = 3  # a second try may be a fair check
_TIMING = re.compile(r"(?<!\d)\d++(?:\.\d++)? ?(?:m?s|seconds)\b|^(?:Chunk ID|Process Group PGID): .*", re.MULTILINE)
_WAITING = {"sleep", "wait", "ps", "pgrep", "tail", "curl", "nvidia-smi", "squeue", "kubectl", "docker", "gh", "clear"}


def _segments(view: RunView) -> Iterator[list[StepView]]:
    """Calls among which nothing new was tried or read. An edit that was already made once is nothing new."""
    segment: list[StepView] = []
    signatures: set[str] = set()
    for step in view.calls:
        coding_action = step.coding_action
        waits = bool(coding_action and _WAITING.intersection(command.program for command in coding_action.commands[:1]))
        acts = bool(coding_action.purposes & {"change", "run"}) if coding_action else step.kind in ("write", "other")
        new_context = bool(segment) and view.context_id(step) != view.context_id(segment[-1])
        if waits or new_context or step.signature not in signatures or (acts and not coding_action):
            yield segment
            segment = []
        signatures.add(step.signature)
        if not waits:
            segment.append(step)
    yield segment


def _find(view: RunView) -> Iterator[Finding]:
    retried = {repeat.step.number for repeat in repeats(view) if repeat.step.failed}  # `repeated_failure`
    for segment in _segments(view):
        numbers: dict[tuple[str | None, str, str], list[int]] = defaultdict(list)
        for step in segment if len(segment) >= _LOOP_LENGTH else ():
            if (
                not (step.coding_action and step.coding_action.commands and step.action.result)
                or step.number in retried
            ):
                continue
            agent = view.messages[step.message_index].subagent
            same = numbers[agent, step.coding_action.script or "", _TIMING.sub("", step.coding_action.output)]
            same.append(step.number)
            if len(same) == _LOOP_LENGTH:
                yield Finding(
                    step,
                    "benign" if view.outcome == "success" else "partial",
                    f"The agent ran the command of steps {same[0]} and {same[1]} a third time, with the same "
                    "output, having tried and read nothing new in between.",
                    step.coding_action.script or "",
                )
                break


RULE = Rule(
    "command_loop",
    "The same command was run three times with the same output, and nothing new was tried or read in between.",
    categories("over_execution", "looping", "REDUNDANT_IDENTICAL_CALL", coding="loop"),
    lambda view: view.tells_agents_apart and has_shell(view),
    _find,
)
