"""The settings that shape a judge's requests. A Batch export stores them, to rebuild the requests on import."""

from typing import Any

from msgspec import field

from atlas_core.annotation.judges.chat import Prompt, schema_of
from atlas_core.errors import UsageError
from atlas_core.records import Record
from atlas_core.taxonomy import DEFAULT_TAXONOMY

KEY_VARIABLE = "ATLAS_JUDGE_KEY"
LIMIT_FIELD = "max_completion_tokens"
_OWN_FIELDS = ("model", "messages", "tools", "tool_choice", "stream", "n", "max_tokens", LIMIT_FIELD)


class Settings(Record, frozen=True, omit_defaults=False):
    model: str
    taxonomy: str = DEFAULT_TAXONOMY
    context: int = 100_000  # tokens that the model holds, request and reply together
    reply_tokens: int = 8192
    temperature: float | None = None  # None leaves it to the endpoint: reasoning models refuse any
    schema: bool = True  # whether the endpoint is asked to enforce the answer's schema
    max_turns: int = 30  # for a judge with tools
    question: str = ""  # for `ask`, whose `taxonomy` names the question
    question_version: int = 1
    reasoning_effort: str | None = None  # None leaves it to the endpoint
    extra_body: dict[str, Any] = field(default_factory=dict)  # further fields of every request

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise UsageError("Name the model that judges with --judge-model. (--model chooses whose runs are judged.)")
        if not 0 < self.reply_tokens < self.context:
            raise UsageError(f"--reply-tokens ({self.reply_tokens:,}) must be from 1 to below --context.")
        if self.max_turns < 1:
            raise UsageError("--max-turns must be 1 or more.")
        if not isinstance(self.extra_body, dict):
            raise UsageError('Write --extra-body as a JSON object, such as {"top_p": 0.9}.')
        if own := [name for name in self.extra_body if name in _OWN_FIELDS]:
            hint = " The longest reply is --reply-tokens." if "token" in own[0] else ""
            raise UsageError(f"--extra-body cannot set {own[0]!r}, which the judge sets itself.{hint}")

    @property
    def max_prompt_tokens(self) -> int:
        return self.context - self.reply_tokens

    def body(self, prompt: Prompt) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": list(prompt.messages)}
        if prompt.answer and self.schema:
            schema = {"name": "answer", "strict": True, "schema": schema_of(prompt.answer)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if prompt.tools:
            body["tools"] = list(prompt.tools)
        if prompt.tool_choice:
            body["tool_choice"] = prompt.tool_choice
        if self.temperature is not None:
            body["temperature"] = self.temperature
        if self.reasoning_effort:
            body["reasoning_effort"] = self.reasoning_effort
        return body | self.extra_body | {LIMIT_FIELD: self.reply_tokens}
