"""OpenAI's Batch files: a request or a reply on each line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from atlas_core.annotation.judges.chat import Reply, as_text
from atlas_core.annotation.judges.completion import filtered_reply, is_error, is_filtered, read_completion
from atlas_core.annotation.judges.endpoint import error_excerpt, without_key
from atlas_core.annotation.judges.requester import ChatRequest
from atlas_core.errors import InputError
from atlas_core.files.encoding import decode_text

# OpenAI's limits for one file.
MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000


class _Response(msgspec.Struct):
    status_code: int = 200
    body: Any = None


class _Line(msgspec.Struct):
    custom_id: str
    response: _Response | msgspec.UnsetType | None = msgspec.UNSET
    error: Any = None


@dataclass
class BatchOutput:
    replies: dict[str, Reply] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # requests that the provider did not serve


def request_line(request: ChatRequest) -> bytes:
    line = {"custom_id": request.id, "method": "POST", "url": "/v1/chat/completions", "body": request.body}
    return msgspec.json.encode(line) + b"\n"


def _lines(path: Path) -> list[str]:
    try:
        text = decode_text(path.read_bytes()).text
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except InputError:
        raise InputError(f"{path} is not a text file. Unpack it, or download it again.") from None
    # Not splitlines, which also breaks at characters that a JSON string may hold.
    return without_key(text).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_output(path: Path) -> BatchOutput:
    """A Batch output file, or its error file. One bad line refuses the whole."""
    output = BatchOutput()
    for number, text in enumerate(_lines(path), start=1):
        if not (text := text.strip().lstrip("\ufeff")):
            continue
        try:
            line = msgspec.json.decode(text, type=_Line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: {error}. Download the Batch's output file again.") from None
        response = line.response or None
        if line.error or (response and (response.status_code != 200 or is_error(as_text(response.body)))):
            cause = as_text(line.error or (response and response.body))
            if is_filtered(response.status_code if response else 400, cause):
                output.replies.setdefault(line.custom_id, filtered_reply(error_excerpt(cause)))
            else:
                output.errors[line.custom_id] = f"the Batch gave the error {error_excerpt(cause)}"
        elif isinstance(response, _Response):
            reply = read_completion(as_text(response.body))
            if output.replies.setdefault(line.custom_id, reply) != reply:
                raise InputError(f"{path}, line {number}: a second, different reply to one request. Keep only one.")
        else:
            raise InputError(f"{path}, line {number} has no `response`. Give the Batch's output, not its requests.")
    if not (output.replies or output.errors):
        raise InputError(f"{path} is empty. Give the Batch's output file.")
    return output
