"""An OpenAI-compatible endpoint, through the official client."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from atlas_core.annotation.judges.chat import Reply, count_images
from atlas_core.annotation.judges.completion import (
    OLLAMA,
    filtered_reply,
    is_error,
    is_filtered,
    may_refuse_images,
    no_images_reply,
    read_completion,
)
from atlas_core.annotation.judges.dialect import Dialect
from atlas_core.annotation.judges.settings import KEY_VARIABLE, LIMIT_FIELD
from atlas_core.errors import InputError, UsageError
from atlas_core.text import one_line

_MIN_KEY_LENGTH = 8  # a shorter key is a placeholder such as "none", and hiding it would garble replies
_MAX_CAUSE_LENGTH = 300
_FATAL_STATUSES = (401, 402, 404, 405)
# Firewalls and moderators answer 403 to one input, so it ends a job only if it speaks of these.
_ABOUT_ACCESS = re.compile(r"key|token|auth|permission|credential|credit|region|country", re.IGNORECASE)
_OLLAMA_PORT = 11434


class NoReply(InputError):
    """One request got no reply. Others may."""

    def __init__(self, cause: str, timed_out: bool = False, rejected: bool = False) -> None:
        super().__init__(cause)
        self.timed_out = timed_out
        self.rejected = rejected  # the endpoint is up, and will not take this request


class Unreachable(InputError):
    """No request can get a reply."""


def base_url(url: str) -> str:
    try:
        address = urlsplit(url)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid or address.username or address.password or address.query or not url.isprintable():
        raise UsageError(
            f"Write --judge-url as http(s)://HOST/v1 (at Azure, /openai/v1), and put any key in {KEY_VARIABLE}."
        )
    return url.rstrip("/").removesuffix("/chat/completions")


class Endpoint:
    """The client backs off on 429, 5xx and time-outs, and honours Retry-After."""

    def __init__(self, url: str, timeout: float = 300, retries: int = 5, key: str | None = None) -> None:
        """With no `key`, the environment's is sent. An empty one sends none."""
        import openai

        self.url, self.retries = base_url(url), retries
        self._key = _key(key)
        self.key_name = KEY_VARIABLE if key is None else "the key"
        self.dialect = Dialect().ignoring_the_limit() if urlsplit(self.url).port == _OLLAMA_PORT else Dialect()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"There is a character in {self.key_name} that no key has. Set it again.")
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        # The client reads these from its own variables, which were set for OpenAI and not for this endpoint.
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        self._headers: dict[str, Any] = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
        self._headers = {name: value for name, value in self._headers.items() if name.lower() != "authorization"}
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit

    def close(self) -> None:
        self._client.close()

    def _post(self, body: Mapping[str, Any]) -> tuple[int, str]:
        """The status and text of the answer."""
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=body["model"], messages=[], extra_body=body, extra_headers=self._headers
            )
        except openai.APITimeoutError:
            raise NoReply("timed out; raise --timeout", timed_out=True) from None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__ or error).__name__
            kind = Unreachable if cause == "ConnectError" else NoReply
            raise kind(f"did not answer ({cause})") from None
        except openai.APIStatusError as error:
            return error.status_code, without_key(error.response.text, self._key)
        return 200, without_key(response.text, self._key)

    def send(self, standard: Mapping[str, Any]) -> Reply:
        """A request that is refused for one of its fields is sent again as the endpoint wants it, like all after it."""
        dialect = first = self.dialect
        while True:
            status, text = self._post(body := dialect.body(standard))
            if status == 200 and not is_error(text):
                break
            if is_filtered(status, text):
                return filtered_reply(error_excerpt(text))
            changed = dialect.after_refusal(body, text) if status in (200, 400, 422) else None
            if changed is None:
                if count_images(body["messages"]) and may_refuse_images(status, text):
                    return no_images_reply(error_excerpt(text))
                raise _failure(status, text)
            dialect = changed
        reply = read_completion(text)
        if f'"{OLLAMA}"' in text or (reply.completion_tokens or 0) > standard.get(LIMIT_FIELD, math.inf):
            dialect = dialect.ignoring_the_limit()
        if dialect != first:
            self.dialect = dialect
        return reply


def _failure(status: int, text: str) -> InputError:
    is_denied = status == 403 and "<html" not in text.lower() and _ABOUT_ACCESS.search(text)
    if status in _FATAL_STATUSES or 200 < status < 400 or is_denied:
        return Unreachable(f"answered HTTP {status}")  # its text may quote a part of the key
    cause = error_excerpt(text) if status == 200 else f"HTTP {status} {error_excerpt(text)}".strip()
    return NoReply(f"answered {cause}", rejected=400 <= status < 500 and status not in (408, 429))


def error_excerpt(text: str) -> str:
    return one_line(text)[:_MAX_CAUSE_LENGTH]


def _key(given: str | None) -> str:
    return (os.environ.get(KEY_VARIABLE, "") if given is None else given).strip()


def without_key(text: str, key: str | None = None) -> str:
    """Some servers echo a request's headers."""
    if len(key := _key(key)) < _MIN_KEY_LENGTH:
        return text
    return text.replace(key, "[key]").replace(key.replace("/", "\\/"), "[key]")
