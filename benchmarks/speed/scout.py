"""Inspect Scout's side, run by its own environment's Python: scout.py import|scan LOGS FOLDER"""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageTool, ChatMessageUser
from inspect_ai.tool import ToolCall
from inspect_scout import Transcript, grep_scanner, scan, scanner, transcripts_db, transcripts_from

PATTERNS = {"tool_error": r"^Error:", "handoff": "transfer_to_human_agents", "apology": r"I apologi[sz]e"}


def _message(raw: dict[str, Any]) -> Any:
    content = raw.get("content") or ""
    if raw["role"] == "assistant":
        calls = [
            ToolCall(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"] or "{}"))
            for call in raw.get("tool_calls") or ()
        ]
        return ChatMessageAssistant(content=content, tool_calls=calls or None)
    if raw["role"] == "tool":
        return ChatMessageTool(content=content, tool_call_id=raw.get("tool_call_id"))
    return (ChatMessageSystem if raw["role"] == "system" else ChatMessageUser)(content=content)


def _transcripts(logs: Path) -> Iterator[Any]:
    for file in sorted(logs.iterdir()):
        for record in json.loads(file.read_text(encoding="utf-8")):
            task, messages = str(record["task_id"]), [_message(raw) for raw in record["traj"]]
            yield Transcript(
                transcript_id=task, source_id=file.name, task_id=task, score=record["reward"], messages=messages
            )


async def _import(logs: Path, folder: Path) -> None:
    async with transcripts_db(str(folder / "transcripts")) as database:
        await database.insert(_transcripts(logs))


def _scanner(name: str, pattern: str) -> Any:
    def made() -> Any:
        return grep_scanner(pattern, regex=True)

    return scanner(messages="all", name=name)(made)()


def main(step: str, logs: Path, folder: Path) -> None:
    if step == "import":
        asyncio.run(_import(logs, folder))
        return
    scanners = {name: _scanner(name, pattern) for name, pattern in PATTERNS.items()}
    transcripts = transcripts_from(str(folder / "transcripts"))
    status = scan(scanners, transcripts, str(folder / "scans"), max_processes=2, display="none")
    sys.exit(not status.complete)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
