"""Aider's chat history: Markdown in which `####` marks the user's lines and `>` Aider's own."""

import re
from itertools import groupby

from atlas_core.records import Call, Message

_START = "# aider chat started at "
_MODEL = re.compile(r"^> (?:Main model|Models?): (\S+) with ", re.MULTILINE)
_APPLIED = re.compile(r"^Applied edit to (.+)", re.MULTILINE)
_REFUSED = "The LLM did not conform to the edit format"


def aider_model(log: str) -> str | None:
    return found[1] if (found := _MODEL.search(log)) else None


def _as_edit(reply: str, files: list[str]) -> Message:
    """The lines from the first code block's file name to the last block's end are the call; the rest is its text."""
    lines = reply.split("\n")
    marked = [n for n, line in enumerate(lines) if line.startswith(("```", "<<<<<<< ", ">>>>>>> "))]
    start, end = (max(marked[0] - 1, 0), marked[-1] + 1) if marked else (0, len(lines))
    call = Call("edit", {"files": files, "edits": "\n".join(lines[start:end]).strip()})
    return Message("assistant", "\n".join(lines[:start] + lines[end:]).strip(), tool_calls=(call,))


def aider_messages(log: str) -> list[Message]:
    """Empty for any other log. A reply whose edits Aider applied or refused is a call of `edit`."""
    if not log.lstrip().startswith(_START):
        return []
    # Aider ends its marked lines with two spaces, which tells them from a reply's headings and quotations.
    ending = "  " if "  \n####" in log or "  \n\n" in log else ""

    def mark_of(line: str) -> str:
        mark = line.partition(" ")[0]
        return mark if mark in ("####", ">") and line.endswith(ending) else ""

    messages: list[Message] = []
    for mark, lines in groupby((line for line in log.split("\n") if not line.startswith(_START)), mark_of):
        text = "\n".join(line[len(mark) + 1 :].rstrip() if mark else line for line in lines).strip()
        if not text:
            continue
        files, refused = _APPLIED.findall(text), _REFUSED in text
        if mark != ">":
            messages.append(Message("user" if mark else "assistant", text))
        elif (files or refused) and messages and messages[-1].role == "assistant":
            messages[-1:] = [_as_edit(messages[-1].content, files), Message("tool", text, error=refused)]
        else:
            messages.append(Message("user", text, scripted=True))
    return messages
