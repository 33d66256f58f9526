"""All that a rule may see of a run. The model, the task's id and the source's verdicts are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from atlas_core.coding.work import Work, find_work, is_coding
from atlas_core.decisions import sentences
from atlas_core.labellers.values import shown, tokens, written
from atlas_core.procedure import Procedure, Tool, name_words
from atlas_core.records import Run, Step
from atlas_core.transcript import Action, actions


@dataclass(frozen=True)
class Move:
    """A step with its words. `tool` is what the procedure says of it, and None for a message."""

    step: Step
    action: Action
    tool: Tool | None
    work: Work | None = None  # only for a shell or an editor

    @property
    def at(self) -> int:
        return self.step.message

    @property
    def name(self) -> str:
        return self.step.tool or ""

    @property
    def shown(self) -> str:
        return shown(self.name)

    @property
    def kind(self) -> str:
        return self.tool.kind if self.tool else "message"

    @property
    def arguments(self) -> Any:
        return self.action.call.arguments if self.action.call else {}

    @property
    def named_arguments(self) -> dict[str, Any]:
        return self.arguments if isinstance(self.arguments, dict) else {}

    @property
    def result(self) -> str:
        return self.action.result.content if self.action.result else ""

    @property
    def failed(self) -> bool:
        return self.step.outcome == "failure"

    @property
    def worked(self) -> bool:
        return self.action.result is not None and not self.failed

    @cached_property
    def signature(self) -> str:
        return f"{self.name} {written(self.arguments)}"

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.action.text)


def _coding_tool(name: str, work: Work | None, procedure: Procedure) -> Tool:
    """One editor both shows and changes files, and a name such as `update_plan` changes none."""
    tool = procedure.tool(name)
    if work:
        return replace(tool, kind="other" if work.script is not None else "write" if work.stated_edits else "read")
    if name in procedure.tools:
        return tool
    if {"plan", "todo", "todos", "tracker"}.intersection(name_words(name)):
        return Tool("note")
    return Tool("other") if tool.kind == "write" else tool


def _move(step: Step, action: Action, work: Work | None, procedure: Procedure, coding: bool) -> Move:
    if action.call is None:
        return Move(step, action, None)
    name = action.call.name
    return Move(step, action, _coding_tool(name, work, procedure) if coding else procedure.tool(name), work)


class RunView:
    def __init__(self, run: Run, procedure: Procedure, steps: Sequence[Step]) -> None:
        self.messages = run.messages
        self.policy = run.policy
        self.task = run.task
        self.outcome = run.outcome
        self.termination = run.termination
        self.procedure = procedure
        self.calls_recorded = run.details.get("calls") != "not recorded"
        taken = actions(run.messages)
        works = find_work(taken, procedure)
        self.coding = is_coding(run, works)
        user_turns = sum(m.role == "user" for m in run.messages)
        # A coding agent that is given one prompt has nobody to ask or to tell.
        self.has_user = run.condition != "solo" and user_turns > self.coding
        # Code is full of names and numbers of the agent's own choosing, and some logs lack the prompt or the calls.
        briefed = bool(user_turns or run.task.instruction or run.policy or run.messages[0].role == "system")
        self.shows_sources = briefed and self.calls_recorded and not self.coding
        self.moves = [_move(*each, procedure, self.coding) for each in zip(steps, taken, works, strict=True)]
        self.works = [(move, move.work) for move in self.moves if move.work]
        self.calls = [move for move in self.moves if move.tool]
        self.replies = [move for move in self.moves if not move.tool]
        self.writes = [move for move in self.calls if move.kind == "write"]

    @property
    def ended_by_agent(self) -> bool:
        """Whether the run ends on a message of the agent's, and not at a limit."""
        last_is_reply = bool(self.replies) and self.replies[-1].at == len(self.messages) - 1
        return last_is_reply and self.termination in (None, "agent_stop")

    @cached_property
    def _contexts(self) -> list[int]:
        return list(accumulate(int(m.role != "tool" and not m.tool_calls) for m in self.messages))

    def context_of(self, move: Move) -> int:
        """Changes with each message that is no call or result: a new request, a summary, a subagent's start or end."""
        return self._contexts[move.at]

    @cached_property
    def user_text(self) -> str:
        return "\n".join(m.content for m in self.messages if m.role == "user").lower()

    @cached_property
    def user_calls(self) -> list[Action]:
        return [action for action in actions(self.messages, "user") if action.call]

    @cached_property
    def _first_given(self) -> dict[str, int]:
        first: dict[str, int] = {}
        for index in reversed(range(len(self.messages))):
            message = self.messages[index]
            if message.role != "assistant" or message.scripted:
                first.update(dict.fromkeys(tokens(f"{message.content} {message.reasoning}"), index))
        # With no user, the task's instruction is the agent's ticket; otherwise it is the simulator's secret.
        briefing = self.policy if self.has_user else f"{self.policy} {self.task.instruction}"
        first.update(dict.fromkeys(tokens(briefing), -1))
        return first

    def was_given(self, token: str, before: int) -> bool:
        """Whether the policy, the user or a tool had shown the agent this token before that message."""
        return self._first_given.get(token, before) < before

    def action_words(self, tool: str) -> re.Pattern[str]:
        """Matches the lower-case words that people use for what a tool does."""
        stems = self.procedure.tool(tool).words or [word.rstrip("ey") or word for word in name_words(tool)[:1]]
        return re.compile(rf"\b(?:{'|'.join(re.escape(stem.lower()) for stem in stems) or '(?!)'})")

    @cached_property
    def _first_in_result(self) -> dict[str, int]:
        first: dict[str, int] = {}
        for index in reversed(range(len(self.messages))):
            if self.messages[index].role == "tool":
                first.update(dict.fromkeys(tokens(self.messages[index].content), index))
        return first

    def was_reported(self, token: str, before: int) -> bool:
        """Whether a tool's result held this token before that message."""
        spellings = {token, token.replace("eled", "elled"), token.replace("elled", "eled")}
        return any(self._first_in_result.get(spelling, before) < before for spelling in spellings)
