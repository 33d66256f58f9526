"""Finds the changes to files in a call's arguments, whatever the tool is called."""

import re
from collections.abc import Iterator
from typing import Any

from atlas_core.labellers.coding.patches import PATCH_START, Edit, patch_edits
from atlas_core.labellers.coding.shell import Command

_PATH_KEYS = ("path", "file_path", "filePath", "target_file", "notebook_path", "absolute_path")
_OLD_TEXT_KEYS = ("old_string", "old_str", "oldString", "oldText", "old_text", "search")
_NEW_TEXT_KEYS = (
    "new_string",
    "new_str",
    "newString",
    "newText",
    "new_text",
    "replace",
    "new_source",
    "code_edit",
    "text",
)
_CONTENT_KEYS = ("content", "file_text", "contents")
_SED_SCRIPT = re.compile(r"[\d,$]*s([/|#])(?>(.*?)(?<!\\)\1)(.*?)(?<!\\)\1\w*|/(.*)/d")
_PLAIN_PATH = re.compile(r"[\w./-]{1,300}\.\w{1,5}")  # and not a further `-e` script
EDIT_KEYS = frozenset((*_PATH_KEYS, "changes", "patch", "patchText", "input"))


def _text(arguments: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((arguments[name] for name in names if isinstance(arguments.get(name), str)), None)


def path_in(arguments: Any) -> str | None:
    return _text(arguments, _PATH_KEYS) if isinstance(arguments, dict) else None


def _listed_changes(changes: list[Any]) -> Iterator[Edit]:
    for change in changes:
        if path := path_in(change):
            kind = change.get("kind")
            verb = str(kind.get("type") if isinstance(kind, dict) else kind).title()
            header = f"*** {verb if verb in ('Add', 'Delete') else 'Update'} File: {path}"
            yield from patch_edits(f"{header}\n{change.get('diff', '')}")


def argument_edits(arguments: Any) -> list[Edit]:
    patch = _text(arguments, ("patch", "patchText", "input")) if isinstance(arguments, dict) else arguments
    if isinstance(patch, str) and (PATCH_START in patch or patch.startswith(("diff --git", "--- "))):
        return patch_edits(patch)
    if not isinstance(arguments, dict):
        return []
    path = path_in(arguments)
    if path is None:
        return list(_listed_changes(arguments["changes"])) if isinstance(arguments.get("changes"), list) else []
    if (whole := _text(arguments, _CONTENT_KEYS)) is not None:
        return [Edit(path, new=whole, whole=True)]
    parts = arguments["edits"] if isinstance(arguments.get("edits"), list) else [arguments]
    texts = [(_text(part, _OLD_TEXT_KEYS), _text(part, _NEW_TEXT_KEYS)) for part in parts if isinstance(part, dict)]
    return [Edit(path, old or "", new or "") for old, new in texts if old is not None or new is not None]


def command_edits(command: Command) -> Iterator[Edit]:
    yield from (Edit(path, new=command.input, whole=not command.appends) for path in command.outputs)
    if command.purpose != "change":
        return
    operands = [word for word in command.operands if word]
    if command.program == "rm" or (command.program == "git" and operands[:1] == ["rm"]):
        yield from (Edit(path, deleted=True) for path in (operands[1:] if command.program == "git" else operands))
    elif command.program == "tee":
        yield from (Edit(path, new=command.input, whole=not command.has_flag("a", "append")) for path in operands)
    elif command.program == "patch" or (command.program == "git" and operands[:1] == ["apply"]):
        yield from patch_edits(command.input)
    elif command.program in ("touch", "mkdir"):
        yield from (Edit(path, whole=True) for path in operands)
    elif command.program in ("cp", "mv") and operands:
        yield Edit(operands[-1], whole=True)
    elif command.edits_in_place and len(operands) > 1:
        found = _SED_SCRIPT.fullmatch(operands[0][:2000])
        old, new = (found[2] or found[4] or "", found[3] or "") if found else ("", operands[0])
        yield from (Edit(path, old, new) for path in [*filter(_PLAIN_PATH.fullmatch, operands[1:-1]), operands[-1]])
