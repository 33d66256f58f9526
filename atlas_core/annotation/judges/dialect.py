"""Where "compatible" endpoints differ. Each change to a request is learned from the endpoint's own answers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from atlas_core.annotation.judges.settings import LIMIT_FIELD

OLDER_LIMIT_FIELD = "max_tokens"
# Google's documented stand-in, for calls that were stored without their signature.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def _signed(message: Mapping[str, Any]) -> Mapping[str, Any]:
    calls = message.get("tool_calls")
    return {**message, "tool_calls": [_NO_SIGNATURE | calls[0], *calls[1:]]} if calls else message


@dataclass(frozen=True)
class Dialect:
    limit_field: str = LIMIT_FIELD
    limit_is_settled: bool = False  # the other field was refused
    reasons_with_tools: bool = True
    takes_schema: bool = True
    needs_signatures: bool = False

    def body(self, standard: Mapping[str, Any]) -> dict[str, Any]:
        body = {self.limit_field if name == LIMIT_FIELD else name: value for name, value in standard.items()}
        if "tools" in body and not self.reasons_with_tools:
            body["reasoning_effort"] = "none"
        if not self.takes_schema:
            body.pop("response_format", None)
        if self.needs_signatures:
            body["messages"] = [_signed(message) for message in body["messages"]]
        return body

    def after_refusal(self, body: Mapping[str, Any], error: str) -> "Dialect | None":
        """What to try after this body was refused, or None if the error names nothing that can be changed."""
        if self.limit_field in body and self.limit_field in error and not self.limit_is_settled:
            other = OLDER_LIMIT_FIELD if self.limit_field == LIMIT_FIELD else LIMIT_FIELD
            return replace(self, limit_field=other, limit_is_settled=True)
        if "tools" in body and "reasoning_effort" in error and "tools" in error.lower() and self.reasons_with_tools:
            return replace(self, reasons_with_tools=False)
        if "thought_signature" in error and not self.needs_signatures:
            return replace(self, needs_signatures=True)
        if "response_format" in body and ("response_format" in error or "json_schema" in error):
            return replace(self, takes_schema=False)
        return None

    def ignoring_the_limit(self) -> "Dialect":
        """For an endpoint that reads only the older field, and says nothing of the newer."""
        return self if self.limit_is_settled else replace(self, limit_field=OLDER_LIMIT_FIELD)

    @property
    def notes(self) -> list[str]:
        """The changes that may bear on the answers."""
        notes = []
        if not self.reasons_with_tools:
            notes.append("This model takes tools only with a reasoning effort of none, so it judged without reasoning.")
        if not self.takes_schema:
            notes.append("The endpoint refused the answer's schema, and was asked without it. Replies were checked.")
        return notes
