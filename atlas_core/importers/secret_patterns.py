"""Finds the well-known kinds of secret in JSON text, where a line break is `\\n` and a quote may be escaped.

Every run is searched, and Python's `re` is quick only when a pattern begins with fixed text. So each search starts
from a fixed word, or from a long run of the characters that keys are made of.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple


class Found(NamedTuple):
    secret: str
    before: str = ""  # set for a password that may be an ordinary word too: it is masked only after this text


_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-F])|(?<=\\u00[0-9a-f]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_KEY_SHAPES = (
    r"sk-(?:proj|ant|or|svcacct|admin|lf)-[\w-]{16,}",  # OpenAI, Anthropic, OpenRouter, Langfuse
    r"(?:sk|xai|pplx|nvapi|tvly|csk)-(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",
    r"(?:gsk|hf|r8|npm|whsec|gh[pousr]|dop_v1|shpat)_[A-Za-z0-9]{20,}",  # Groq, Hugging Face, Replicate, GitHub...
    r"(?:github_pat|lsv2_pt|lsv2_sk|wandb_v1|tgp_v1|pcsk)_[\w-]{20,}",
    r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w\w\.\w{9})?",  # GitLab
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?:xox[abeprs]|xapp)-\d[\w-]{14,}",  # Slack
    r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}[\w-]",  # Google
    r"pypi-AgE[\w-]{40,}|dapi[0-9a-f]{32}|SG\.[\w-]{20,}\.[\w-]{20,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",  # a JSON web token
)
_KEY = re.compile(f"{_START}(?:{'|'.join(_KEY_SHAPES)})", re.ASCII)
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "_-./").encode()
_AS_RUNS = bytes(ord("k") if byte in _KEY_CHARACTERS else ord(" ") for byte in range(256))
_LONG_RUN = b"k" * 20
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
    r'(?:(?:[^"\\-]|\\.|-(?!----)){40,12000}+-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----'
    r"|(?:(?:\\+[nrt]|[ \d|:→]){1,20}[A-Za-z0-9+/=]{16,})+)"  # cut short, and perhaps with line numbers
)
_URL_PASSWORD = re.compile(r"""(://[^\s/:@"'\\\[]{0,200}:)([^\s/"'\\\[]{1,500})@(?=[\w\[])""")

_QUOTE = r"""\\*["']"""
_ASSIGNED = rf"(?:{_QUOTE}\]?)?(?: {{0,40}}(?:=>|:=|=(?!=)|:) {{0,40}}| (?=\S))(?P<quote>{_QUOTE})?"
_VALUE = r"""(?P<value>(?(quote)[^\s"'\\\[]|[^\s"'\\\[\](){}<>,;`|])++)"""
_NAME_ENDS = ("key", "token", "secret", "passw", "pwd", "_pass", "bearer", "basic")
_ASSIGNMENTS = [re.compile(rf"{end}(?:or)?d?(?P<sign>{_ASSIGNED}){_VALUE}") for end in _NAME_ENDS]  # in lower case
_NAME_START = re.compile(r"(?<!\\)[\w-]*\Z", re.ASCII)
_PASSWORD_NAME = re.compile(r"(?:passw(?:or)?d|[a-z]_pwd|[a-z]_pass)$")
_SECRET_NAME = re.compile(
    r"(?:api|access|secret|private|subscription|master|account|auth|license|encryption|signing)[-_]?key$|secret$"
    r"|(?:^|auth|access|api|bearer|refresh|session|bot|private|secret|security|hf|hub|github|gitlab|slack)[-_]?token$"
)
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]*")
_NO_SECRET = re.compile(
    r"^[$%<{*~/.-]|^(?:none|null|true|false|empty|pass|pwd|secret|string|required|redacted|hidden|change_?me)$"
    r"|^(?:(?:my|the|new|old|db)[-_]?)?passw(?:or)?d$|^your|xxx|\*\*\*|\.\.\.|…|://"
    r"|^1j1l-2k3j$",  # a published task of AgentDojo asks for this password
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Za-z_]+\d{0,3}(?:[._][A-Za-z_]+\d{0,3})+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w{0,14})+")
_TEST_VALUE = re.compile(r"(?:test|hashed|dummy|fake|example|secret|[a-z_:]*password)[a-z_]*\d{0,3}")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[!-~]{12,}|(?=.*[a-z][A-Z].*[a-z][A-Z])[A-Za-z+/=]{24,}", re.ASCII)


def is_distinctive(value: str) -> bool:
    """True if it is unlikely to stand for anything else in the same run."""
    return len(value) >= 7 and not re.fullmatch(r"[A-Za-z][a-z_-]*|[A-Z_]+|[\d.-]+", value)


def _keys(text: str, runs: bytes) -> Iterator[Found]:
    end = 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        end = runs.find(b" ", start) % (len(runs) + 1)
        yield from (Found(key) for key in _KEY.findall(text, start, end))


def _assigned(text: str, match: re.Match[str]) -> Found | None:
    """The secret in `NAME=value`, `"name": "value"`, `--name value` or `Bearer value`, if that is one."""
    start = _NAME_START.search(text, max(match.start() - 60, 0), match.start())
    first = start.start() if start else match.start()
    written = text[first : match.start("sign")]
    name, value, sign = written.lower(), text[match.start("value") : match.end()], match["sign"].rstrip("\\\"'")
    in_url = text[first - 1] in "?&"
    value = value.partition("&")[0] if in_url else value if match["quote"] else value.rstrip(".:")
    if not value or _NO_SECRET.search(value):
        return None
    if name in ("bearer", "basic", "token") and sign == " ":
        in_header = name == "bearer" or "authorization" in text[max(match.start() - 30, 0) : match.start()].lower()
        return Found(value) if in_header and (_RANDOM.fullmatch(value) or value.endswith("=")) else None
    if sign.strip("\\\"']") == " " and not name.startswith("--"):
        return None
    if not match["quote"] and text[match.end() : match.end() + 1] in ("(", "["):
        return None
    variable = bool(_VARIABLE_NAME.fullmatch(written))
    if _PASSWORD_NAME.search(name):
        in_shell = variable and sign == "="
        if not in_shell and (_TEST_VALUE.fullmatch(value) or (not match["quote"] and _CODE.fullmatch(value))):
            return None
        if is_distinctive(value) and (in_shell or not name.endswith("_pass")):
            return Found(value)
        plain = in_shell and len(value) >= 4 and not name.endswith("_pass") and not _VARIABLE_NAME.fullmatch(value)
        return Found(value, text[match.start() : match.start("value")].replace("\\", "")) if plain else None
    if not _RANDOM.fullmatch(value) or _CODE.fullmatch(value):
        return None
    often_secret = name.endswith(("_key", "_token")) if variable else in_url and name == "key"
    return Found(value) if _SECRET_NAME.search(name.lstrip("-")) or (often_secret and len(value) >= 20) else None


def find_secrets(text: str) -> set[Found]:
    """The secrets in JSON text, as they are spelt there."""
    narrow = text.encode("ascii", "replace")  # one byte for each character, so that positions agree
    found = set(_keys(text, narrow.translate(_AS_RUNS)))
    found |= {Found(block) for block in _PRIVATE_KEY.findall(text)}
    for before, password in _URL_PASSWORD.findall(text):
        if not _NO_SECRET.search(password):
            found.add(Found(password, "" if is_distinctive(password) else before))
    lower = narrow.lower().decode()
    assigned = (_assigned(text, match) for pattern in _ASSIGNMENTS for match in pattern.finditer(lower))
    return found | set(filter(None, assigned))
