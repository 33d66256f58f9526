"""All that a rule may see of a run. The model, the task's id and the source's verdicts are left out."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from atlas_core.labellers.coding.actions import Work, is_coding
from atlas_core.labellers.first_seen import FirstSeen, prompt_tokens
from atlas_core.labellers.steps import Conduct, plain, read_conduct, sentences
from atlas_core.labellers.values import shown, written
from atlas_core.procedure import Procedure, Tool, name_words
from atlas_core.records import Run, Step
from atlas_core.transcript import Action, actions


class Move:
    """A step with its words. `tool` is what the procedure says of it, and None for a message."""

    def __init__(self, step: Step, action: Action, tool: Tool | None, work: Work | None = None) -> None:
        self.step = step
        self.action = action
        self.tool = tool
        self.work = work  # only for a shell or an editor
        self.at = step.message
        self.name = step.tool or ""
        self.kind: str = tool.kind if tool else "message"
        self.arguments: Any = action.call.arguments if action.call else {}
        self.named_arguments: dict[str, Any] = self.arguments if isinstance(self.arguments, dict) else {}
        self.result = action.result.content if action.result else ""
        self.failed = step.outcome == "failure"
        self.worked = action.result is not None and not self.failed
        self.plain = "" if tool else plain(action.text)  # of a message: the text that its sentences are cut from
        self.lowered = self.plain.lower()

    @property
    def shown(self) -> str:
        return shown(self.name)

    @cached_property
    def signature(self) -> str:
        return f"{self.name} {written(self.arguments)}"

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.action.text)


@lru_cache(maxsize=1024)
def _beginning_with(stems: tuple[str, ...]) -> re.Pattern[str]:
    # The word's start is tested after its first letters, so that the search can skip to those.
    starts = (rf"{stem}(?<=\b{stem})" for stem in (re.escape(stem.lower()) for stem in stems))
    return re.compile("|".join(starts) or "(?!)")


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
    def __init__(self, run: Run, procedure: Procedure, steps: Sequence[Step], conduct: Conduct | None = None) -> None:
        self.messages = run.messages
        self.policy = run.policy
        self.task = run.task
        self.outcome = run.outcome
        self.termination = run.termination
        self.procedure = procedure
        self.calls_recorded = run.calls_recorded
        taken, works = conduct or read_conduct(run, procedure)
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
        if not any(m.tool_calls for m in self.messages if m.role == "user"):
            return []
        return [action for action in actions(self.messages, "user") if action.call]

    @cached_property
    def _prompts(self) -> list[tuple[int, frozenset[str]]]:
        # With no user, the task's instruction is the agent's ticket; otherwise it is the simulator's secret.
        prompts = [(-1, self.policy if self.has_user else f"{self.policy} {self.task.instruction}")]
        prompts += [(0, f"{m.content} {m.reasoning}") for m in self.messages[:1] if m.role == "system"]
        return [(index, prompt_tokens(text)) for index, text in prompts]

    @cached_property
    def _given(self) -> FirstSeen:
        return FirstSeen(
            (index, f"{m.content} {m.reasoning}")
            for index, m in enumerate(self.messages)
            if (m.role != "assistant" or m.scripted) and (index or m.role != "system")
        )

    def was_given(self, token: str, before: int) -> bool:
        """Whether the policy, the user or a tool had shown the agent this token before that message."""
        for index, prompt in self._prompts:
            if token in prompt:
                return index < before
        return self._given.at(token) < before

    def action_words(self, tool: str) -> re.Pattern[str]:
        """Matches the lower-case words that people use for what a tool does."""
        stems = self.procedure.tool(tool).words or [word.rstrip("ey") or word for word in name_words(tool)[:1]]
        return _beginning_with(tuple(stems))

    @cached_property
    def first_said(self) -> dict[str, FirstSeen]:
        """By role."""
        return {
            role: FirstSeen([(index, m.content) for index, m in enumerate(self.messages) if m.role == role])
            for role in ("user", "assistant", "tool")
        }

    def was_reported(self, token: str, before: int) -> bool:
        """Whether a tool's result held this token before that message."""
        spellings = {token, token.replace("eled", "elled"), token.replace("elled", "eled")}
        return any(self.first_said["tool"].at(spelling) < before for spelling in spellings)
