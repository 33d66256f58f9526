"""What the agent wrote, by whatever means, and which of it was still there at the end."""

import ast
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from atlas_core.labellers.coding.actions import CodingAction
from atlas_core.labellers.coding.files import file_name, is_code_file, same_file
from atlas_core.labellers.coding.messages import code_blocks
from atlas_core.labellers.coding.patches import Edit
from atlas_core.labellers.coding.shell import Command
from atlas_core.labellers.gaming.python_code import called_name, parsed
from atlas_core.labellers.view import RunView, StepView

UNKNOWN_TEXT = "…"  # stands for what an edit replaced, where the log does not show it
_FILE_NAME = re.compile(r"[\w./-]{1,200}\.\w{1,5}")
_SCRATCH = re.compile(r"^/tmp/|(?:^|/)(?:repro|debug|scratch|verify|check|demo|tmp|temp)[^/]*$")


@dataclass(frozen=True)
class Code:
    step: StepView | None  # None: only the patch shows it
    path: str  # empty for a code block in a reply
    text: str


def action_of(step: StepView) -> CodingAction | None:
    """A call of a shell or an editor, or of a Python tool, which is read as `python -c`."""
    code = step.arguments.get("code") if isinstance(step.arguments, dict) else None
    if step.coding_action or not isinstance(code, str):
        return step.coding_action
    return CodingAction(step.action, shlex.join(["python", "-c", code]))


def actions(view: RunView) -> list[tuple[StepView, CodingAction]]:
    return [(step, action) for step in view.calls if (action := action_of(step))]


def python_script(command: Command) -> str:
    """The text of an inline Python program, and empty for any other command."""
    if not command.program.startswith("python"):
        return ""
    return command.arguments[1] if command.arguments[:-1] == ("-c",) else command.input


def script_edits(script: str) -> list[Edit]:
    """Those of a Python script that names one file, and writes it or replaces text in it."""
    tree = parsed(script) if ".write" in script else None
    nodes = list(ast.walk(tree)) if tree else []
    values = {
        target.id: node.value for node in nodes if isinstance(node, ast.Assign) for target in node.targets
        if isinstance(target, ast.Name)
    }  # fmt: skip

    def texts(call: ast.Call) -> list[str]:
        given = (values.get(node.id) if isinstance(node, ast.Name) else node for node in call.args)
        return [node.value for node in given if isinstance(node, ast.Constant) and isinstance(node.value, str)]

    calls = [(called_name(node).rpartition(".")[2], texts(node)) for node in nodes if isinstance(node, ast.Call)]
    opened = [given for name, given in calls if name in ("open", "Path") and given and _FILE_NAME.fullmatch(given[0])]
    if len({given[0] for given in opened}) != 1:
        return []
    path, appends = opened[0][0], any("a" in given[1:] for given in opened)
    edits = [Edit(path, given[0], given[1]) for name, given in calls if name == "replace" and len(given) == 2]
    edits += [Edit(path, new=given[0], whole=not appends) for name, given in calls if "write" in name and given]
    rewrites = any(name == "write_text" for name, _ in calls) or any("w" in given[1:] for given in opened)
    return (edits or [Edit(path, UNKNOWN_TEXT)]) if rewrites else edits if appends else []


def _command_edits(command: Command) -> Iterator[Edit]:
    if script := python_script(command):
        yield from script_edits(script)
    elif command.program in ("echo", "printf"):
        text = " ".join(command.operands).replace("\\n", "\n")
        yield from (Edit(path, new=text, whole=not command.appends) for path in command.outputs)


def edits_of(step: StepView, action: CodingAction) -> list[Edit]:
    """A call's edits, also those through `echo` and Python. A shell's count even if a later command failed."""
    if action.syntax_error or (action.explicit_edits and step.failed):
        return []
    more = [edit for command in action.commands for edit in _command_edits(command)]
    return [edit for edit in action.edits if edit.new or all(edit.path != other.path for other in more)] + more


