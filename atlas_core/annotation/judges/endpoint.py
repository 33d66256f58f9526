"""An OpenAI-compatible endpoint, through the official client."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from atlas_core.annotation.judges.chat import Reply, is_error, read_completion
from atlas_core.annotation.judges.settings import KEY_VARIABLE
from atlas_core.errors import InputError, UsageError
from atlas_core.text import one_line

_MIN_KEY_LENGTH = 8  # a shorter key is a placeholder such as "none", and hiding it would garble replies
_MAX_CAUSE_LENGTH = 300
_FATAL_STATUSES = (401, 402, 403, 404, 405)


class NoReply(InputError):
    """One request got no reply. Others may."""

    def __init__(self, cause: str, timed_out: bool = False) -> None:
        super().__init__(cause)
        self.timed_out = timed_out


class Unreachable(InputError):
    """No request can get a reply."""


def base_url(url: str) -> str:
    try:
        address = urlsplit(url)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if not valid or address.username or address.password or address.query or not url.isprintable():
        raise UsageError(f"Write --judge-url as http(s)://HOST/v1, and put any key in {KEY_VARIABLE}.")
    return url.rstrip("/").removesuffix("/chat/completions")


class Endpoint:
    """The client backs off on 429, 5xx and time-outs, and honours Retry-After."""

    def __init__(self, url: str, timeout: float = 300, retries: int = 5) -> None:
        import openai

        self.url, self.retries = base_url(url), retries
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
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

    def send(self, body: Mapping[str, Any]) -> Reply:
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(**body, extra_headers=self._headers)
        except openai.APITimeoutError:
            raise NoReply("timed out; raise --timeout", timed_out=True) from None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__ or error).__name__
            kind = Unreachable if cause == "ConnectError" else NoReply
            raise kind(f"did not answer ({cause})") from None
        except openai.APIStatusError as error:
            if error.status_code in _FATAL_STATUSES or error.status_code < 400:
                raise Unreachable(f"answered HTTP {error.status_code}") from None  # its text may quote the key
            raise NoReply(f"answered HTTP {error.status_code} {error_excerpt(error.response.text)}".strip()) from None
        if is_error(response.text):
            raise NoReply(f"answered {error_excerpt(response.text)}")
        return read_completion(without_key(response.text))


def error_excerpt(text: str) -> str:
    return one_line(without_key(text))[:_MAX_CAUSE_LENGTH]


def without_key(text: str) -> str:
    """Some servers echo a request's headers."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if len(key) < _MIN_KEY_LENGTH:
        return text
    return text.replace(key, "[key]").replace(key.replace("/", "\\/"), "[key]")
