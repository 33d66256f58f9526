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
    r"(?:sk|xai|pplx|nvapi|tvly|csk)-(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{20,}",
    r"(?:gsk|hf|r8|npm|whsec|gh[pousr]|dop_v1|shpat)_[A-Za-z0-9]{20,}",  # Groq, Hugging Face, Replicate, GitHub...
    r"(?:github_pat|lsv2_pt|lsv2_sk|wandb_v1|tgp_v1|pcsk)_[\w-]{20,}",
    r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w\w\.\w{9})?",  # GitLab
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?:xox[abeprs]|xapp)-\d[\w-]{14,}",  # Slack
    r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}[\w-]",  # Google
    r"pypi-AgE[\w-]{40,}|dapi[0-9a-f]{32}|SG\.[\w-]{20,}\.[\w-]{20,}",
    r"eyJ[\w-]{8,2000}+\.eyJ[\w-]{8,}\.[\w-]{8,}",  # a JSON web token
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
_ARGUMENT = r"""([^\s"'\\\[;|)`]{4,500})"""
_PASSWORDS = [  # each gives the text before a password, and the password
    re.compile(r"""(://[^\s/:@"'\\\[]{0,200}:)([^\s/"'\\\[]{1,500})@(?=[\w\[])"""),
    re.compile(
        r"""curl(?:[^"\\|;&]|&(?!&)|\\["\\]|(?<=\\\\)\\n){0,500}? (?:-u ?|--(?:proxy-)?user[ =])"""
        r"""(?:\\*["'])?([\w.@+-]{1,200}:)""" + _ARGUMENT
    ),
    re.compile(r"""mysql(?:dump|admin)?(?= )[^"\\|;&]{0,200}?( -p'?)""" + _ARGUMENT),
]

_QUOTE = r"""\\*["']"""
_ASSIGNED = rf"(?:{_QUOTE}\]?)?(?: {{0,40}}(?:=>|:=|=(?!=)|:) {{0,40}}| (?=\S{{7}}))(?P<quote>{_QUOTE})?"
_VALUE = r"""(?P<value>(?(quote)[^\s"'\\\[]|[^\s"'\\\[\](){}<>,;`|]){4,4000}+)"""
_NAME_ENDS = ("key", "token", "secret", "passw", "pwd", "_pass", "bearer", "basic")
# For text in lower case. They look ahead at the value, since it may hold the next name.
_ASSIGNMENTS = [re.compile(rf"{end}(?:or)?d?(?P<sign>{_ASSIGNED})(?={_VALUE})") for end in _NAME_ENDS]
_NAME_START = re.compile(r"(?<!\\)[\w-]{0,60}+\Z", re.ASCII)
_PASSWORD_NAME = re.compile(r"(?:passw(?:or)?d|[a-z]_pwd|[a-z](?<!_to)_pass)$")
_SECRET_NAME = re.compile(
    r"(?:api|access|secret|private|subscription|master|account|auth|license|encryption|signing)[-_]?key$|secret$"
    r"|(?:^|auth|access|api|bearer|refresh|session|bot|private|secret|security|hf|hub|github|gitlab|slack)[-_]?token$"
)
_NO_SECRET = re.compile(
    r"^[$%<{*~/.?-]|^(?:none|null|true|false|empty|pass|pwd|secret|string|required|redacted|hidden|change_?me)$"
    r"|^(?:(?:my|the|new|old|db)[-_]?)?passw(?:or)?d$|^your|xxx|\*\*\*|\.\.\.|…|://",
    re.IGNORECASE,
)
_CODE = re.compile(r"_*[A-Za-z]+\d{0,3}(?:[._]+[A-Za-z]+\d{0,3})+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w{0,14})+")
_TEST_VALUE = re.compile(r"(?:test|hashed|dummy|fake|example|secret|(?>[a-z_:]*password))[a-z_]*\d{0,3}")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[!-~]{12,}|(?=.*[a-z][A-Z].*[a-z][A-Z])[A-Za-z+/=]{24,}", re.ASCII)


def is_distinctive(value: str) -> bool:
    """True if it is unlikely to stand for anything else in the same run."""
    return len(value) >= 7 and not re.fullmatch(r"[A-Za-z][a-z_-]*|[A-Z_]+|[\d.-]+", value)


def _keys(text: str, runs: bytes) -> Iterator[Found]:
    end = 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        end = runs.find(b" ", start) % (len(runs) + 1)
        yield from (Found(key) for key in _KEY.findall(text, start, end))


def _password(text: str, match: re.Match[str], name: str, value: str) -> Found | None:
    in_shell = name.isupper() and match["sign"].rstrip("\\\"'") == "="
    abbreviated = name.lower().endswith("_pass")  # also a flag of a compiler or a test
    if not in_shell and (
        abbreviated or _TEST_VALUE.fullmatch(value) or (not match["quote"] and _CODE.fullmatch(value))
    ):
        return None
    if is_distinctive(value):
        return Found(value)
    if in_shell and not (abbreviated or value.isupper()):
        return Found(value, text[match.start() : match.start("value")].replace("\\", ""))
    return None


def _assigned(text: str, match: re.Match[str]) -> Found | None:
    """The secret in `NAME=value`, `"name": "value"`, `--name value` or `Bearer value`, if that is one."""
    spaced = match["sign"].strip("\\\"']") == " "
    if spaced and match["value"].isalpha() and len(match["value"]) < 24 and not match[0].startswith("basic"):
        return None  # prose, which is most of the matches
    earlier = text[max(match.start() - 60, 0) : match.start()]
    start = _NAME_START.search(earlier)
    name = (start[0] if start else "") + text[match.start() : match.start("sign")]
    lower, value = name.lower(), text[slice(*match.span("value"))]
    in_url = earlier.removesuffix(start[0] if start else "").endswith(("?", "&"))
    value = value.partition("&")[0] if in_url else value if match["quote"] else value.rstrip(".:?")
    if spaced and not name.startswith("--"):
        in_header = lower == "bearer" or (lower in ("basic", "token") and "authorization" in earlier[-30:].lower())
        found = Found(value) if in_header and (_RANDOM.fullmatch(value) or lower == "basic") else None
    elif not match["quote"] and text.startswith(("(", "["), match.end("value")):
        found = None  # code
    elif _PASSWORD_NAME.search(lower):
        found = _password(text, match, name, value)
    else:
        often_secret = name.endswith(("_KEY", "_TOKEN")) or (in_url and lower == "key")
        named = _SECRET_NAME.search(lower.lstrip("-")) or (often_secret and len(value) >= 20)
        found = Found(value) if named and _RANDOM.fullmatch(value) and not _CODE.fullmatch(value) else None
    return found if found and len(value) >= 4 and not _NO_SECRET.search(value) else None


def find_secrets(text: str) -> set[Found]:
    """The secrets in JSON text, as they are spelt there."""
    narrow = text.encode("ascii", "replace")  # one byte for each character, so that positions agree
    found = set(_keys(text, narrow.translate(_AS_RUNS)))
    found |= {Found(block) for block in _PRIVATE_KEY.findall(text)}
    for before, password in (each for pattern in _PASSWORDS for each in pattern.findall(text)):
        if not _NO_SECRET.search(password):
            found.add(Found(password, "" if is_distinctive(password) else before))
    lower = narrow.lower().decode()
    assigned = (_assigned(text, match) for pattern in _ASSIGNMENTS for match in pattern.finditer(lower))
    return found | set(filter(None, assigned))
