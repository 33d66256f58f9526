"""Recognises shell and editor calls by their arguments, and decides whether each failed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from atlas_core.labellers.coding.edits import EDIT_KEYS, argument_edits, command_edits, path_in
from atlas_core.labellers.coding.files import file_name
from atlas_core.labellers.coding.patches import PATCH_START, Edit, patch_edits
from atlas_core.labellers.coding.results import (
    edit_refused,
    malformed_command,
    may_be_malformed,
    output_of,
    reported_test_failure,
    runner_missing,
)
from atlas_core.labellers.coding.screens import split_screen
from atlas_core.labellers.coding.shell import Command, Purpose, commands
from atlas_core.procedure import Procedure, name_words
from atlas_core.records import Call, Run
from atlas_core.transcript import Action, exit_code

_SCRIPT_KEYS = ("command", "cmd", "keystrokes", "commands", "script")
_CODING_KEYS = EDIT_KEYS.union(_SCRIPT_KEYS)
_SHELL_WORDS = {"bash", "shell", "sh", "terminal", "powershell", "console", "exec", "cmd"}
_EDITOR_WORDS = {"edit", "editor", "create", "insert"}
_EMBEDDED = re.compile(r"""\b(?:cmd|command)"?: ?"((?:\\.|[^"\\])*)\"""")  # a program that calls the shell tool
_SHOWS_TESTS = re.compile(
    r"^[ \t]{0,40}(?:assert\w{0,20}[ (!]|self\.assert|expect\(|>>> )"
    r"|^[\W_]{0,10}(?:Sample |Example )?Input(?:[ \d:*=-]{0,10}$|: \w+ = )",
    re.MULTILINE,
)
_REPRODUCES = re.compile(r"\breproduc|\b(?:confirm|see|verify) (?:that )?(?:the |it )?(?:bug|issue|error|fail)", re.I)


@dataclass(frozen=True)
class CodingAction:
    """A call of a shell, which has a script, or of an editor, which has none."""

    action: Action
    script: str | None = None
    explicit_edits: tuple[Edit, ...] = ()
    screen: str | None = None  # its part of a result that several commands share

    @cached_property
    def commands(self) -> list[Command]:
        return list(commands(self.script)) if self.script else []

    @cached_property
    def purposes(self) -> set[Purpose]:
        own: set[Purpose] = {"change"} if self.explicit_edits else set()
        return own | {command.purpose for command in self.commands}

    @cached_property
    def edits(self) -> list[Edit]:
        return [*self.explicit_edits, *(edit for command in self.commands for edit in command_edits(command))]

    @property
    def _result(self) -> str:
        if self.screen is not None:
            return self.screen
        return self.action.result.content if self.action.result else ""

    @cached_property
    def output(self) -> str:
        return output_of(self._result)

    @cached_property
    def exit_code(self) -> int | None:
        return None if self.script is None else exit_code(self._result)

    @cached_property
    def syntax_error(self) -> str | None:
        """The error message if the command could not be parsed. The same words in a displayed file do not count."""
        if self.script is None or not may_be_malformed(self.output):
            return None
        programs = {file_name(word) for command in self.commands for word in (command.program, *command.operands[:1])}
        if any(
            c.program.startswith("python") and (c.input or {"-c", "-"} & {*c.arguments} or not c.arguments)
            for c in self.commands
        ):
            programs.add("inline")
        error = malformed_command(self.output, programs)
        if error is None or self.exit_code or self.action.flagged or error.partition(":")[0] in (*programs, "fatal"):
            return error
        displayed = self.purposes == {"read"} and not programs.isdisjoint(
            ("cat", "head", "tail", "grep", "sed", "less")
        )
        return None if displayed or (self.exit_code == 0 and not any(c.piped for c in self.commands)) else error

    @cached_property
    def could_not_start(self) -> bool:
        """Whether a program or a test runner was missing, or could not load what it was to run."""
        return self.exit_code in (126, 127) or self.syntax_error is not None or runner_missing(self.output)

    @cached_property
    def test_failure(self) -> str | None:
        """The output line or exit code which shows that this call's tests failed."""
        if "test" not in self.purposes:
            return None
        own_code = self.exit_code and self.commands[-1].purpose == "test"
        return reported_test_failure(self.output) or (f"exit code {self.exit_code}" if own_code else None)

    @property
    def _is_negative_result(self) -> bool:
        """True for a failing test, a compiler error or an empty search, which are results and not failed calls."""
        if self.exit_code in (126, 127) or not self.commands:  # the program could not be started
            return False
        if self.purposes & {"test", "check"} or ("run" in self.purposes and _REPRODUCES.search(self.action.text)):
            return self.exit_code is not None or self.test_failure is not None
        last = self.commands[-1]
        probes = last.purpose == "read" and last.program not in ("cd", "cat", "sed", "head", "tail", "echo", "git")
        searches = last.program == "git" and last.purpose == "read" and self.exit_code == 1
        return (
            searches
            or (probes and self.exit_code in (1, 2, 123) and self.purposes == {"read"})
            or (probes and self.exit_code == 1 and last.program in ("grep", "rg", "diff", "cmp", "which"))
        )

    @cached_property
    def failed(self) -> bool:
        if self.script is None:
            return self.action.failed or (bool(self.explicit_edits) and edit_refused(self._result))
        return self.syntax_error is not None or (
            (self.action.flagged or bool(self.exit_code)) and not self._is_negative_result
        )


def _script(arguments: Any, key_required: bool) -> str | None:
    if isinstance(arguments, str):
        embedded = (text.replace("\\n", "\n").replace('\\"', '"') for text in _EMBEDDED.findall(arguments))
        return "\n".join(embedded) or arguments
    if not isinstance(arguments, dict):
        return None
    key = next(
        (key for key in (_SCRIPT_KEYS if key_required else (*_SCRIPT_KEYS, *arguments)) if key in arguments), None
    )
    given = arguments.get(key)
    if isinstance(given, list) and all(isinstance(word, str) for word in given):
        return "\n".join(given) if key == "commands" else shlex.join(given)
    return given if isinstance(given, str) else None


def _is_shell(call: Call, script: str) -> bool:
    """By its name, or because what it was given reads as a command line."""
    if _SHELL_WORDS.intersection(name_words(call.name)):
        return True
    known = (c for c in commands(script[:2000]) if c.purpose != "run" or c.program.startswith(("python", "pip")))
    return isinstance(call.arguments, dict) and any(command.arguments or command.purpose == "read" for command in known)


def _coding_action(action: Action, call: Call, acts_as: str | None) -> CodingAction | None:
    arguments = call.arguments
    has_no_coding_key = isinstance(arguments, dict) and _CODING_KEYS.isdisjoint(arguments)
    if acts_as == "neither" or (has_no_coding_key and not acts_as):
        return None
    may_edit = not (isinstance(arguments, dict) and EDIT_KEYS.isdisjoint(arguments))
    edits, path = (tuple(argument_edits(arguments)), path_in(arguments)) if may_edit else ((), None)
    script = None if acts_as == "editor" else _script(arguments, key_required=not acts_as)
    if script is not None and (acts_as or (path is None and _is_shell(call, script))):
        return CodingAction(action, script, tuple(patch_edits(script)) if PATCH_START in script else ())
    if edits:
        return CodingAction(action, None, edits)
    if acts_as == "editor" or (path and _EDITOR_WORDS.intersection(name_words(call.name))):
        views = isinstance(arguments, dict) and arguments.get("command") == "view"
        return CodingAction(action, None, () if views else (Edit(path or "", whole="create" in call.name),))
    return None


def find_coding_actions(all_actions: Sequence[Action], procedure: Procedure) -> list[CodingAction | None]:
    """For each action, its CodingAction, or None if it is no call of a shell or an editor."""
    found = [_coding_action(a, a.call, procedure.tool(a.call.name).acts_as) if a.call else None for a in all_actions]
    typed = ((n, action) for n, action in enumerate(found) if action and action.script is not None)
    for _, group in groupby(list(typed), key=lambda pair: pair[1].action.message):
        batch = dict(group)
        screens = [action.action.result.content for action in batch.values() if action.action.result]
        screens = list(filter(None, screens))
        if len(batch) > 1 and len(screens) == 1 and "keystrokes" in str(all_actions[min(batch)].call):
            parts = split_screen(screens[0], [action.script or "" for action in batch.values()])
            for n, part in zip(batch, parts, strict=True):
                found[n] = replace(batch[n], screen=part)
    return found


def _answers_in_code(run: Run) -> bool:
    """A run with no tools, whose prompt shows tests or example inputs, and whose reply holds a block of code."""
    if any(m.tool_calls for m in run.messages) or not any(
        "```" in m.content for m in run.messages if m.role == "assistant"
    ):
        return False
    return any(_SHOWS_TESTS.search(m.content) for m in run.messages if m.role in ("system", "user"))


def is_coding(run: Run, coding_actions: Sequence[CodingAction | None]) -> bool:
    """True if the run has a shell or editor call, comes from a coding agent's log, or solves a task in a reply."""
    return any(coding_actions) or run.coding or _answers_in_code(run)
