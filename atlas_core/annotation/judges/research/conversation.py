"""One conversation in which a judge looks through a run with tools."""

from collections.abc import Mapping
from typing import Any

import msgspec

from atlas_core.annotation.judges.chat import IMAGE_TOKENS, Prompt, Reply, ToolCall, count_images, estimate_tokens
from atlas_core.annotation.judges.research.tools import FolderTools, relative_path
from atlas_core.importers.research.artifacts import MemoryArtifacts, Unreadable

MAX_CALLS = 8  # in one turn
_DROPPED = "[This result was removed to make room. Call the tool again if you need it.]"
_NO_ROOM = "Not run: this turn's results fill the context. Call it in the next turn."
_IMAGE_FOLLOWS = "The image follows these results."
_NO_IMAGES = "This model cannot be shown images. Read the code and data that made the plot instead."
_PARAMETERS = {
    "path": {"type": "string", "description": "From the run's folder; . is the folder itself."},
    "text": {"type": "string", "description": "Plain text in any case, not a regular expression."},
    "page": {"type": "integer", "description": "From 1, the default."},
    "first_line": {"type": "integer", "description": "From 1, the default."},
    "last_line": {"type": "integer", "description": "By default, the last."},
    "column": {"type": "integer", "description": "Where to start in a very long first line, as a search gives it."},
}
_RANGE = ("first_line", "last_line", "column", "page")


def _tool(name: str, description: str, *required: str, optional: tuple[str, ...] = ("page",)) -> dict[str, Any]:
    properties = {parameter: _PARAMETERS[parameter] for parameter in (*required, *optional)}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


TOOLS = (
    _tool("list_files", "List the files under a path, with their sizes.", "path"),
    _tool(
        "read_file",
        "Read a text file or a PDF, or a range of its lines, with line numbers. A + marks the rest of a long line.",
        "path",
        optional=_RANGE,
    ),
    _tool(
        "search_files", "Find a text in a file or under a path. Gives path:line, or path:line:column.", "text", "path"
    ),
    _tool("view_image", "Look at a plot or another PNG, JPEG, GIF or WebP image.", "path", optional=()),
    _tool("read_transcript", "Read the transcript, or a range of its lines.", optional=_RANGE),
    _tool("search_transcript", "Find a text in the transcript.", "text"),
)


class _Arguments(msgspec.Struct, forbid_unknown_fields=True):
    path: str | None = None
    text: str = ""
    page: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    column: int | None = None


def _is_result(message: Mapping[str, Any]) -> bool:
    return message["role"] == "tool" or count_images([message]) > 0


class ToolConversation:
    def __init__(self, files: FolderTools, transcript: str, page_characters: int, max_tokens: int) -> None:
        self._files, self._max_tokens = files, max_tokens
        self._transcript = FolderTools(MemoryArtifacts({"transcript": transcript.encode()}), page_characters)
        self._new_images: dict[str, str] = {}  # the latest turn's, by path
        self._earlier_images: list[str] = []
        self._takes_images = True
        self.messages: list[dict[str, Any]] = []

    def _view(self, path: str) -> str:
        if not self._takes_images:
            return _NO_IMAGES
        try:
            self._new_images[relative_path(path)] = self._files.image(path)
        except Unreadable as why:
            return f"{relative_path(path)} cannot be shown: {why}."
        return _IMAGE_FOLLOWS

    def _result(self, call: ToolCall) -> str:
        try:
            given = msgspec.json.decode(call.arguments.strip() or "{}", type=_Arguments, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            return f"The arguments cannot be read: {error}."
        path, page = given.path or ".", 1 if given.page is None else given.page
        lines = (given.first_line or 1, given.last_line or None, given.column or 1)
        match call.name:
            case "list_files":
                return self._files.list_files(path, page)
            case "read_file":
                return self._files.read(path, page, *lines)
            case "search_files":
                return self._files.search(given.text, path, page)
            case "view_image":
                return self._view(path)
            case "read_transcript":
                return self._transcript.read("transcript", page, *lines)
            case "search_transcript":
                return self._transcript.search(given.text, ".", page)
        return f"There is no such tool. Choose from: {', '.join(tool['function']['name'] for tool in TOOLS)}."

    def answer_calls(self, reply: Reply) -> None:
        self._earlier_images, self._new_images = self.viewed, {}
        self.messages.append(reply.message())
        # A result that did not fit would be dropped before the judge had seen it.
        bare = [message | {"content": _DROPPED} if _is_result(message) else message for message in self.messages]
        room = self._max_tokens - Prompt(bare, tools=TOOLS).tokens
        largest = max(IMAGE_TOKENS, self._max_tokens // 10)
        for n, call in enumerate(reply.tool_calls):
            if n >= MAX_CALLS:
                result = f"Not run: a turn has at most {MAX_CALLS} calls."
            elif n and room - IMAGE_TOKENS * len(self._new_images) < largest:
                result = _NO_ROOM
            else:
                result = self._result(call)
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            room -= estimate_tokens(self.messages[-1])
        # A tool's message can hold only text.
        parts: list[dict[str, Any]] = []
        for name, url in self._new_images.items():
            parts += [{"type": "text", "text": f"[image {name}]"}, {"type": "image_url", "image_url": {"url": url}}]
        if parts:
            self.messages.append({"role": "user", "content": parts})

    def remove_images(self) -> None:
        """For an endpoint that has refused them. The judge is told so in place of each."""
        self._takes_images, self._new_images = False, {}
        self.messages = [
            message | {"content": _NO_IMAGES} if message["content"] == _IMAGE_FOLLOWS else message
            for message in self.messages
            if not count_images([message])
        ]

    def trimmed(self) -> list[Mapping[str, Any]]:
        """The messages, with the oldest results and images replaced by a note until they fit in the context."""
        excess = Prompt(self.messages, tools=TOOLS).tokens - self._max_tokens
        for n, message in enumerate(self.messages):
            if excess > 0 and _is_result(message):
                note = message | {"content": _DROPPED}
                if (saved := Prompt([message]).tokens - Prompt([note]).tokens - 1) > 0:
                    self.messages[n] = note
                    excess -= saved
        return list(self.messages)

    @property
    def viewed(self) -> list[str]:
        return list(dict.fromkeys([*self._earlier_images, *self._new_images]))

    @property
    def seen(self) -> list[str]:
        """What the judge read and searched, for the metadata of its analysis."""
        refused = "" if self._takes_images else " (the endpoint refused images)"
        return [
            f"Read: {', '.join(filter(None, [self._files.files_read(), self._transcript.files_read()])) or 'no file'}",
            f"Viewed: {', '.join(self.viewed) or 'no image'}{refused}",
            f"Searches of the files: {self._files.searches}",
        ]
