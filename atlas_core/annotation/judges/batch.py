"""OpenAI's Batch files: a request or a reply on each line."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from atlas_core.annotation.judges.chat import Reply, as_text
from atlas_core.annotation.judges.completion import (
    filtered_reply,
    is_error,
    is_filtered,
    may_refuse_images,
    read_completion,
)
from atlas_core.annotation.judges.endpoint import error_excerpt, without_key
from atlas_core.annotation.judges.requester import ChatRequest
from atlas_core.annotation.judges.summary import JudgeSummary
from atlas_core.errors import InputError
from atlas_core.files.encoding import decode_text
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.store import judges as store
from atlas_core.store.rows import Row

# OpenAI's limits for one file.
MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000
DISCOVERY = "discover"  # in place of a judge's name, for its exported requests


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
    maybe_for_images: set[str] = field(default_factory=set)  # those of them that images could have caused


class RequestWriter:
    """Writes each request once, and counts it in `summary`."""

    def __init__(self, out: BinaryIO, summary: JudgeSummary, reply_tokens: int, budget: int | None) -> None:
        self._out, self._summary, self._reply_tokens, self._budget = out, summary, reply_tokens, budget
        self._written: set[str] = set()
        self._bytes = 0

    def add(self, request: ChatRequest) -> bool:
        """False if the budget or the file has no room for it. The summary then says so."""
        if request.id in self._written:
            return True
        fields = {"custom_id": request.id, "method": "POST", "url": "/v1/chat/completions", "body": request.body}
        line, summary = msgspec.json.encode(fields) + b"\n", self._summary
        tokens = summary.prompt_tokens + summary.max_completion_tokens + request.tokens + self._reply_tokens
        if self._budget is not None and tokens > self._budget:
            summary.stopped = f"one more request could pass the budget of {self._budget:,} tokens"
        elif summary.requests >= MAX_REQUESTS or self._bytes + len(line) > MAX_BYTES:
            summary.stopped = "a Batch file can hold no more"
        else:
            self._written.add(request.id)
            summary.add_planned(request, self._reply_tokens)
            self._bytes += self._out.write(line)
        return request.id in self._written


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
                if may_refuse_images(response.status_code if response else 200, cause):
                    output.maybe_for_images.add(line.custom_id)
        elif isinstance(response, _Response):
            reply = read_completion(as_text(response.body))
            if output.replies.setdefault(line.custom_id, reply) != reply:
                raise InputError(f"{path}, line {number}: a second, different reply to one request. Keep only one.")
        else:
            raise InputError(f"{path}, line {number} has no `response`. Give the Batch's output, not its requests.")
    if not (output.replies or output.errors):
        raise InputError(f"{path} is empty. Give the Batch's output file.")
    return output


def store_output(
    workspace: Workspace, paths: PathLike | Sequence[PathLike], of_discovery: bool = False
) -> tuple[BatchOutput, list[Row]]:
    """Stores the replies in these files. Returns them, and the exported requests that they answer."""
    files = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    output, database = BatchOutput(), workspace.ready()
    for read in map(read_output, files):
        output.replies |= read.replies
        output.errors |= read.errors
        output.maybe_for_images |= read.maybe_for_images
    with database.write() as connection:
        rows = store.exported_requests(connection, [*output.replies, *output.errors])
        if not rows:
            raise InputError(f"{files[0]} answers no request that {database.path} exported. Check --db.")
        own = [row for row in rows if (row["judge"] == DISCOVERY) == of_discovery]
        if not own:
            command = "judge" if of_discovery else DISCOVERY
            raise InputError(f"{files[0]} answers another command's requests: use `atlas {command} --import-batch`.")
        # A valid reply stays, so that importing an older file undoes no retry.
        valid = store.answered_requests(connection) - store.rejected_requests(connection)
        keys = {row["request"]: row["run_key"] for row in rows if row["request"] not in valid}
        store.put_replies(connection, {n: (keys[n], reply.row()) for n, reply in output.replies.items() if n in keys})
    workspace.record_inputs(files)
    return output, own
