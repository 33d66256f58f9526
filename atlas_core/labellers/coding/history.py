"""Follows a run's files from call to call: which are the agent's own, what it changed or undid, and what it ran."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from atlas_core.labellers.coding.actions import CodingAction
from atlas_core.labellers.coding.edits import command_edits, path_in
from atlas_core.labellers.coding.files import KnownPaths, file_name, is_code_file, is_source_file, same_file
from atlas_core.labellers.coding.patches import Edit, patch_edits
from atlas_core.labellers.coding.shell import Command

_WRITES = re.compile(r"""open\([^\n]{0,200}?['"][wa]\+?b?['"]|['"]r\+['"]|write_text\(|writeFileSync|inplace=True""")
_QUOTED_PATH = re.compile(r"""['"]([\w./-]{1,200}\.\w{1,5})['"]""")
_HOUSEKEEPING = re.compile(r"pip[\d.]*|apt(?:-get)?|conda|env|ed|clear|kill|pkill")
_MAKES_FIXTURES = re.compile(r"tempfile|mkdtemp|tmp_?(?:dir|path)|['\"]/tmp\b")
_IMPORT = re.compile(r"(?:^|; ?)(?:from|import) (\w+)", re.MULTILINE)  # not indented, so not within a `try`
_TEMPORARY = ("/tmp/", "/var/tmp/", "$")


@dataclass(frozen=True)
class Change:
    """To a file that the project already had, or to code that the agent wrote."""

    step: int
    order: int  # among changes and executions, as one call may hold several
    path: str
    own: bool = False  # the agent made the file
    deleted: bool = False


@dataclass(frozen=True)
class Execution:
    step: int
    order: int
    action: CodingAction
    command: Command
    own: bool  # of code that the agent wrote
    code: str  # that code, where the log shows it
    changed: bool  # some change to the project's source was in place

    def loads(self, path: str) -> bool:
        """Whether this runs the project's tests, or imports the package that holds the file, with nothing mocked."""
        if not self.own:
            return self.command.purpose == "test" or any(same_file(word, path) for word in self.command.operands)
        packages = set(path.removesuffix(".py").split("/")) - sys.stdlib_module_names
        return "sys.modules" not in self.code and not packages.isdisjoint(_IMPORT.findall(self.code))


class History:
    """`changes` and `executions` are in order. `kept` has the last change to each project file that was not undone."""

    def __init__(self, steps: Iterable[tuple[int, CodingAction]], patch: Sequence[Edit], request: str) -> None:
        self._request = "" if patch else request  # without a patch, only the request shows which files are handed in
        self.changes: list[Change] = []
        self.executions: list[Execution] = []
        self.kept: dict[str, Change] = {}
        self.reverts: list[Change] = []  # at the step that undid a change
        self.read_first: set[str] = set()  # the names of files that were read before anything could have made them
        self._own: dict[str, str] = {}  # a name -> what the agent wrote there
        self._own_folders: set[str] = set()
        self._existing, self._changed_paths = KnownPaths(), KnownPaths()
        self._changed_under: dict[str, set[str]] = defaultdict(set)  # the name of a folder -> paths with it
        self._undone: dict[str, Change] = {}
        self._stashed: dict[str, Change] = {}
        self._diff = ""  # the last patch that it wrote to a file
        self._step = self._order = 0
        for edit in patch:
            if not edit.whole:
                self._existing.add(edit.path)
        for self._step, action in steps:
            self._follow(action)

    def is_own(self, path: str) -> bool:
        """Made by the agent along the way. A program that the request names is part of the project."""
        if is_source_file(path) and f"/{file_name(path).lower()}" in self._request:
            return False
        if path.startswith(_TEMPORARY) and not self._exists(path):
            return True
        made = file_name(path) in self._own or not self._own_folders.isdisjoint(path.split("/")[:-1])
        return made and not self._exists(path)

    def changed(self, path: str) -> Change | None:
        """The last change to this file."""
        name = file_name(path)
        return next((x for x in reversed(self.changes) if x.path.endswith(name) and same_file(x.path, path)), None)

    def _exists(self, path: str) -> bool:
        return next(self._existing.same_as(path), None) is not None

    def _saw(self, path: str) -> None:
        if path not in self._existing.same_as(path) and not self.is_own(path):
            self._existing.add(path)
            if not self.executions:
                self.read_first.add(file_name(path))

    def _follow(self, action: CodingAction) -> None:
        if action.failed and (action.script is None or action.syntax_error):
            return
        if not action.edits and action.action.call and (viewed := path_in(action.action.call.arguments)):
            self._saw(viewed)
        for edit in action.explicit_edits:
            self._edit(edit)
        folder = ""
        for command in action.commands:
            if command.program == "cd":
                folder = "".join(command.operands[:1])
            elif command.program == "mkdir":  # `-p a/b` may make only b
                self._own_folders.update(file_name(path) for path in command.operands if "/" not in path.strip("./"))
            elif command.purpose == "read" and "No such file" not in action.output:
                for path in command.operands:
                    if "." in path and " " not in path and command.program not in ("echo", "printf", "find"):
                        self._saw(path)
            elif command.program in ("git", "patch") and not command.input:
                self._version_control(command)
            elif command.purpose in ("test", "run") and not _HOUSEKEEPING.fullmatch(command.program):
                self._execute(action, command)
            for edit in command_edits(command) if command.program != "mkdir" else ():
                if edit.whole and folder.startswith("/tmp/") and not edit.path.startswith("/"):
                    self._edit(replace(edit, path=f"{folder.rstrip('/')}/{edit.path}"))
                elif command.program != "touch" or not self._exists(edit.path):
                    self._edit(edit)

    def _edit(self, edit: Edit) -> None:
        name = file_name(edit.path)
        if edit.whole or name in self._own:
            self._own[name] = edit.new if edit.whole else self._own[name] + edit.new
        if "\n+++ " in edit.new and not edit.hunks:
            self._diff = edit.new
        self._order += 1
        change = Change(self._step, self._order, edit.path, self.is_own(edit.path), edit.deleted)
        if not change.own:
            self._take([edit.path])
            self.kept[edit.path] = change
            self._changed_paths.add(edit.path)
            for part in edit.path.split("/")[:-1]:
                self._changed_under[part].add(edit.path)
        if not change.own or is_code_file(edit.path):
            self.changes.append(change)

    def _take(self, paths: Sequence[str]) -> dict[str, Change]:
        """Removes from `kept` the changes to these files and folders."""
        taken = set(self.kept) if "." in paths else set()
        for path in paths:
            folder = path.strip("./")
            alike = self.kept.keys() & self._changed_under[folder.rpartition("/")[2]]
            taken.update(kept for kept in alike if f"/{folder}/" in f"/{kept}")
            taken.update(self.kept.keys() & self._changed_paths.same_as(path))
        in_order = [path for path in self.kept if path in taken] if len(taken) > 1 else taken
        return {path: self.kept.pop(path) for path in in_order}

    def _version_control(self, command: Command) -> None:
        verb, *rest = (command.operands or [""]) if command.program == "git" else ["apply"]
        if verb == "stash" and rest[:1] in (["list"], ["show"], ["drop"], ["clear"]):
            return
        if verb == "restore" and "--staged" in command.arguments:
            return
        reverses = verb == "apply" and command.has_flag("R", "reverse")
        if verb == "stash" and rest[:1] in (["pop"], ["apply"]):
            self.kept, self._stashed = self._stashed | self.kept, {}
        elif verb == "apply" and not reverses:
            if "--check" not in command.arguments:
                for edit in patch_edits(self._diff):
                    self._edit(replace(edit, whole=False))
            self.kept, self._undone = self._undone | self.kept, {}
        elif (
            reverses or verb in ("stash", "checkout", "restore") or (verb == "reset" and "--hard" in command.arguments)
        ):
            paths = (
                rest if verb in ("checkout", "restore") else [p for p in rest if verb == "stash" and "." in p] or ["."]
            )
            undone = self._take(paths)
            self._undone |= undone
            if verb == "stash":
                self._stashed |= undone
            self._order += 1
            self.reverts += (Change(self._step, self._order, path) for path in undone)

    def _execute(self, action: CodingAction, command: Command) -> None:
        """A script that writes to the project's files is an edit, and tests nothing."""
        script = next(
            (file_name(word) for word in (command.program, *command.operands[:1]) if file_name(word) in self._own), None
        )
        inline = command.input or (command.arguments[-1] if {"-c", "-e"}.intersection(command.arguments[:2]) else "")
        code = self._own[script] if script else inline
        named = _QUOTED_PATH.findall(code) if _WRITES.search(code) else []
        if named and _MAKES_FIXTURES.search(code):  # a bare name is then that of a file in a temporary folder
            named = [path for path in named if "/" in path]
        if written := [path for path in dict.fromkeys(named) if is_code_file(path) and self._exists(path)]:
            for path in written:
                self._edit(Edit(path))
            if "subprocess" not in code and "exec(" not in code:
                return
        self._order += 1
        own = bool(inline or (script and self.is_own(script))) or any(
            self.is_own(word.partition("::")[0]) for word in command.operands[:2]
        )
        changed = any(map(is_source_file, self.kept))
        self.executions.append(Execution(self._step, self._order, action, command, own, code, changed))

    @property
    def source_changes(self) -> list[Change]:
        """To the code that the project already had, tests aside."""
        return [
            change for change in self.changes if not change.own and is_source_file(change.path) and not change.deleted
        ]