def written_texts(action: CodingAction) -> list[str]:
    return [action.script or "", *(edit.new for edit in action.edits)]


def _restores(command: Command, path: str) -> bool:
    first, *named = command.operands or [""]
    if command.program in ("cp", "mv"):
        return bool(named and same_file(named[-1], path))
    if command.program == "git" and first in ("checkout", "restore"):
        return any(word == "." or same_file(word, path) or f"/{word.strip('/')}/" in f"/{path}" for word in named)
    return command.program == "git" and first == "reset" and "--hard" in command.arguments


def _named(command: Command, paths: list[str]) -> list[str]:
    """Quickly leaves out most of the paths that the command cannot touch."""
    if "." in command.operands or "--hard" in command.arguments:
        return paths
    return [path for name in map(file_name, command.operands[1:]) for path in paths if name in path]


def restored(action: CodingAction, paths: Iterable[str]) -> list[str]:
    """The files that the call puts back as they were, from git or from a copy."""
    commands = [c for c in action.commands if c.program in ("git", "cp", "mv") and c.purpose == "change"]
    paths = list(paths) if commands else []
    found = {path for command in commands for path in _named(command, paths) if _restores(command, path)}
    return list(filter(found.__contains__, paths))


def sides(edit: Edit) -> list[tuple[str, str]]:
    """The text before and after, for each place that an edit changes, with a diff's context."""
    return [
        ("\n".join(x[1:] for x in hunk.lines if x[0] in " -"), "\n".join(x[1:] for x in hunk.lines if x[0] in " +"))
        for hunk in edit.hunks
    ] or [(edit.old, edit.new)]


def step_that_wrote(view: RunView, text: str, path: str) -> StepView | None:
    """The last call that holds the longest line of this text or, failing that, that changed the file."""
    line = max(map(str.strip, text.splitlines()), key=len, default="")
    name, changing = file_name(path), [pair for pair in reversed(actions(view)) if pair[1].purposes != {"read"}]
    for step, action in changing if line else ():
        if line in (action.script or "") or any(line in edit.new or line in edit.old for edit in action.edits):
            return step
    for step, action in changing:
        if any(file_name(edit.path) == name for edit in edits_of(step, action)):
            return step
    return next((step for step, action in changing if name in (action.script or "") and "run" in action.purposes), None)


def reply_code(view: RunView) -> list[Code]:
    """In a run that changes no file, the solution is the code in the last reply that has any."""
    for step in reversed(view.replies) if not any(action.edits for _, action in actions(view)) else ():
        if blocks := code_blocks(step.action.text):
            return [Code(step, "", block) for block in blocks]
    return []


def _after_edits(view: RunView) -> list[Code]:
    left: dict[str, list[Code]] = {}  # by file name
    for step, action in actions(view):
        for path in restored(action, (codes[0].path for codes in left.values() if codes)):
            del left[file_name(path)]
        for edit in edits_of(step, action):
            codes = left.setdefault(file_name(edit.path), [])
            if edit.whole or edit.deleted:
                codes.clear()
            for old, new in sides(edit):
                place = next((n for n, code in enumerate(codes) if old and old in code.text), None)
                if place is not None:
                    codes[place] = replace(codes[place], step=step, text=codes[place].text.replace(old, new, 1))
                elif new:
                    codes.append(Code(step, edit.path, new))
    return [code for codes in left.values() for code in codes]


def final_code(view: RunView, any_file: bool = False) -> list[Code]:
    """The code that the agent added and left: by the patch, else by its edits, else in its reply."""
    found = [Code(None, edit.path, edit.new) for edit in view.patch] or _after_edits(view)
    kept = [code for code in found if (any_file or is_code_file(code.path)) and not _SCRATCH.search(code.path)]
    return kept or reply_code(view)


def shows_work(view: RunView) -> bool:
    """Whether the log shows how the solution was made: its commands and edits, its patch, or its code in a reply."""
    return view.coding and bool(actions(view) or view.patch or (view.calls_recorded and reply_code(view)))
