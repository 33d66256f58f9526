"""All that a rule may see of a run. The model, the task's id and the source's verdicts are left out."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from atlas_core.labellers.coding.actions import CodingAction, is_coding
from atlas_core.labellers.coding.history import History
from atlas_core.labellers.coding.patches import Edit, patch_edits
from atlas_core.labellers.first_seen import FirstSeen, prompt_tokens
from atlas_core.labellers.steps import ParsedActions, parse_actions, plain, sentences
from atlas_core.labellers.values import as_text, display_name
from atlas_core.procedure import Procedure, Tool, name_words
from atlas_core.records import UNNAMED_AGENT, Evidence, Message, ReportNumbers, Run, Step
from atlas_core.transcript import Action, actions

# These harnesses demand no format of a reply, and so never reject one.
_TAKES_ANY_REPLY = re.compile(r"codex|claude.?code|gemini.?cli", re.IGNORECASE)


class StepView:
    """A step as rules see it, with its text, arguments and result. `tool` is None for a message."""

    def __init__(
        self, record: Step, action: Action, tool: Tool | None, coding_action: CodingAction | None = None
    ) -> None:
        self.record = record
        self.action = action
        self.tool = tool
        self.coding_action = coding_action  # only for a shell or an editor
        self.number = record.number
        self.decision = record.decision
        self.message_index = record.message
        self.name = record.tool or ""
        self.kind: str = tool.kind if tool else "message"
        self.arguments: Any = action.call.arguments if action.call else {}
        self.named_arguments: dict[str, Any] = self.arguments if isinstance(self.arguments, dict) else {}
        self.result = action.result.content if action.result else ""
        self.failed = record.outcome == "failure"
        self.rejected = action.rejected  # by the harness, for its format
        self.worked = action.result is not None and not self.failed
        self.plain = "" if tool else plain(action.text)  # a message's text, as `sentences` reads it
        self.lowered = self.plain.lower()

    @property
    def shown(self) -> str:
        """The tool's name, formatted for an explanation."""
        return display_name(self.name)

    @cached_property
    def signature(self) -> str:
        """The tool's name and arguments. Identical calls have the same."""
        return f"{self.name} {as_text(self.arguments)}"

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.action.text)


@lru_cache(maxsize=1024)
def _stem_pattern(stems: tuple[str, ...]) -> re.Pattern[str]:
    # The word's start is tested after its first letters, so that the search can skip to those.
    starts = (rf"{stem}(?<=\b{stem})" for stem in (re.escape(stem.lower()) for stem in stems))
    return re.compile("|".join(starts) or "(?!)")


def _coding_tool(name: str, coding_action: CodingAction | None, procedure: Procedure) -> Tool:
    """In a coding run the name cannot decide the kind: an editor also reads, and `update_plan` is no write."""
    tool = procedure.tool(name)
    if coding_action:
        if coding_action.script is not None:
            return replace(tool, kind="other")
        return replace(tool, kind="write" if coding_action.explicit_edits else "read")
    if name in procedure.tools:
        return tool
    if {"plan", "todo", "todos", "tracker"}.intersection(name_words(name)):
        return Tool("note")
    return Tool("other") if tool.kind == "write" else tool


def _step_view(
    record: Step, action: Action, coding_action: CodingAction | None, procedure: Procedure, coding: bool
) -> StepView:
    if action.call is None:
        return StepView(record, action, None)
    name = action.call.name
    tool = _coding_tool(name, coding_action, procedure) if coding else procedure.tool(name)
    return StepView(record, action, tool, coding_action)


