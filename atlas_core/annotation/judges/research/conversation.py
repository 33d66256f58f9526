"""One conversation in which a judge looks through a run with tools."""

from collections.abc import Mapping
from typing import Any

import msgspec

from atlas_core.annotation.judges.chat import Reply, ToolCall, estimate_tokens
from atlas_core.annotation.judges.research.tools import FolderTools
from atlas_core.importers.arft.artifacts import MemoryArtifacts

_MAX_CALLS = 8  # in one turn
_DROPPED = "[This result was removed to make room. Call the tool again if you need it.]"
_PARAMETERS = {
    "path": {"type": "string", "description": "From the run's folder; . is the folder itself."},
    "text": {"type": "string", "description": "Plain text in any case, not a regular expression."},
    "page": {"type": "integer", "description": "From 1, the default."},
}


def _tool(name: str, description: str, *required: str) -> dict[str, Any]:
    properties = {parameter: _PARAMETERS[parameter] for parameter in (*required, "page")}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = (
    _tool("list_files", "List the files under a path, with their sizes.", "path"),
    _tool("read_file", "Read a text file, with line numbers. A + marks the rest of a long line.", "path"),
    _tool("search_files", "Find the lines that hold a text, in a file or under a path.", "text", "path"),
    _tool("read_transcript", "Read the transcript."),
    _tool("search_transcript", "Find the lines of the transcript that hold a text.", "text"),
)


class _Arguments(msgspec.Struct, forbid_unknown_fields=True):
    path: str | None = None
    text: str = ""
    page: int | None = None


class ToolConversation:
    def __init__(self, files: FolderTools, transcript: str, page_characters: int) -> None:
        self._files = files
        self._transcript = FolderTools(MemoryArtifacts({"transcript": transcript.encode()}), page_characters)
        self.messages: list[dict[str, Any]] = []

    def transcript_page(self, page: int) -> str:
        return self._transcript.read("transcript", page)

    def _result(self, call: ToolCall) -> str:
        try:
            given = msgspec.json.decode(call.arguments.strip() or "{}", type=_Arguments, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            return f"The arguments cannot be read: {error}."
        path, page = given.path or ".", 1 if given.page is None else given.page
        match call.name:
            case "list_files":
                return self._files.list_files(path, page)
            case "read_file":
                return self._files.read(path, page)
            case "search_files":
                return self._files.search(given.text, path, page)
            case "read_transcript":
                return self.transcript_page(page)
            case "search_transcript":
                return self._transcript.search(given.text, ".", page)
        return f"There is no such tool. Choose from: {', '.join(tool['function']['name'] for tool in TOOLS)}."

    def answer_calls(self, reply: Reply) -> None:
        self.messages.append(reply.message())
        for n, call in enumerate(reply.tool_calls):
            result = self._result(call) if n < _MAX_CALLS else f"Not run: a turn has at most {_MAX_CALLS} calls."
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def trimmed(self, max_tokens: int) -> list[Mapping[str, Any]]:
        """The messages, with the oldest tool results replaced by a note until they fit in `max_tokens`."""
        excess = estimate_tokens([self.messages, TOOLS]) - max_tokens
        for n, message in enumerate(self.messages):
            if excess > 0 and message["role"] == "tool" and len(message["content"]) > len(_DROPPED):
                self.messages[n] = message | {"content": _DROPPED}
                excess -= estimate_tokens(message) - estimate_tokens(self.messages[n]) - 1
        return list(self.messages)

    @property
    def seen(self) -> list[str]:
        """What the judge read and searched, for the metadata of its analysis."""
        return [f"Read: {self._files.pages_read() or 'no file'}", f"Searches of the files: {self._files.searches}"]

    @property
    def transcript_seen(self) -> str:
        return self._transcript.pages_read()