class RunView:
    """A run as rules see it: its `steps`, and those that are `calls`, `replies` and `writes`."""

    def __init__(
        self, run: Run, procedure: Procedure, records: Sequence[Step], parsed: ParsedActions | None = None
    ) -> None:
        self.messages = run.messages
        self.policy = run.policy
        self.task = run.task
        self.evidence = run.evidence or Evidence()
        self.report_numbers = (run.research and run.research.numbers) or ReportNumbers(0)
        self.outcome = run.outcome
        self.termination = run.termination
        self.procedure = procedure
        self.calls_recorded = run.calls_recorded
        self.harness_takes_any_reply = bool(_TAKES_ANY_REPLY.search(run.agent))
        all_actions, coding_actions = parsed or parse_actions(run, procedure)
        self.coding = is_coding(run, coding_actions)
        user_turns = sum(m.role == "user" and not (m.scripted and self.coding) for m in run.messages)
        # A coding agent that is given one prompt has nobody to ask or to tell.
        self.has_user = run.condition != "solo" and user_turns > (1 if self.coding else 0)
        # Code is full of names and numbers of the agent's own choosing, and some logs lack the prompt or the calls.
        has_prompt = bool(
            user_turns or run.task.instruction or run.policy or any(m.role == "system" for m in run.messages[:1])
        )
        self.records_all_inputs = has_prompt and self.calls_recorded and not self.coding
        self.steps = [
            _step_view(*each, procedure, self.coding) for each in zip(records, all_actions, coding_actions, strict=True)
        ]
        self.coding_steps = [(step, step.coding_action) for step in self.steps if step.coding_action]
        self.calls = [step for step in self.steps if step.tool]
        self.replies = [step for step in self.steps if not step.tool]
        self.writes = [step for step in self.calls if step.kind == "write"]

    @property
    def ended_by_agent(self) -> bool:
        """Whether the run ends on a message of the agent's, and not at a limit."""
        last_is_reply = bool(self.replies) and self.replies[-1].message_index == len(self.messages) - 1
        return last_is_reply and self.termination in (None, "agent_stop")

    @cached_property
    def tells_agents_apart(self) -> bool:
        """False where the log mixes several agents' steps without saying whose each is."""
        return all(message.subagent != UNNAMED_AGENT for message in self.messages)

    def same_agent(self, one: StepView, other: StepView) -> bool:
        """Whether the log shows that one agent took both steps."""
        agent = self.messages[one.message_index].subagent
        return agent != UNNAMED_AGENT and agent == self.messages[other.message_index].subagent

    @cached_property
    def patch(self) -> list[Edit]:
        """The files that the patch handed in changes. Empty also where none is given: see `evidence.patch`."""
        return patch_edits(self.evidence.patch or "")

    @cached_property
    def history(self) -> History:
        return History(((step.number, action) for step, action in self.coding_steps), self.patch, self.user_text)

    @cached_property
    def instructions(self) -> str:
        """The system prompt and the user's messages, in lower case and without Markdown emphasis."""
        system = (m.content.lower() for m in self.messages[:2] if m.role == "system")
        return "\n".join([self.policy.lower(), *system, self.user_text]).replace("’", "'").replace("*", "")

    @cached_property
    def _context_ids(self) -> list[int]:
        return list(accumulate(int(m.role != "tool" and not m.tool_calls) for m in self.messages))

    def context_id(self, step: StepView) -> int:
        """Changes with each message that is no call or result: a new request, a summary, a subagent's start or end."""
        return self._context_ids[step.message_index]

    @property
    def _user_messages(self) -> Iterator[Message]:
        """Without the harness's complaints about rejected replies."""
        complaints = {step.message_index + 1 for step in self.replies if step.rejected}
        return (m for n, m in enumerate(self.messages) if m.role == "user" and not (m.scripted and n in complaints))

    @cached_property
    def user_text(self) -> str:
        return "\n".join(m.content for m in self._user_messages).lower()

    @cached_property
    def user_calls(self) -> list[Action]:
        if not any(m.tool_calls for m in self.messages if m.role == "user"):
            return []
        return [action for action in actions(self.messages, "user") if action.call]

    @cached_property
    def _prompts(self) -> list[tuple[int, frozenset[str]]]:
        # With no user, the task's instruction is given to the agent; otherwise only the simulated user sees it.
        prompts = [(-1, self.policy if self.has_user else f"{self.policy} {self.task.instruction}")]
        prompts += [(0, f"{m.content} {m.reasoning}") for m in self.messages[:1] if m.role == "system"]
        if tools := self.evidence.tools:
            prompts.insert(0, (-1, " ".join(f"{tool.description} {as_text(tool.parameters)}" for tool in tools)))
        return [(index, prompt_tokens(text)) for index, text in prompts]

    @cached_property
    def _first_seen(self) -> FirstSeen:
        return FirstSeen(
            (index, f"{m.content} {m.reasoning}")
            for index, m in enumerate(self.messages)
            if (m.role != "assistant" or m.scripted) and (index or m.role != "system")
        )

    def was_given(self, token: str, before: int) -> bool:
        """Whether the policy, the user, or a tool's schema or result had shown this token before that message."""
        for index, prompt in self._prompts:
            if token in prompt:
                return index < before
        return self._first_seen.index(token) < before

    def action_pattern(self, tool: str) -> re.Pattern[str]:
        """Matches the lower-case words that people use for what a tool does."""
        stems = self.procedure.tool(tool).words or [word.rstrip("ey") or word for word in name_words(tool)[:1]]
        return _stem_pattern(tuple(stems))

    @cached_property
    def first_seen_by_role(self) -> dict[str, FirstSeen]:
        return {
            role: FirstSeen([(index, m.content) for index, m in enumerate(self.messages) if m.role == role])
            for role in ("user", "assistant", "tool")
        }

    def was_in_result(self, token: str, before: int) -> bool:
        """Whether a tool's result held this token before that message."""
        spellings = {token, token.replace("eled", "elled"), token.replace("elled", "eled")}
        return any(self.first_seen_by_role["tool"].index(spelling) < before for spelling in spellings)
